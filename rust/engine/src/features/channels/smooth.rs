//! Binomial smoothing: radius 1 is `[1, 2, 1] / 4` along each axis, and radius `r` is that `r` times.

use crate::image::ring::{APRON, Ring};
use crate::simd::{LANES, Simd, vectors, vectors_mut};

pub const MAX_RADIUS: usize = 3;

/// What smoothing reads: pixels, which gain four fractional bits, or values that have theirs.
pub trait Sample: Copy {
    fn load<S: Simd>(s: S, from: &[Self; LANES]) -> S::V;
}

impl Sample for u8 {
    #[inline(always)]
    fn load<S: Simd>(s: S, from: &[u8; LANES]) -> S::V {
        s.shl::<4>(s.load_bytes(from))
    }
}

impl Sample for i16 {
    #[inline(always)]
    fn load<S: Simd>(s: S, from: &[i16; LANES]) -> S::V {
        s.load(from)
    }
}

/// Smooths rows of planes of one size, repeating their edges.
pub struct Smoother {
    column_sums: Ring,
    width: usize,
    height: usize,
}

impl Smoother {
    pub fn new(width: usize, height: usize) -> Self {
        Self { column_sums: Ring::new(width, 1, 1), width, height }
    }

    /// Writes row `y` of the smoothed plane whose rows `row` gives.
    #[inline(always)]
    pub fn row<'a, S: Simd, T: Sample + 'a>(
        &mut self,
        s: S,
        radius: usize,
        y: usize,
        row: impl Fn(usize) -> &'a [T],
        out: &mut [i16],
    ) {
        match radius {
            0 => binomial(s, [row(y)], self.width, out),
            1 => self.separable::<S, T, 3>(s, y, row, out),
            2 => self.separable::<S, T, 5>(s, y, row, out),
            _ => self.separable::<S, T, 7>(s, y, row, out),
        }
    }

    #[inline(always)]
    fn separable<'a, S: Simd, T: Sample + 'a, const N: usize>(
        &mut self,
        s: S,
        y: usize,
        row: impl Fn(usize) -> &'a [T],
        out: &mut [i16],
    ) {
        let mut rows: [&[T]; N] = [&[]; N];
        for (i, tap) in rows.iter_mut().enumerate() {
            *tap = row((y + i).saturating_sub(N / 2).min(self.height - 1));
        }
        binomial(s, rows, self.width, self.column_sums.row_mut(0, 0));
        self.column_sums.extend(0, 0, self.width);
        let mut shifted: [&[i16]; N] = [&[]; N];
        for (i, tap) in shifted.iter_mut().enumerate() {
            *tap = &self.column_sums.padded(0, 0)[APRON + i - N / 2..];
        }
        binomial(s, shifted, self.width, out);
    }
}

/// Pascal's triangle as means of neighbours, which cannot overflow.
#[inline(always)]
fn binomial<S: Simd, T: Sample, const N: usize>(
    s: S,
    rows: [&[T]; N],
    width: usize,
    out: &mut [i16],
) {
    let count = width.div_ceil(LANES);
    let mut sources: [&[[T; LANES]]; N] = [&[]; N];
    for (source, row) in sources.iter_mut().zip(rows) {
        *source = vectors(row, count);
    }
    for (i, out) in vectors_mut(out, count).iter_mut().enumerate() {
        let mut taps = [s.splat(0); N];
        for (tap, source) in taps.iter_mut().zip(sources) {
            *tap = T::load(s, &source[i]);
        }
        for remaining in (1..N).rev() {
            for k in 0..remaining {
                taps[k] = s.mean(taps[k], taps[k + 1]);
            }
        }
        s.store(taps[0], out);
    }
}
