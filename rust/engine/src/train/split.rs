//! The search for a tree's splits, on weighted histograms of each feature.

use crate::exec::Exec;
use crate::features::channels::MAX_VALUE;

const BINS: usize = MAX_VALUE as usize + 1;

/// The features that one tree may use, for the samples that it is fitted to.
pub struct Table<'a> {
    /// Feature by feature.
    pub values: &'a [u8],
    pub weights: &'a [f32],
    /// The samples before this one are positives.
    pub positives: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Split {
    /// A row of the table.
    pub feature: usize,
    pub threshold: u8,
    /// The sum over both sides of `sqrt(W+ W-)`, which bounds the exponential loss.
    cost: f32,
}

/// Sends every sample to the first child.
const NO_SPLIT: Split = Split { feature: 0, threshold: MAX_VALUE, cost: f32::INFINITY };

impl Table<'_> {
    /// The nodes of a full tree, level by level, each the best for its own samples.
    pub fn grow(&self, depth: usize, exec: Exec) -> Vec<Split> {
        const FEATURES_A_TASK: usize = 16;
        let samples = self.weights.len();
        let rows: Vec<(usize, &[u8])> = self.values.chunks_exact(samples).enumerate().collect();
        // Each sample's histogram: two for each node of the current level, the positives' first.
        let mut slots: Vec<u8> = (0..samples).map(|i| u8::from(i >= self.positives)).collect();
        let mut tree = Vec::new();
        for level in 0..depth {
            let tasks = rows.chunks(FEATURES_A_TASK).collect();
            let found = exec.map(tasks, |rows| self.best_splits(rows, &slots, 1 << level));
            let best = |node: usize| {
                let candidates = found.iter().map(|splits| splits[node]);
                candidates
                    .fold(NO_SPLIT, |best, other| if other.cost < best.cost { other } else { best })
            };
            let splits: Vec<Split> = (0..1 << level).map(best).collect();
            for (i, slot) in slots.iter_mut().enumerate() {
                let split = splits[usize::from(*slot >> 1)];
                let side = u8::from(rows[split.feature].1[i] > split.threshold);
                *slot = (*slot >> 1 << 2) | (side << 1) | (*slot & 1);
            }
            tree.extend(splits);
        }
        tree
    }

    fn best_splits(&self, rows: &[(usize, &[u8])], slots: &[u8], nodes: usize) -> Vec<Split> {
        let mut best = vec![NO_SPLIT; nodes];
        let starts: Vec<u16> = slots.iter().map(|&slot| u16::from(slot) * BINS as u16).collect();
        // As long as a `u16` can count, so that indexing needs no check.
        let mut histograms: Box<[f32; 1 << 16]> =
            vec![0.0; 1 << 16].try_into().expect("the length is right");
        for &(feature, values) in rows {
            histograms[..2 * nodes * BINS].fill(0.0);
            for ((&value, &start), &weight) in values.iter().zip(&starts).zip(self.weights) {
                histograms[usize::from(start | u16::from(value))] += weight;
            }
            for (best, pair) in
                best.iter_mut().zip(histograms.as_chunks::<BINS>().0.as_chunks::<2>().0)
            {
                let costs = costs(pair);
                if costs.iter().filter(|&&cost| cost < best.cost).count() > 0 {
                    for (threshold, &cost) in costs.iter().enumerate() {
                        if cost < best.cost {
                            *best = Split { feature, threshold: threshold as u8, cost };
                        }
                    }
                }
            }
        }
        best
    }
}

/// The cost of each threshold, for weights that add up to 1.
fn costs([positive, negative]: &[[f32; BINS]; 2]) -> [f32; BINS] {
    // A little weight of each class on each side, so that cutting off a few samples gains nothing.
    const PRIOR: f32 = 1e-4;
    let (mut below, mut sums) = ([[0.0; BINS]; 2], [0.0; 2]);
    for bin in 0..BINS {
        sums = [sums[0] + positive[bin], sums[1] + negative[bin]];
        [below[0][bin], below[1][bin]] = sums;
    }
    let side = |p: f32, n: f32| ((p + PRIOR) * (n + PRIOR)).sqrt();
    std::array::from_fn(|bin| {
        side(below[0][bin], below[1][bin]) + side(sums[0] - below[0][bin], sums[1] - below[1][bin])
    })
}
