//! Histograms of oriented gradients at two cell sizes, in one pass over the rows of a picture.

mod histograms;
mod map;
mod normalize;
mod votes;

pub use map::{Basis, Cell, HogMap, REDUCED, VALUES};

use std::ops::Range;

use crate::image::Planes;
use crate::image::ring::Ring;
use crate::simd::{Isa, LANES, Simd, dispatch};
use normalize::Normalizer;

const ORIENTATIONS: usize = 9;
const BINS: usize = 2 * ORIENTATIONS;

/// The cells at each edge of the pixels that lack the context for their values.
pub const MARGIN: usize = 2;

/// Where the cells of one size go.
pub struct Target<'a> {
    pub map: &'a mut HogMap,
    /// A cell's side is 2 to this power, in pixels.
    pub halvings: usize,
    /// The map's cells to write.
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// Where the first of them lies among the cells of the pixels; at least [`MARGIN`].
    pub first: (usize, usize),
}

/// Fills the targets from `pixels`, which hold whole cells and a border of one pixel around them.
pub fn compute(pixels: &Planes, targets: &mut [Target], basis: &Basis, isa: Isa) {
    dispatch!(isa, s => stream(s, pixels, targets, basis));
}

#[inline(always)]
fn stream<S: Simd>(s: S, pixels: &Planes, targets: &mut [Target], basis: &Basis) {
    let (width, height) = (pixels.width() - 2, pixels.height() - 2);
    let halvings = targets.iter().map(|target| target.halvings).max().unwrap_or(0);
    let mut octaves: Vec<Ring> = (0..=halvings).map(|k| Ring::new(width >> k, BINS, 4)).collect();
    let mut sums = Ring::new(width, BINS, 1);
    let mut normalizers: Vec<_> =
        targets.iter().map(|target| Normalizer::new(width >> target.halvings)).collect();
    for top in 0..height {
        if pixels.count() == 1 {
            votes::row::<S, 1>(s, pixels, top, octaves[0].rows_mut(top));
        } else {
            votes::row::<S, 3>(s, pixels, top, octaves[0].rows_mut(top));
        }
        let mut y = top;
        for k in 1..=halvings {
            if y < 2 || y % 2 == 1 {
                break;
            }
            y = y / 2 - 1;
            let (finer, coarser) = octaves.split_at_mut(k);
            histograms::halve(s, &finer[k - 1], y, width >> k, &mut sums, &mut coarser[0]);
            for (target, normalizer) in targets.iter_mut().zip(&mut normalizers) {
                if target.halvings == k {
                    normalizer.push(&coarser[0], y);
                    target.write(s, normalizer, &coarser[0], y, basis);
                }
            }
        }
    }
}

impl Target<'_> {
    /// Writes the row of cells above the row of histograms `pushed`, if it is wanted.
    #[inline(always)]
    fn write<S: Simd>(
        &mut self,
        s: S,
        from: &Normalizer,
        cells: &Ring,
        pushed: usize,
        basis: &Basis,
    ) {
        let Some(y) = self.rows.clone().nth(pushed.wrapping_sub(self.first.1 + 1)) else { return };
        let stride = self.map.stride;
        for done in (0..self.columns.len()).step_by(LANES) {
            let values = from.values(s, cells, self.first.0 + done, pushed - 1);
            let x = self.columns.start + done;
            normalize::interleave(s, &values, &mut self.map.cells[y * stride + x..]);
            for (dimension, v) in normalize::project(s, &values, basis).into_iter().enumerate() {
                let row = &mut self.map.reduced[(y * REDUCED + dimension) * stride + x..];
                s.store(v, row.first_chunk_mut().expect("rows have room"));
            }
        }
    }
}
