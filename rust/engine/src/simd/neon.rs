//! NEON, which every 64-bit Arm CPU has. A vector is a pair of registers.

#[allow(clippy::wildcard_imports)]
use std::arch::aarch64::*;

use super::{LANES, Simd, Taps};

#[derive(Clone, Copy, Debug)]
pub struct Neon {
    dot_product: bool,
}

impl Neon {
    /// Each form that this CPU has, the fastest first.
    pub fn detect() -> impl Iterator<Item = Self> {
        let dotted = std::arch::is_aarch64_feature_detected!("dotprod").then_some(true);
        dotted.into_iter().chain([false]).map(|dot_product| Self { dot_product })
    }

    pub fn has_dot_product(self) -> bool {
        self.dot_product
    }
}

type V = [int16x8_t; 2];

macro_rules! operations {
    ($(fn $name:ident$(<const $n:ident>)?($($arg:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name$(<const $n: i32>)?(self, $($arg: $kind),*) $(-> $result)? {
            // SAFETY: NEON is part of aarch64, and each load or store stays inside the array that
            // it is given. A transmute is between plain numbers.
            unsafe { $body }
        }
    )*};
}

/// Evaluates an expression for the low register and for the high one.
macro_rules! halves {
    ($i:ident => $value:expr) => {
        [0, 1].map(|$i: usize| $value)
    };
}

impl Simd for Neon {
    type V = V;
    type Sums = int32x4_t;

    operations! {
        fn store_pairs(v: V, to: &mut [u8; 2 * LANES]) {
            vst1q_u8_x2(to.as_mut_ptr(), uint8x16x2_t(vreinterpretq_u8_s16(v[0]), vreinterpretq_u8_s16(v[1])));
        }
        fn splat(value: i16) -> V { [vdupq_n_s16(value); 2] }
        fn load(from: &[i16; LANES]) -> V { halves!(i => vld1q_s16(from.as_ptr().add(8 * i))) }
        fn store(v: V, to: &mut [i16; LANES]) { vst1q_s16_x2(to.as_mut_ptr(), int16x8x2_t(v[0], v[1])) }
        fn load_bytes(from: &[u8; LANES]) -> V {
            halves!(i => vreinterpretq_s16_u16(vmovl_u8(vld1_u8(from.as_ptr().add(8 * i)))))
        }
        fn store_bytes(v: V, to: &mut [u8; LANES]) {
            vst1q_u8(to.as_mut_ptr(), vqmovun_high_s16(vqmovun_s16(v[0]), v[1]));
        }
        fn load_byte_pairs(from: &[u8; 2 * LANES]) -> V {
            halves!(i => vreinterpretq_s16_u16(vpaddlq_u8(vld1q_u8(from.as_ptr().add(16 * i)))))
        }
        fn load_taps(low: &[u8; 16], high: &[u8; 16], taps: &Taps) -> V {
            halves!(i => {
                let positions = vld1q_u8(taps.positions.as_ptr().add(16 * i));
                let weights = vld1q_u8(taps.weights.as_ptr().add(16 * i));
                let pairs = vqtbl1q_u8(vld1q_u8([low, high][i].as_ptr()), positions);
                let first = vmull_u8(vget_low_u8(pairs), vget_low_u8(weights));
                vreinterpretq_s16_u16(vpaddq_u16(first, vmull_high_u8(pairs, weights)))
            })
        }
        fn add(a: V, b: V) -> V { halves!(i => vaddq_s16(a[i], b[i])) }
        fn sub(a: V, b: V) -> V { halves!(i => vsubq_s16(a[i], b[i])) }
        fn excess(a: V, b: V) -> V {
            halves!(i => vreinterpretq_s16_u16(vqsubq_u16(vreinterpretq_u16_s16(a[i]), vreinterpretq_u16_s16(b[i]))))
        }
        fn mean(a: V, b: V) -> V { halves!(i => vrhaddq_s16(a[i], b[i])) }
        fn mul_q15(a: V, b: V) -> V { halves!(i => vqrdmulhq_s16(a[i], b[i])) }
        fn divide_into(numerator: f32, v: V) -> V {
            let divide = |lanes| {
                vqmovn_s32(vcvtq_s32_f32(vdivq_f32(vdupq_n_f32(numerator), vcvtq_f32_s32(lanes))))
            };
            halves!(i => vcombine_s16(divide(vmovl_s16(vget_low_s16(v[i]))), divide(vmovl_high_s16(v[i]))))
        }
        fn abs(v: V) -> V { halves!(i => vabsq_s16(v[i])) }
        fn min(a: V, b: V) -> V { halves!(i => vminq_s16(a[i], b[i])) }
        fn max(a: V, b: V) -> V { halves!(i => vmaxq_s16(a[i], b[i])) }
        fn shl<const N>(v: V) -> V { halves!(i => vshlq_n_s16::<N>(v[i])) }
        fn shr<const N>(v: V) -> V { halves!(i => vshrq_n_s16::<N>(v[i])) }
        fn select_gt(a: V, b: V, yes: V, no: V) -> V {
            halves!(i => vbslq_s16(vcgtq_s16(a[i], b[i]), yes[i], no[i]))
        }
        fn lanes_above(a: V, b: V) -> u16 {
            let bits = vld1q_u16([1, 2, 4, 8, 16, 32, 64, 128].as_ptr());
            let [low, high] = halves!(i => vaddvq_u16(vandq_u16(vcgtq_s16(a[i], b[i]), bits)));
            low | high << 8
        }
        fn pair_sums(a: V, b: V) -> V { [vpaddq_s16(a[0], a[1]), vpaddq_s16(b[0], b[1])] }
        fn load_halved(from: &[i16; 2 * LANES + 2]) -> V {
            halves!(i => {
                let [first, second] = [0, 2].map(|at| vld2q_s16(from.as_ptr().add(LANES * i + at)));
                vmlaq_n_s16(vaddq_s16(first.0, second.1), vaddq_s16(first.1, second.0), 3)
            })
        }
        fn dot_pairs(values: V, weights: V) -> V {
            halves!(i => {
                let (a, b) = (vreinterpretq_s8_s16(values[i]), vreinterpretq_s8_s16(weights[i]));
                vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b))
            })
        }
        fn sum_squares(pairs: &[[V; 2]]) -> [i32; LANES] {
            let add = |[low, high]: [int32x4_t; 2], v| {
                [vmlal_s16(low, vget_low_s16(v), vget_low_s16(v)), vmlal_high_s16(high, v, v)]
            };
            let vectors = pairs.as_flattened();
            std::mem::transmute(halves!(i => vectors.iter().map(|v| v[i]).fold([vdupq_n_s32(0); 2], add)))
        }
        fn zip_halves(a: V, b: V) -> [V; 2] {
            [halves!(i => vzip1q_s16(a[i], b[i])), halves!(i => vzip2q_s16(a[i], b[i]))]
        }
        fn no_sums() -> int32x4_t { vdupq_n_s32(0) }
        fn dot(sums: int32x4_t, values: &[u8; 32], weights: &[i8; 32]) -> int32x4_t {
            let [low, high] = halves!(i => {
                let values = vld1q_s8(values.as_ptr().add(16 * i).cast());
                let weights = vld1q_s8(weights.as_ptr().add(16 * i));
                vmlal_high_s8(vmull_s8(vget_low_s8(values), vget_low_s8(weights)), values, weights)
            });
            vpadalq_s16(vpadalq_s16(sums, low), high)
        }
        fn total(sums: int32x4_t) -> i32 { vaddvq_s32(sums) }
    }

    #[inline(always)]
    fn join_halves(self, a: V, b: V) -> [V; 2] {
        halves!(i => [a[i], b[i]])
    }
}
