//! Real `AdaBoost` (Schapire and Singer, 1999), one tree at a time.

use fastrand::Rng;

use super::split::{Split, Table};
use crate::cascade::soft::{MAX_DEPTH, NO_FEATURE, SCORE_UNIT, Trees, names_features};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::features::channels::MAX_VALUE;

#[derive(Clone, Copy, Debug)]
pub struct TreeSettings<'a> {
    pub depth: usize,
    /// The pairs of features that the nodes choose among.
    pub candidates: &'a [[u16; 2]],
    /// About how many samples, drawn by weight, the splits are chosen on. Leaves use all.
    pub samples: usize,
    /// Multiplies the leaves.
    pub learning_rate: f32,
}

pub struct Booster {
    /// Feature by feature, with the positives first.
    values: Vec<u8>,
    weights: Vec<f32>,
    positives: usize,
    zeros: Vec<u8>,
    rng: Rng,
}

impl Booster {
    /// Takes each sample's features and starting weight, with the `positives` first.
    pub fn new(
        samples: &[&[u8]],
        weights: Vec<f32>,
        positives: usize,
        seed: u64,
        exec: Exec,
    ) -> Result<Self> {
        const BLOCK: usize = 64;
        let (count, features) = (samples.len(), samples.first().map_or(0, |first| first.len()));
        ensure!((1..count).contains(&positives), Input, "boosting needs positives and negatives");
        ensure!(
            (1..=usize::from(u16::MAX)).contains(&features)
                && samples.iter().all(|sample| sample.len() == features)
                && weights.len() == count
                && weights.iter().all(|weight| weight.is_finite() && *weight > 0.0),
            Input,
            "every sample needs the same features and a positive weight"
        );
        let mut values = vec![0; count * features];
        exec.map(values.chunks_mut(BLOCK * count).enumerate().collect(), |(block, rows)| {
            for (group, samples) in samples.chunks(BLOCK).enumerate() {
                for (feature, row) in (block * BLOCK..).zip(rows.chunks_exact_mut(count)) {
                    for (value, sample) in row[group * BLOCK..].iter_mut().zip(samples) {
                        *value = sample[feature].min(MAX_VALUE);
                    }
                }
            }
        });
        let mut booster =
            Self { values, weights, positives, zeros: vec![0; count], rng: Rng::with_seed(seed) };
        booster.normalize();
        Ok(booster)
    }

    /// Makes the weights add up to 1, and returns what they added up to.
    fn normalize(&mut self) -> f64 {
        let total: f64 = self.weights.iter().map(|&weight| f64::from(weight)).sum();
        for weight in &mut self.weights {
            *weight = (*weight / total as f32).max(1e-30);
        }
        total
    }

    fn row(&self, feature: u16) -> &[u8] {
        if feature == NO_FEATURE {
            return &self.zeros;
        }
        &self.values[usize::from(feature) * self.weights.len()..][..self.weights.len()]
    }

    /// Fits the next tree. Returns it, and the factor by which it lowered the exponential loss.
    pub fn step(&mut self, settings: TreeSettings, exec: Exec) -> Result<(Trees, f64)> {
        ensure!((1..=MAX_DEPTH).contains(&settings.depth), Input, "depth must be 1 to {MAX_DEPTH}");
        ensure!(
            !settings.candidates.is_empty() && settings.samples > 0,
            Input,
            "a tree needs features and samples"
        );
        let features = self.values.len() / self.weights.len();
        ensure!(
            settings.candidates.iter().all(|&pair| names_features(pair, features)),
            Input,
            "no such feature"
        );
        let mut tree = self.choose_splits(settings, exec);

        let count = self.weights.len();
        let parts = (0..count).step_by(8192).map(|start| start..count.min(start + 8192)).collect();
        let reached = exec.map(parts, |part| self.route(&tree, part)).concat();
        let mut totals = vec![[0.0_f64; 2]; 1 << tree.depth];
        for (i, (&leaf, &weight)) in reached.iter().zip(&self.weights).enumerate() {
            totals[usize::from(leaf)][usize::from(i >= self.positives)] += f64::from(weight);
        }
        let leaf = |&[positive, negative]: &[f64; 2]| {
            const PRIOR: f64 = 5e-4;
            let half_log_odds = 0.5 * ((positive + PRIOR) / (negative + PRIOR)).ln() as f32;
            (half_log_odds * settings.learning_rate * SCORE_UNIT).round() as i8
        };
        tree.leaves = totals.iter().map(leaf).collect();

        let factor =
            |&leaf: &i8| [-1.0, 1.0].map(|sign| (sign * f32::from(leaf) / SCORE_UNIT).exp());
        let factors: Vec<[f32; 2]> = tree.leaves.iter().map(factor).collect();
        for (i, (&leaf, weight)) in reached.iter().zip(&mut self.weights).enumerate() {
            *weight *= factors[usize::from(leaf)][usize::from(i >= self.positives)];
        }
        Ok((tree, self.normalize()))
    }

    fn choose_splits(&mut self, settings: TreeSettings, exec: Exec) -> Trees {
        // A difference is shifted into the range of a feature, and clipped to it.
        let shift =
            |[_, second]: [u16; 2]| if second == NO_FEATURE { 0 } else { MAX_VALUE.div_ceil(2) };
        let features = settings.candidates;

        // Systematic sampling: a sample is taken once for each mark that falls within its weight.
        let (spacing, mut gap) =
            (1.0 / settings.samples as f64, self.rng.f64() / settings.samples as f64);
        let (mut chosen, mut weights) = (Vec::new(), Vec::new());
        for (i, &weight) in self.weights.iter().enumerate() {
            gap -= f64::from(weight);
            if gap < 0.0 || chosen.is_empty() {
                let marks = (-gap / spacing).ceil().max(0.0);
                gap += marks * spacing;
                chosen.push(i as u32);
                weights.push((marks * spacing) as f32);
            }
        }
        let mut values = vec![0; features.len() * chosen.len()];
        exec.map(
            features.iter().zip(values.chunks_exact_mut(chosen.len())).collect(),
            |(&pair, out)| {
                let (differences, shift) =
                    (self.row(pair[0]).iter().zip(self.row(pair[1])), shift(pair));
                let row: Vec<u8> = differences
                    .map(|(a, &b)| (a + shift).saturating_sub(b).min(MAX_VALUE))
                    .collect();
                for (out, &i) in out.iter_mut().zip(&chosen) {
                    *out = row[i as usize];
                }
            },
        );
        let positives = chosen.partition_point(|&i| (i as usize) < self.positives);
        let splits =
            Table { values: &values, weights: &weights, positives }.grow(settings.depth, exec);
        let threshold = |split: &Split| match split.threshold {
            MAX_VALUE => i8::MAX,
            bin => bin as i8 - shift(features[split.feature]) as i8,
        };
        Trees {
            depth: settings.depth,
            features: splits.iter().map(|split| features[split.feature]).collect(),
            thresholds: splits.iter().map(threshold).collect(),
            leaves: Vec::new(),
            rejections: vec![i32::MIN],
        }
    }

    /// The leaf that each of some samples reaches.
    fn route(&self, tree: &Trees, samples: std::ops::Range<usize>) -> Vec<u8> {
        let mut at = vec![0_u8; samples.len()];
        for (node, (pair, &threshold)) in (0..).zip(tree.features.iter().zip(&tree.thresholds)) {
            let [first, second] = pair.map(|feature| &self.row(feature)[samples.clone()]);
            for ((at, &a), &b) in at.iter_mut().zip(first).zip(second) {
                *at = if *at == node {
                    2 * node + 1 + u8::from(a as i8 - b as i8 > threshold)
                } else {
                    *at
                };
            }
        }
        at.iter().map(|node| node - tree.nodes_a_tree() as u8).collect()
    }
}
