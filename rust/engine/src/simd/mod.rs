//! Sixteen 16-bit lanes on three instruction sets, so that each kernel is written once.
//!
//! [`Portable`] defines every operation. The others give the same bits, which is why results do
//! not depend on the CPU.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "x86_64")]
pub use avx2::{Avx2, Vnni};
#[cfg(target_arch = "aarch64")]
pub use neon::Neon;
pub use portable::Portable;

pub const LANES: usize = 16;
pub const CACHE_LINE: usize = 64;

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub enum Isa {
    Portable(Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(Neon),
}

impl Isa {
    /// Every instruction set of this CPU, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let found = std::iter::empty();
        #[cfg(target_arch = "x86_64")]
        let found = found.chain(Avx2::detect().map(Self::Avx2));
        #[cfg(target_arch = "aarch64")]
        let found = found.chain(Neon::detect().map(Self::Neon));
        found.chain([Self::Portable(Portable)])
    }

    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Portable(Portable))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(cpu) => match cpu.vnni() {
                Some(Vnni::Avx512) => "avx512",
                Some(Vnni::Avx) => "avx-vnni",
                None => "avx2",
            },
            #[cfg(target_arch = "aarch64")]
            Self::Neon(cpu) if cpu.has_dot_product() => "neon-dot",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }
}

/// Compiles the body once for each instruction set and runs the one given. Whatever the body calls
/// must be `#[inline(always)]` to be compiled for that set.
macro_rules! dispatch {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa {
            $crate::simd::Isa::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Isa::Avx2($simd) => $simd.enable(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "aarch64")]
            $crate::simd::Isa::Neon($simd) => $body,
        }
    };
}
pub(crate) use dispatch;

/// The larger, and `b` if either is NaN. Unlike `f32::max`, this is one instruction in a vector.
#[inline(always)]
pub fn at_least(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn at_most(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// The first value that starts a cache line. A vector that spans two lines costs twice as much.
pub fn first_aligned<T>(values: &[T]) -> usize {
    values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>()
}

/// Asks for memory that will soon be read.
#[inline(always)]
pub fn prefetch<T>(values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in values.chunks(CACHE_LINE.div_ceil(size_of::<T>())) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it reads nothing that a program can see.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
    let _ = values;
}

/// The first `count` vectors of a row, in a form that indexes without bounds checks.
#[inline(always)]
pub fn vectors<T, const N: usize>(row: &[T], count: usize) -> &[[T; N]] {
    &row.as_chunks().0[..count]
}

#[inline(always)]
pub fn vectors_mut<T, const N: usize>(row: &mut [T], count: usize) -> &mut [[T; N]] {
    &mut row.as_chunks_mut().0[..count]
}

/// The lane that [`Simd::dot_pairs`] takes for two weights.
pub fn weight_pair(weights: [i8; 2]) -> i16 {
    i16::from_le_bytes(weights.map(i8::cast_unsigned))
}

/// Which two source bytes each of 16 outputs blends, and by how much.
#[derive(Clone, Copy, Default)]
pub struct Taps {
    /// Two positions below 16 for each output.
    pub positions: [u8; 2 * LANES],
    /// Two weights for each output, which add up to 64.
    pub weights: [u8; 2 * LANES],
}

/// Addition, subtraction and multiplication wrap.
pub trait Simd: Copy {
    type V: Copy;
    /// Partial sums in 32 bits.
    type Sums: Copy;

    fn splat(self, value: i16) -> Self::V;
    fn load(self, from: &[i16; LANES]) -> Self::V;
    fn store(self, v: Self::V, to: &mut [i16; LANES]);
    fn load_bytes(self, from: &[u8; LANES]) -> Self::V;
    /// Each lane's low byte, and then its high one.
    fn store_pairs(self, v: Self::V, to: &mut [u8; 2 * LANES]);
    /// Saturates to `0..=255`.
    fn store_bytes(self, v: Self::V, to: &mut [u8; LANES]);
    /// The sums of neighbouring bytes.
    fn load_byte_pairs(self, from: &[u8; 2 * LANES]) -> Self::V;
    /// Weighted sums of two bytes: outputs 0 to 7 read `low`, and 8 to 15 read `high`.
    fn load_taps(self, low: &[u8; 16], high: &[u8; 16], taps: &Taps) -> Self::V;

    fn add(self, a: Self::V, b: Self::V) -> Self::V;
    /// The same as `add`, for a long sum. The compiler may not put off its steps, which would keep
    /// all their terms waiting in memory.
    #[inline(always)]
    fn accumulate(self, sum: Self::V, term: Self::V) -> Self::V {
        self.add(sum, term)
    }
    fn sub(self, a: Self::V, b: Self::V) -> Self::V;
    /// `max(a - b, 0)` of lanes that are not negative.
    fn excess(self, a: Self::V, b: Self::V) -> Self::V;
    /// `(a + b + 1) / 2` of lanes that are not negative.
    fn mean(self, a: Self::V, b: Self::V) -> Self::V;
    /// `a * b / 32768`, rounded, unless both are -32768.
    fn mul_q15(self, a: Self::V, b: Self::V) -> Self::V;
    /// `numerator / v` in `f32`, truncated; the result must fit a lane.
    fn divide_into(self, numerator: f32, v: Self::V) -> Self::V;
    fn abs(self, v: Self::V) -> Self::V;
    fn min(self, a: Self::V, b: Self::V) -> Self::V;
    fn max(self, a: Self::V, b: Self::V) -> Self::V;
    fn shl<const N: i32>(self, v: Self::V) -> Self::V;
    fn shr<const N: i32>(self, v: Self::V) -> Self::V;
    /// `if a > b { yes } else { no }`.
    fn select_gt(self, a: Self::V, b: Self::V, yes: Self::V, no: Self::V) -> Self::V;
    /// Bit `i` tells whether lane `i` of `a` is greater than that of `b`.
    fn lanes_above(self, a: Self::V, b: Self::V) -> u16;
    /// The sums of neighbouring lanes of `a` and then `b`, which must fit a lane.
    fn pair_sums(self, a: Self::V, b: Self::V) -> Self::V;
    /// Output `i` is four values from number `2 i` on, weighted 1, 3, 3, 1. It must fit a lane.
    fn load_halved(self, from: &[i16; 2 * LANES + 2]) -> Self::V;
    /// Each lane's two bytes, which must be below 128, times the two signed bytes of its weight.
    fn dot_pairs(self, values: Self::V, weights: Self::V) -> Self::V;
    /// For each lane, the sum of its squares in all the vectors.
    fn sum_squares(self, pairs: &[[Self::V; 2]]) -> [i32; LANES];
    /// Within each half, the lanes of `a` and `b` in turn: the first four of each, and the last.
    fn zip_halves(self, a: Self::V, b: Self::V) -> [Self::V; 2];
    /// The low halves of `a` and `b`, and their high halves.
    fn join_halves(self, a: Self::V, b: Self::V) -> [Self::V; 2];

    fn no_sums(self) -> Self::Sums;
    /// Adds the products of `values`, which must be below 128, and `weights`.
    fn dot(self, sums: Self::Sums, values: &[u8; 32], weights: &[i8; 32]) -> Self::Sums;
    fn total(self, sums: Self::Sums) -> i32;
}

/// Lane `j` of vector `i` becomes lane `i` of vector `j`.
#[inline(always)]
pub fn transpose<S: Simd>(s: S, mut rows: [S::V; LANES]) -> [S::V; LANES] {
    for _ in 0..3 {
        let before = rows;
        for i in [0, 1, 2, 3, 8, 9, 10, 11] {
            let to = i + i % 8;
            [rows[to], rows[to + 1]] = s.zip_halves(before[i], before[i + 4]);
        }
    }
    for i in 0..8 {
        [rows[i], rows[i + 8]] = s.join_halves(rows[i], rows[i + 8]);
    }
    rows
}
