//! Subsampling: square blocks of pixels become cells.

use super::spec::Pooling;
use crate::image::ring::Ring;
use crate::simd::{LANES, Simd, vectors, vectors_mut};

pub struct Pooler {
    pooling: Pooling,
    side: usize,
    cells: usize,
    /// The halvings between pixels and cells, in turn.
    halved: [Ring; 2],
}

impl Pooler {
    /// Pools blocks of `side` pixels, a power of two, into rows of `cells`.
    pub fn new(pooling: Pooling, side: usize, cells: usize) -> Self {
        let width = if side > 2 { cells * side / 2 } else { 0 };
        Self { pooling, side, cells, halved: [(); 2].map(|()| Ring::new(width, 1, side / 2)) }
    }

    /// Pools the pixel rows of `plane` from `top` on.
    #[inline(always)]
    pub fn row<S: Simd>(&mut self, s: S, pixels: &Ring, plane: usize, top: usize, out: &mut [i16]) {
        if self.pooling != Pooling::Average || self.side == 1 {
            return self.block_by_block(pixels, plane, top, out);
        }
        if self.side == 2 {
            return halve(s, [pixels.row(top, plane), pixels.row(top + 1, plane)], self.cells, out);
        }
        let [mut from, mut to] = self.halved.each_mut();
        let mut side = self.side / 2;
        for y in 0..side {
            let rows = [pixels.row(top + 2 * y, plane), pixels.row(top + 2 * y + 1, plane)];
            halve(s, rows, self.cells * side, from.row_mut(y, 0));
        }
        while side > 2 {
            side /= 2;
            for y in 0..side {
                let rows = [from.row(2 * y, 0), from.row(2 * y + 1, 0)];
                halve(s, rows, self.cells * side, to.row_mut(y, 0));
            }
            std::mem::swap(&mut from, &mut to);
        }
        halve(s, [from.row(0, 0), from.row(1, 0)], self.cells, out);
    }

    fn block_by_block(&self, pixels: &Ring, plane: usize, top: usize, out: &mut [i16]) {
        for (x, out) in out[..self.cells].iter_mut().enumerate() {
            let rows =
                (top..top + self.side).map(|y| &pixels.row(y, plane)[x * self.side..][..self.side]);
            let block = rows.flatten().map(|&value| i64::from(value));
            *out = match self.pooling {
                Pooling::Average => block.sum::<i64>() / (self.side * self.side) as i64,
                Pooling::Max => block.max().unwrap_or(0),
                Pooling::Stochastic => {
                    block.clone().map(|value| value * value).sum::<i64>()
                        / block.sum::<i64>().max(1)
                }
            } as i16;
        }
    }
}

/// The means of 2 x 2 blocks, `width` of them.
#[inline(always)]
fn halve<S: Simd>(s: S, [above, below]: [&[i16]; 2], width: usize, out: &mut [i16]) {
    let count = width.div_ceil(LANES);
    let above = vectors::<_, LANES>(above, 2 * count).as_chunks::<2>().0;
    let below = vectors::<_, LANES>(below, 2 * count).as_chunks::<2>().0;
    for ((above, below), out) in above.iter().zip(below).zip(vectors_mut(out, count)) {
        let left = s.mean(s.load(&above[0]), s.load(&below[0]));
        let right = s.mean(s.load(&above[1]), s.load(&below[1]));
        s.store(s.shr::<1>(s.pair_sums(left, right)), out);
    }
}
