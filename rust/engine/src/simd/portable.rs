//! Plain Rust: the definition of each operation, and the path for any other CPU.

use std::array::from_fn;

use super::{LANES, Simd, Taps};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

type V = [i16; LANES];

macro_rules! lanewise {
    ($($name:ident($a:ident, $b:ident) = $value:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, a: V, b: V) -> V {
            from_fn(|i| {
                let ($a, $b) = (a[i], b[i]);
                $value
            })
        }
    )*};
}

impl Simd for Portable {
    type V = V;
    type Sums = i32;

    lanewise! {
        add(a, b) = a.wrapping_add(b);
        sub(a, b) = a.wrapping_sub(b);
        excess(a, b) = (a as u16).saturating_sub(b as u16) as i16;
        mean(a, b) = (u32::from(a as u16) + u32::from(b as u16)).div_ceil(2) as i16;
        mul_q15(a, b) = ((i32::from(a) * i32::from(b) + 0x4000) >> 15) as i16;
        dot_pairs(a, b) = ((a & 255) * i16::from(b as i8)).wrapping_add((a >> 8) * (b >> 8));
        min(a, b) = a.min(b);
        max(a, b) = a.max(b);
    }

    #[inline(always)]
    fn splat(self, value: i16) -> V {
        [value; LANES]
    }

    #[inline(always)]
    fn load(self, from: &V) -> V {
        *from
    }

    #[inline(always)]
    fn store(self, v: V, to: &mut V) {
        *to = v;
    }

    #[inline(always)]
    fn load_bytes(self, from: &[u8; LANES]) -> V {
        from.map(i16::from)
    }

    #[inline(always)]
    fn store_bytes(self, v: V, to: &mut [u8; LANES]) {
        *to = v.map(|lane| lane.clamp(0, 255) as u8);
    }

    #[inline(always)]
    fn load_byte_pairs(self, from: &[u8; 2 * LANES]) -> V {
        from_fn(|i| i16::from(from[2 * i]) + i16::from(from[2 * i + 1]))
    }

    #[inline(always)]
    fn load_taps(self, low: &[u8; 16], high: &[u8; 16], taps: &Taps) -> V {
        let tap = |i: usize| {
            let source = if i < LANES { low } else { high };
            i16::from(source[usize::from(taps.positions[i] & 15)]) * i16::from(taps.weights[i])
        };
        from_fn(|i| tap(2 * i) + tap(2 * i + 1))
    }

    #[inline(always)]
    fn divide_into(self, numerator: f32, v: V) -> V {
        v.map(|lane| (numerator / f32::from(lane)) as i16)
    }

    #[inline(always)]
    fn abs(self, v: V) -> V {
        v.map(i16::wrapping_abs)
    }

    #[inline(always)]
    fn shl<const N: i32>(self, v: V) -> V {
        v.map(|lane| lane << N)
    }

    #[inline(always)]
    fn shr<const N: i32>(self, v: V) -> V {
        v.map(|lane| lane >> N)
    }

    #[inline(always)]
    fn select_gt(self, a: V, b: V, yes: V, no: V) -> V {
        from_fn(|i| if a[i] > b[i] { yes[i] } else { no[i] })
    }

    #[inline(always)]
    fn lanes_above(self, a: V, b: V) -> u16 {
        (0..LANES).map(|i| u16::from(a[i] > b[i]) << i).sum()
    }

    #[inline(always)]
    fn pair_sums(self, a: V, b: V) -> V {
        let both = [a, b];
        let lanes = both.as_flattened();
        from_fn(|i| lanes[2 * i].wrapping_add(lanes[2 * i + 1]))
    }

    #[inline(always)]
    fn load_halved(self, from: &[i16; 2 * LANES + 2]) -> V {
        let value = |i: usize| i32::from(from[i]);
        from_fn(|i| {
            (value(2 * i) + 3 * (value(2 * i + 1) + value(2 * i + 2)) + value(2 * i + 3)) as i16
        })
    }

    #[inline(always)]
    fn sum_squares(self, pairs: &[[V; 2]]) -> [i32; LANES] {
        let squares = |i: usize| pairs.as_flattened().iter().map(move |v| i32::from(v[i]).pow(2));
        from_fn(|i| squares(i).fold(0, i32::wrapping_add))
    }

    #[inline(always)]
    fn store_pairs(self, v: V, to: &mut [u8; 2 * LANES]) {
        to.copy_from_slice(v.map(i16::to_le_bytes).as_flattened());
    }

    #[inline(always)]
    fn zip_halves(self, a: V, b: V) -> [V; 2] {
        [0, 4].map(|first| from_fn(|i| [&a, &b][i % 2][i / 8 * 8 + first + i % 8 / 2]))
    }

    #[inline(always)]
    fn join_halves(self, a: V, b: V) -> [V; 2] {
        [0, 8].map(|first| from_fn(|i| [&a, &b][i / 8][first + i % 8]))
    }

    #[inline(always)]
    fn no_sums(self) -> i32 {
        0
    }

    #[inline(always)]
    fn dot(self, sums: i32, values: &[u8; 32], weights: &[i8; 32]) -> i32 {
        let products = values.iter().zip(weights).map(|(&v, &w)| i16::from(v) * i16::from(w));
        sums + products.map(i32::from).sum::<i32>()
    }

    #[inline(always)]
    fn total(self, sums: i32) -> i32 {
        sums
    }
}
