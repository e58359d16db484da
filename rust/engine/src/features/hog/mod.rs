//! Histograms of oriented gradients at two cell sizes, in one pass over the rows of a picture.

/// Repeats a block for each orientation. The compiler would keep the loop, and with it would clear
/// and copy whole arrays of vectors.
macro_rules! each_orientation {
    ($k:ident => $body:block) => { each_orientation!($k => $body 0 1 2 3 4 5 6 7 8) };
    ($k:ident => $body:block $($number:literal)*) => {$({
        let $k: usize = $number;
        $body
    })*};
}

mod basis;
mod histograms;
mod map;
mod normalize;
mod votes;

pub use basis::{Basis, MIDDLE, PLANES, REDUCED, STEP};
pub use map::{Cell, HogMap, SPARE_ROWS, VALUES};

use std::ops::Range;

use crate::image::Planes;
use crate::image::ring::Ring;
use crate::simd::{Isa, LANES, Simd, dispatch, transpose};
use histograms::Halver;
use normalize::Normalizer;
use votes::Row;

const ORIENTATIONS: usize = 9;
/// A histogram has each orientation's votes in one direction, and then each one's in both.
const BINS: usize = 2 * ORIENTATIONS;

/// The cells at each edge of the pixels that lack the context for their values.
pub const MARGIN: usize = 2;

/// Where the cells of one size go.
pub struct Target<'a> {
    pub map: &'a mut HogMap,
    /// A cell's side is 2 to this power, in pixels.
    pub halvings: usize,
    /// The map's cells that lie in the picture.
    pub columns: Range<usize>,
    pub rows: Range<usize>,
    /// Where the first of them lies among the cells of the pixels; at least [`MARGIN`].
    pub first: (usize, usize),
}

/// Fills the targets from `pixels`, which hold whole cells and a border of one pixel around them.
pub fn compute(pixels: &Planes, targets: &mut [Target], basis: &Basis, isa: Isa) {
    dispatch!(isa, s => stream(s, pixels, targets, basis));
    for Target { map, rows, .. } in targets {
        (0..rows.start).chain(rows.end..map.height).for_each(|y| map.finish_row(y, 0..0));
    }
}

#[inline(always)]
fn stream<S: Simd>(s: S, pixels: &Planes, targets: &mut [Target], basis: &Basis) {
    let (width, height) = (pixels.width() - 2, pixels.height() - 2);
    let halvings = targets.iter().map(|target| target.halvings).max().unwrap_or(0);
    let mut octaves: Vec<Halver> = (1..=halvings).map(|k| Halver::new(width >> k)).collect();
    let mut sums = Ring::new(width, BINS, 1);
    let mut normalizers: Vec<_> =
        targets.iter().map(|target| Normalizer::new(width >> target.halvings)).collect();
    for top in (2..height).step_by(2) {
        let mut y = top;
        for k in 0..halvings {
            if y < 2 || y % 2 == 1 {
                break;
            }
            let (finer, [own, ..]) = octaves.split_at_mut(k) else { break };
            match finer.last() {
                None if pixels.count() == 1 => halve_votes::<S, 1>(s, pixels, y, &mut sums, own),
                None => halve_votes::<S, 3>(s, pixels, y, &mut sums, own),
                Some(finer) => halve_cells(s, &finer.cells, y, &mut sums, own),
            }
            y = y / 2 - 1;
            for (target, normalizer) in targets.iter_mut().zip(&mut normalizers) {
                if target.halvings == k + 1 {
                    normalizer.push(s, &own.cells, y);
                    target.write(s, normalizer, &own.cells, y, basis);
                }
            }
        }
    }
}

#[inline(always)]
fn halve_votes<S: Simd, const N: usize>(
    s: S,
    pixels: &Planes,
    y: usize,
    sums: &mut Ring,
    to: &mut Halver,
) {
    let rows = [Row::<N>::new(pixels, y - 1, to.count()), Row::<N>::new(pixels, y, to.count())];
    to.push(
        s,
        y / 2 - 1,
        sums,
        #[inline(always)]
        |i| {
            let (upper, lower) = (rows[0].votes(s, i), rows[1].votes(s, i));
            #[inline(always)]
            move |k| [upper.of(s, k), lower.of(s, k)]
        },
    );
}

#[inline(always)]
fn halve_cells<S: Simd>(s: S, from: &Ring, y: usize, sums: &mut Ring, to: &mut Halver) {
    to.push(
        s,
        y / 2 - 1,
        sums,
        #[inline(always)]
        |i| {
            let upper = from.vectors_at::<BINS>(i * LANES, y - 1);
            let lower = from.vectors_at::<BINS>(i * LANES, y);
            #[inline(always)]
            move |k: usize| {
                [
                    [s.load(upper(k)), s.load(upper(k + ORIENTATIONS))],
                    [s.load(lower(k)), s.load(lower(k + ORIENTATIONS))],
                ]
            }
        },
    );
}

/// Puts value number `i` into its byte, of lanes that hold two each.
#[inline(always)]
fn put<S: Simd>(s: S, pairs: &mut [S::V], i: usize, value: S::V) {
    let byte = if i.is_multiple_of(2) { value } else { s.shl::<8>(value) };
    pairs[i / 2] = s.accumulate(pairs[i / 2], byte);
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
            let pairs = from.pairs(s, cells, self.first.0 - 1 + done, pushed - 1);
            let x = self.columns.start + done;
            for (plane, v) in basis.project(s, &pairs).into_iter().enumerate() {
                let row = &mut self.map.reduced[(y * PLANES + plane) * stride + x..];
                s.store(v, row.first_chunk_mut().expect("rows have room"));
            }
            let out = &mut self.map.cells[y * stride + x..][..LANES];
            for (cell, v) in out.iter_mut().zip(transpose(s, pairs)) {
                s.store_pairs(v, &mut cell.0);
            }
        }
        self.map.finish_row(y, self.columns.clone());
    }
}
