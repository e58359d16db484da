//! Decision trees as a model file stores them.

use crate::error::{Result, ensure};

pub const MAX_DEPTH: usize = 6;

/// In a node, stands for a feature that is always 0.
pub const NO_FEATURE: u16 = u16::MAX;

/// Full binary trees of one depth, as flat arrays. Node `i` has the children `2i + 1` and
/// `2i + 2`; a window goes to the second if the first of the node's features, less the second,
/// is above the threshold. In the paper's trees the second is always [`NO_FEATURE`].
#[derive(Clone, Debug, Default)]
pub struct Trees {
    pub depth: usize,
    pub features: Vec<[u16; 2]>,
    pub thresholds: Vec<i8>,
    /// In units of `1 / SCORE_UNIT`.
    pub leaves: Vec<i8>,
    /// After each tree, a window whose total is below this is rejected.
    pub rejections: Vec<i32>,
}

/// Whether a node may read `pair` in a window of `count` features.
pub fn names_features([first, second]: [u16; 2], count: usize) -> bool {
    usize::from(first) < count && (second == NO_FEATURE || usize::from(second) < count)
}

impl Trees {
    pub fn count(&self) -> usize {
        self.rejections.len()
    }

    pub fn nodes_a_tree(&self) -> usize {
        (1 << self.depth) - 1
    }

    pub fn check(&self, feature_count: usize) -> Result<()> {
        ensure!(
            (1..=MAX_DEPTH).contains(&self.depth),
            Model,
            "trees must be 1 to {MAX_DEPTH} deep"
        );
        ensure!(self.count() <= 1 << 16, Model, "a cascade has over 65,536 trees");
        let nodes = self.count() * self.nodes_a_tree();
        ensure!(
            self.features.len() == nodes
                && self.thresholds.len() == nodes
                && self.leaves.len() == nodes + self.count(),
            Model,
            "the arrays of a cascade disagree in length"
        );
        ensure!(
            self.features.iter().all(|pair| names_features(*pair, feature_count)),
            Model,
            "a tree reads a feature outside the window"
        );
        Ok(())
    }

    /// One tree's output. This is the plain definition that the scanning kernels are held to.
    #[inline]
    pub fn leaf(&self, tree: usize, feature: impl Fn(usize) -> u8) -> i8 {
        let nodes = self.nodes_a_tree();
        let mut node = 0;
        for _ in 0..self.depth {
            let at = tree * nodes + node;
            let [a, b] = self.features[at]
                .map(|i| if i == NO_FEATURE { 0 } else { i16::from(feature(i.into())) });
            node = 2 * node + 1 + usize::from(a - b > self.thresholds[at].into());
        }
        self.leaves[tree * (nodes + 1) + node - nodes]
    }
}
