//! Votes become cells by repeated halving, each with the bilinear weights 1, 3, 3, 1.
//!
//! The first and last row and column of a halving lack a neighbour, and mean nothing. Rows are
//! stored from their second column on, so that a cell's four inputs start at an even place.

use super::{BINS, ORIENTATIONS};
use crate::image::ring::Ring;
use crate::simd::{LANES, Simd, vectors_mut};

const EIGHTH: i16 = 4096;

/// Halves rows two at a time, so that the votes of pixels are never stored.
pub struct Halver {
    /// For each vector and bin, what the last two rows add to the next row of cells.
    carried: Vec<[[i16; LANES]; BINS]>,
    pub cells: Ring,
}

impl Halver {
    /// For rows of `width` cells.
    pub fn new(width: usize) -> Self {
        Self {
            carried: vec![[[0; LANES]; BINS]; 2 * width.div_ceil(LANES)],
            cells: Ring::new(width, BINS, 2),
        }
    }

    /// The vectors in a row that is taken.
    pub fn count(&self) -> usize {
        self.carried.len()
    }

    /// Makes row `y` of the cells. `pair` gives, for a vector and then an orientation, the rows
    /// `2y + 1` and `2y + 2` of its two bins.
    #[inline(always)]
    pub fn push<S: Simd, P: Fn(usize) -> [[S::V; 2]; 2]>(
        &mut self,
        s: S,
        y: usize,
        sums: &mut Ring,
        pair: impl Fn(usize) -> P,
    ) {
        let (count, eighth, half) = (self.count() / 2, s.splat(EIGHTH), &mut self.cells);
        let mut rows: [&mut [[i16; LANES]]; BINS] = Default::default();
        for (row, whole) in rows.iter_mut().zip(sums.rows_mut::<BINS>(0)) {
            *row = vectors_mut(whole, self.carried.len());
        }
        for (i, carried) in self.carried.iter_mut().enumerate() {
            let pair = pair(i);
            each_orientation!(k => {
                let [upper, lower] = pair(k);
                for side in 0..2 {
                    let (bin, upper, lower) = (k + side * ORIENTATIONS, upper[side], lower[side]);
                    let both = s.add(upper, lower);
                    let sum = s.add(s.add(s.load(&carried[bin]), both), s.shl::<1>(upper));
                    s.store(s.add(both, s.shl::<1>(lower)), &mut carried[bin]);
                    s.store(s.mul_q15(sum, eighth), &mut rows[bin][i]);
                }
            });
        }
        for bin in 0..BINS {
            let mut rest = sums.row(0, bin);
            for out in vectors_mut(half.row_mut(y, bin), count) {
                let inputs = rest.first_chunk().expect("rows have an apron");
                s.store(s.mul_q15(s.load_halved(inputs), eighth), out);
                rest = &rest[2 * LANES..];
            }
        }
    }
}
