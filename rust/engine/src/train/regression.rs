//! One tree of a landmark stage: gradient boosting of the squared error, in the stage's modes.

use fastrand::Rng;

use crate::refine::landmarks::{MODES, Split};

pub type Residual = [f32; MODES];

pub struct TreeSettings<'a> {
    pub depth: usize,
    /// The pairs of probes to draw from, and how many a node tries.
    pub pairs: &'a [[u16; 2]],
    pub candidates: usize,
    /// How many samples choose the splits. All of them set the leaves.
    pub samples: usize,
    pub learning_rate: f32,
}

/// A leaf with this many samples gets half of their mean.
const PRIOR: f32 = 50.0;

/// Fits a tree to the residuals and takes it off them. `levels` has a row for each sample.
pub fn grow(
    levels: &[&[u8]],
    residuals: &mut [Residual],
    settings: &TreeSettings,
    seed: u64,
) -> (Vec<Split>, Vec<Residual>) {
    let rng = &mut Rng::with_seed(seed);
    let mut members =
        vec![(0..settings.samples).map(|_| rng.usize(..levels.len())).collect::<Vec<_>>()];
    let mut splits = Vec::new();
    for node in 0..(1 << settings.depth) - 1 {
        let own = std::mem::take(&mut members[node]);
        let split = best_split(&own, levels, residuals, settings, rng);
        let (right, left) = own.iter().partition(|&&i| split.passes(levels[i]));
        members.extend([left, right]);
        splits.push(split);
    }
    let reached: Vec<usize> = levels.iter().map(|row| Split::leaf(&splits, row)).collect();
    let mut sums = vec![Sum::default(); splits.len() + 1];
    for (&leaf, residual) in reached.iter().zip(&*residuals) {
        sums[leaf].add(residual);
    }
    let mean =
        |sum: &Sum| sum.total.map(|total| settings.learning_rate * total / (sum.count + PRIOR));
    let leaves: Vec<Residual> = sums.iter().map(mean).collect();
    for (&leaf, residual) in reached.iter().zip(residuals) {
        residual.iter_mut().zip(leaves[leaf]).for_each(|(value, step)| *value -= step);
    }
    (splits, leaves)
}

#[derive(Clone, Copy, Default)]
struct Sum {
    total: Residual,
    count: f32,
}

impl Sum {
    fn add(&mut self, residual: &Residual) {
        self.total.iter_mut().zip(residual).for_each(|(total, value)| *total += value);
        self.count += 1.0;
    }

    /// The squared error that the mean of these samples explains.
    fn gain(&self) -> f32 {
        self.total.iter().map(|total| total * total).sum::<f32>() / (self.count + 1.0)
    }
}

fn best_split(
    members: &[usize],
    levels: &[&[u8]],
    residuals: &[Residual],
    settings: &TreeSettings,
    rng: &mut Rng,
) -> Split {
    if members.is_empty() {
        return Split::default();
    }
    // A threshold is the difference in a random sample, so that it parts the samples.
    let draw = |_| {
        let probes = settings.pairs[rng.usize(..settings.pairs.len())];
        let row = levels[members[rng.usize(..members.len())]];
        let [a, b] = probes.map(|probe| i16::from(row[usize::from(probe)]));
        Split { probes, threshold: (a - b).clamp(-128, 127) as i8 }
    };
    let candidates: Vec<Split> = (0..settings.candidates).map(draw).collect();
    let mut sides = vec![[Sum::default(); 2]; candidates.len()];
    for &i in members {
        for (split, sides) in candidates.iter().zip(&mut sides) {
            sides[usize::from(split.passes(levels[i]))].add(&residuals[i]);
        }
    }
    let gains = sides.iter().map(|[left, right]| left.gain() + right.gain());
    gains
        .zip(candidates)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(Split::default, |best| best.1)
}
