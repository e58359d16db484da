//! From histograms to the 32 values of a cell (Felzenszwalb et al., 2010, section 6.3).
//!
//! Each histogram is divided by the norms of the four blocks of 2 x 2 cells that hold it, and
//! clipped at 0.2. The sums over the norms give 18 signed and 9 unsigned orientations, and the
//! sums over the orientations four energies.

use super::{BINS, ORIENTATIONS, VALUES, put};
use crate::image::ring::Ring;
use crate::simd::{LANES, Simd, vectors_mut};

/// Added to a block's energy, so that the noise of a flat region stays small.
const FLOOR: f32 = 24.0 * 24.0;
/// A clipped value, and the weight of an energy, `1 / sqrt(18)`.
const CLIPPED: f32 = 60.0;
const ENERGY: i16 = 7723;

pub struct Normalizer {
    /// The energies of the last two rows of cells.
    energies: [Vec<i32>; 2],
    /// For each block, 16 times the histogram value that is clipped, and the gain up to there.
    blocks: Ring,
}

impl Normalizer {
    pub fn new(width: usize) -> Self {
        let length = width.next_multiple_of(LANES) + 1;
        Self { energies: [vec![0; length], vec![0; length]], blocks: Ring::new(width, 2, 2) }
    }

    /// Takes row `y` of the histograms, which completes the blocks around row `y - 1`.
    #[inline(always)]
    pub fn push<S: Simd>(&mut self, s: S, histograms: &Ring, y: usize) {
        self.energies.swap(0, 1);
        let [above, below] = &mut self.energies;
        let count = below.len() / LANES;
        let rows = vectors_mut::<_, LANES>(above, count).iter_mut().zip(vectors_mut(below, count));
        for (i, (above, below)) in rows.enumerate() {
            let bin = histograms.vectors_at::<BINS>(i * LANES, y);
            let mut unsigned = [[s.splat(0); 2]; ORIENTATIONS.div_ceil(2)];
            each_orientation!(k => {
                unsigned[k / 2][k % 2] = s.load(bin(k + ORIENTATIONS));
            });
            *below = s.sum_squares(&unsigned);
            *above = std::array::from_fn(|x| above[x].wrapping_add(below[x]));
        }
        // Adding this leaves a float's nearest integer in its low bits.
        let round = |value: f32| (value + 12_582_912.0).to_bits() as i16;
        let [limits, gains] = self.blocks.rows_mut(y);
        for ((left, right), (limit, gain)) in
            above.iter().zip(&above[1..]).zip(limits.iter_mut().zip(gains))
        {
            let clip = 16.0 * 0.2 * (left.wrapping_add(*right) as f32 + FLOOR).sqrt();
            (*limit, *gain) = (round(clip), round(CLIPPED * 32768.0 / clip));
        }
    }

    /// The values of the 16 cells from (`x`, `y`) on, two to a lane, once row `y + 1` is pushed.
    #[inline(always)]
    pub fn pairs<S: Simd>(
        &self,
        s: S,
        histograms: &Ring,
        x: usize,
        y: usize,
    ) -> [S::V; VALUES / 2] {
        let zero = s.splat(0);
        let mut norms = [[zero; 2]; 4];
        for (i, norm) in norms.iter_mut().enumerate() {
            let block = self.blocks.vectors_at::<2>(x + i % 2 - 1, y + i / 2);
            *norm = [s.load(block(0)), s.load(block(1))];
        }
        let bin = histograms.vectors_at::<BINS>(x, y);
        let (mut pairs, mut energies) = ([zero; VALUES / 2], [zero; 4]);
        each_orientation!(k => {
            for i in [2 * k, 2 * k + 1] {
                let own = s.load(bin(i));
                let signed = if i < ORIENTATIONS { own } else { s.sub(own, s.load(bin(i - ORIENTATIONS))) };
                put(s, &mut pairs, i, normalized(s, signed, &norms, &mut energies));
            }
        });
        for (i, energy) in energies.into_iter().enumerate() {
            let value = s.min(s.mul_q15(energy, s.splat(ENERGY)), s.splat(127));
            put(s, &mut pairs, BINS + ORIENTATIONS + i, value);
        }
        each_orientation!(k => {
            let unsigned = s.load(bin(k + ORIENTATIONS));
            put(s, &mut pairs, BINS + k, normalized(s, unsigned, &norms, &mut []));
        });
        pairs
    }
}

/// A bin's value. What it comes to under each of the four norms is added to any `energies`.
#[inline(always)]
fn normalized<S: Simd>(s: S, bin: S::V, norms: &[[S::V; 2]; 4], energies: &mut [S::V]) -> S::V {
    let (bin, mut sum) = (s.shl::<4>(s.min(bin, s.splat(2047))), s.splat(0));
    for (i, &[limit, gain]) in norms.iter().enumerate() {
        let clipped = s.mul_q15(s.min(bin, limit), gain);
        sum = s.add(sum, clipped);
        if let Some(energy) = energies.get_mut(i) {
            *energy = s.accumulate(*energy, clipped);
        }
    }
    s.mean(sum, s.splat(0))
}
