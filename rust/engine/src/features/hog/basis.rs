//! The eigenspace of HOG cells, in which the cascade's first stages work. A coordinate is kept in
//! 7 bits, so that one instruction multiplies two of them.

use super::{VALUES, put};
use crate::simd::{LANES, Simd, weight_pair};

/// The dimensions of PCA-HOG, and the lanes that hold them, two in each.
pub const REDUCED: usize = 5;
pub const PLANES: usize = REDUCED.div_ceil(2);

/// A coordinate is stored as `MIDDLE` plus its distance from the mean cell's, in steps of `STEP`.
pub const MIDDLE: i16 = 64;
pub const STEP: i16 = 8;

#[repr(C, align(32))]
pub struct Basis {
    /// For each pair of values its weights in each eigenvector, in 64ths and in every lane.
    weights: [[[i16; LANES]; REDUCED]; VALUES / 2],
    /// The mean cell's coordinates. A cell outside the picture has the same.
    pub mean: [f32; REDUCED],
    /// What each sum starts at: half a step, less the mean.
    starts: [i16; REDUCED],
}

impl Basis {
    /// From each value's weight in each eigenvector, where 16,384 stands for 1.
    pub fn new(weights: &[[i16; REDUCED]; VALUES]) -> Box<Self> {
        let rounded =
            weights.map(|row| row.map(|weight| (f32::from(weight) / 256.0).round() as i8));
        let pair = |i: usize, k: usize| weight_pair([rounded[2 * i][k], rounded[2 * i + 1][k]]);
        let mean = weights[VALUES - 1].map(|weight| 127.0 * f32::from(weight) / 16384.0);
        Box::new(Self {
            weights: std::array::from_fn(|i| std::array::from_fn(|k| [pair(i, k); LANES])),
            starts: mean.map(|own| 32 * STEP - (64.0 * own).round() as i16),
            mean,
        })
    }

    /// The stored coordinates of 16 cells, from their values. Both lie two to a lane.
    #[inline(always)]
    pub(super) fn project<S: Simd>(&self, s: S, pairs: &[S::V; VALUES / 2]) -> [S::V; PLANES] {
        let mut sums = [s.splat(0); REDUCED];
        for (sum, &start) in sums.iter_mut().zip(&self.starts) {
            *sum = s.splat(start);
        }
        for (&pair, weights) in pairs.iter().zip(&self.weights) {
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum = s.accumulate(*sum, s.dot_pairs(pair, s.load(weight)));
            }
        }
        let mut planes = [s.splat(0); PLANES];
        for (k, sum) in sums.into_iter().enumerate() {
            // From 64ths to steps, which leaves 7 bits.
            put(s, &mut planes, k, s.add(s.shr::<9>(sum), s.splat(MIDDLE)));
        }
        planes
    }
}
