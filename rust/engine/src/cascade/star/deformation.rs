//! What it costs a part to leave its anchor, and the generalised distance transform:
//! `D(x, y) = max over (dx, dy) of R(x + dx, y + dy) - cost(dx, dy)`.

use crate::simd::{Isa, dispatch};

/// The costs of each displacement from `-reach` to `reach`, across and down.
pub struct Deformation(pub [Vec<i32>; 2]);

impl Deformation {
    /// The weights are those of `dx^2`, `dx`, `dy^2` and `dy`.
    pub fn new(weights: [i32; 4], reach: usize) -> Self {
        let costs = |square: i32, linear: i32| {
            (-(reach as i32)..=reach as i32).map(|d| square * d * d + linear * d).collect()
        };
        Self([costs(weights[0], weights[1]), costs(weights[2], weights[3])])
    }

    /// Transforms responses in rows of `width`. The result lacks a border as wide as the reach.
    ///
    /// The cost is a sum over the axes, so one pass along each does. With a bounded reach, trying
    /// each displacement on whole rows is quicker than building the envelope of parabolas.
    pub fn transform(&self, responses: &[i32], width: usize, isa: Isa) -> Vec<i32> {
        let ([across, down], height) = (&self.0, responses.len() / width);
        let inner = width + 1 - across.len();
        let mut transformed = vec![i32::MIN; inner * (height + 1 - down.len())];
        let mut columns = vec![0; width];
        dispatch!(isa, _simd => for (y, row) in transformed.chunks_exact_mut(inner).enumerate() {
            columns.fill(i32::MIN);
            for (dy, &cost) in down.iter().enumerate() {
                relax(&mut columns, &responses[(y + dy) * width..], cost);
            }
            for (dx, &cost) in across.iter().enumerate() {
                relax(row, &columns[dx..], cost);
            }
        });
        transformed
    }
}

#[inline(always)]
fn relax(best: &mut [i32], responses: &[i32], cost: i32) {
    for (best, response) in best.iter_mut().zip(responses) {
        *best = (*best).max(response - cost);
    }
}
