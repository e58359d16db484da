//! What it costs a part to leave its anchor, and the generalised distance transform:
//! `D(x, y) = max over (dx, dy) of R(x + dx, y + dy) - cost(dx, dy)`.

use std::ops::Range;

use crate::simd::{Isa, LANES, dispatch};

pub struct Deformation {
    /// The costs of each displacement from `-reach` to `reach`, across and down, and then zeros.
    pub costs: [[i32; LANES]; 2],
    /// The least cost along each axis.
    least: [i32; 2],
    pub reach: usize,
}

impl Deformation {
    /// The weights are those of `dx^2`, `dx`, `dy^2` and `dy`.
    pub fn new(weights: [i32; 4], reach: usize) -> Self {
        let (mut costs, mut least) = ([[0; LANES]; 2], [0; 2]);
        for (axis, [square, linear]) in weights.as_chunks().0.iter().enumerate() {
            for (cost, d) in costs[axis][..=2 * reach].iter_mut().zip(-(reach as i32)..) {
                *cost = square * d * d + linear * d;
                least[axis] = least[axis].min(*cost);
            }
        }
        Self { costs, least, reach }
    }

    /// The displacements along an axis that the budget allows, at the least cost along the other.
    #[inline(always)]
    pub fn affordable(&self, axis: usize, budget: i32) -> Option<Range<usize>> {
        let (left, mut allowed) = (budget.saturating_sub(self.least[1 - axis]), 0_u32);
        for (i, &cost) in self.costs[axis].iter().enumerate() {
            allowed |= u32::from(cost <= left) << i;
        }
        allowed &= (2 << (2 * self.reach)) - 1;
        Some(allowed.trailing_zeros() as usize..allowed.checked_ilog2()? as usize + 1)
    }

    /// Transforms responses in rows of `width`. The result lacks a border as wide as the reach.
    ///
    /// The cost is a sum over the axes, so one pass along each does. With a bounded reach, trying
    /// each displacement on whole rows is quicker than building the envelope of parabolas.
    pub fn transform(&self, responses: &[i32], width: usize, isa: Isa) -> Vec<i32> {
        let [across, down] = self.costs.each_ref().map(|costs| &costs[..=2 * self.reach]);
        let height = responses.len() / width;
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
