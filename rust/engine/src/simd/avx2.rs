//! AVX2.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{LANES, Simd, Taps};

/// Proof that the CPU has AVX2, and perhaps a dot product for convolutions.
#[derive(Clone, Copy, Debug)]
pub struct Avx2 {
    vnni: Option<Vnni>,
}

#[derive(Clone, Copy, Debug)]
pub enum Vnni {
    Avx512,
    Avx,
}

impl Avx2 {
    /// Each form that this CPU has, the fastest first.
    pub fn detect() -> impl Iterator<Item = Self> {
        let avx512 = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512vnni");
        let avx = is_x86_feature_detected!("avxvnni");
        [(Some(Vnni::Avx512), avx512), (Some(Vnni::Avx), avx), (None, true)]
            .into_iter()
            .filter(|&(_, found)| found && is_x86_feature_detected!("avx2"))
            .map(|(vnni, _)| Self { vnni })
    }

    pub fn vnni(self) -> Option<Vnni> {
        self.vnni
    }

    /// Runs `body`, compiled with AVX2 as far as it is inlined.
    #[inline(always)]
    pub fn enable<R>(self, body: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2")]
        fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: `self` exists only on a CPU with AVX2.
        unsafe { with_avx2(body) }
    }
}

type V = __m256i;

macro_rules! operations {
    ($(fn $name:ident$(<const $n:ident>)?($($arg:ident: $kind:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name$(<const $n: i32>)?(self, $($arg: $kind),*) $(-> $result)? {
            // SAFETY: `self` exists only on a CPU with AVX2, and each unaligned load or store
            // covers exactly the array that it is given. A transmute is between plain numbers.
            unsafe { $body }
        }
    )*};
}

/// Puts the quarters of a vector back in order after an instruction that packs each half apart.
const UNZIP: i32 = 0b11_01_10_00;

/// The same vector, of which the compiler knows nothing.
#[inline]
#[target_feature(enable = "avx2")]
fn opaque(mut v: V) -> V {
    // SAFETY: there is no instruction.
    unsafe {
        std::arch::asm!("/* {0} */", inout(ymm_reg) v, options(nomem, nostack, preserves_flags));
    };
    v
}

impl Simd for Avx2 {
    type V = V;
    type Sums = V;

    operations! {
        fn store_pairs(v: V, to: &mut [u8; 2 * LANES]) { _mm256_storeu_si256(to.as_mut_ptr().cast(), v) }
        fn splat(value: i16) -> V { _mm256_set1_epi16(value) }
        fn load(from: &[i16; LANES]) -> V { _mm256_loadu_si256(from.as_ptr().cast()) }
        fn store(v: V, to: &mut [i16; LANES]) { _mm256_storeu_si256(to.as_mut_ptr().cast(), v) }
        fn load_bytes(from: &[u8; LANES]) -> V {
            _mm256_cvtepu8_epi16(_mm_loadu_si128(from.as_ptr().cast()))
        }
        fn store_bytes(v: V, to: &mut [u8; LANES]) {
            let bytes = _mm_packus_epi16(_mm256_castsi256_si128(v), _mm256_extracti128_si256::<1>(v));
            _mm_storeu_si128(to.as_mut_ptr().cast(), bytes);
        }
        fn load_byte_pairs(from: &[u8; 2 * LANES]) -> V {
            _mm256_maddubs_epi16(_mm256_loadu_si256(from.as_ptr().cast()), _mm256_set1_epi8(1))
        }
        fn load_taps(low: &[u8; 16], high: &[u8; 16], taps: &Taps) -> V {
            let source = _mm256_loadu2_m128i(high.as_ptr().cast(), low.as_ptr().cast());
            let pairs = _mm256_shuffle_epi8(source, _mm256_loadu_si256(taps.positions.as_ptr().cast()));
            _mm256_maddubs_epi16(pairs, _mm256_loadu_si256(taps.weights.as_ptr().cast()))
        }
        fn add(a: V, b: V) -> V { _mm256_add_epi16(a, b) }
        fn accumulate(sum: V, term: V) -> V { opaque(_mm256_add_epi16(sum, term)) }
        fn sub(a: V, b: V) -> V { _mm256_sub_epi16(a, b) }
        fn excess(a: V, b: V) -> V { _mm256_subs_epu16(a, b) }
        fn mean(a: V, b: V) -> V { _mm256_avg_epu16(a, b) }
        fn mul_q15(a: V, b: V) -> V { _mm256_mulhrs_epi16(a, b) }
        fn divide_into(numerator: f32, v: V) -> V {
            let (top, zero) = (_mm256_set1_ps(numerator), _mm256_setzero_si256());
            let low = _mm256_div_ps(top, _mm256_cvtepi32_ps(_mm256_unpacklo_epi16(v, zero)));
            let high = _mm256_div_ps(top, _mm256_cvtepi32_ps(_mm256_unpackhi_epi16(v, zero)));
            _mm256_packs_epi32(_mm256_cvttps_epi32(low), _mm256_cvttps_epi32(high))
        }
        fn abs(v: V) -> V { _mm256_abs_epi16(v) }
        fn min(a: V, b: V) -> V { _mm256_min_epi16(a, b) }
        fn max(a: V, b: V) -> V { _mm256_max_epi16(a, b) }
        fn shl<const N>(v: V) -> V { _mm256_slli_epi16::<N>(v) }
        fn shr<const N>(v: V) -> V { _mm256_srai_epi16::<N>(v) }
        fn select_gt(a: V, b: V, yes: V, no: V) -> V {
            _mm256_blendv_epi8(no, yes, _mm256_cmpgt_epi16(a, b))
        }
        fn lanes_above(a: V, b: V) -> u16 {
            let above = _mm256_cmpgt_epi16(a, b);
            _mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(above), _mm256_extracti128_si256::<1>(above))) as u16
        }
        fn pair_sums(a: V, b: V) -> V {
            let ones = _mm256_set1_epi16(1);
            let sums = _mm256_packs_epi32(_mm256_madd_epi16(a, ones), _mm256_madd_epi16(b, ones));
            _mm256_permute4x64_epi64::<UNZIP>(sums)
        }
        fn load_halved(from: &[i16; 2 * LANES + 2]) -> V {
            let (at, rising, falling) = (from.as_ptr(), _mm256_set1_epi32(0x3_0001), _mm256_set1_epi32(0x1_0003));
            let low = _mm256_add_epi32(
                _mm256_madd_epi16(_mm256_loadu_si256(at.cast()), rising),
                _mm256_madd_epi16(_mm256_loadu_si256(at.add(2).cast()), falling),
            );
            let high = _mm256_add_epi32(
                _mm256_madd_epi16(_mm256_loadu_si256(at.add(LANES).cast()), rising),
                _mm256_madd_epi16(_mm256_loadu_si256(at.add(LANES + 2).cast()), falling),
            );
            _mm256_permute4x64_epi64::<UNZIP>(_mm256_packs_epi32(low, high))
        }
        fn dot_pairs(values: V, weights: V) -> V { _mm256_maddubs_epi16(values, weights) }
        fn sum_squares(pairs: &[[V; 2]]) -> [i32; LANES] {
            let (mut low, mut high) = (_mm256_setzero_si256(), _mm256_setzero_si256());
            for &[a, b] in pairs {
                let (first, last) = (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b));
                low = _mm256_add_epi32(low, _mm256_madd_epi16(first, first));
                high = _mm256_add_epi32(high, _mm256_madd_epi16(last, last));
            }
            std::mem::transmute([_mm256_permute2x128_si256::<0x20>(low, high), _mm256_permute2x128_si256::<0x31>(low, high)])
        }
        fn zip_halves(a: V, b: V) -> [V; 2] { [_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)] }
        fn join_halves(a: V, b: V) -> [V; 2] {
            [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b)]
        }
        fn no_sums() -> V { _mm256_setzero_si256() }
        fn dot(sums: V, values: &[u8; 32], weights: &[i8; 32]) -> V {
            let values = _mm256_loadu_si256(values.as_ptr().cast());
            let pairs = _mm256_maddubs_epi16(values, _mm256_loadu_si256(weights.as_ptr().cast()));
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        }
        fn total(sums: V) -> i32 {
            let four = _mm_add_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256::<1>(sums));
            let two = _mm_add_epi32(four, _mm_shuffle_epi32::<0b1110>(four));
            _mm_cvtsi128_si32(_mm_add_epi32(two, _mm_shuffle_epi32::<1>(two)))
        }
    }
}
