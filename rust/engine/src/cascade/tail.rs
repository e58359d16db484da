//! Deep trees on single windows.

use super::{Hit, Trees};
use crate::image::Planes;

/// The trees that all windows pass through before any goes on, so that those trees stay in cache.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
struct Node {
    offsets: [u32; 2],
    threshold: i32,
}

pub struct Tail {
    depth: usize,
    nodes: Vec<Node>,
    leaves: Vec<i8>,
    rejections: Vec<i32>,
    /// One more than the largest offset.
    reach: usize,
}

impl Tail {
    pub fn new(trees: &Trees, locate: impl Fn(u16) -> u32) -> Self {
        let node = |(pair, &threshold): (&[u16; 2], &i8)| Node {
            offsets: pair.map(&locate),
            threshold: threshold.into(),
        };
        let nodes: Vec<Node> = trees.features.iter().zip(&trees.thresholds).map(node).collect();
        let reach = nodes
            .iter()
            .flat_map(|node| node.offsets)
            .map(|offset| offset as usize + 1)
            .max()
            .unwrap_or(0);
        Self {
            depth: trees.depth,
            nodes,
            leaves: trees.leaves.clone(),
            rejections: trees.rejections.clone(),
            reach,
        }
    }

    /// Adds the tail's score to each hit, and drops those that it rejects.
    pub fn finish(&self, tile: &Planes, hits: &mut Vec<Hit>) {
        match self.depth {
            1 => self.finish_with::<1, 2>(tile, hits),
            2 => self.finish_with::<3, 4>(tile, hits),
            3 => self.finish_with::<7, 8>(tile, hits),
            4 => self.finish_with::<15, 16>(tile, hits),
            5 => self.finish_with::<31, 32>(tile, hits),
            _ => self.finish_with::<63, 64>(tile, hits),
        }
    }

    fn finish_with<const NODES: usize, const LEAVES: usize>(
        &self,
        tile: &Planes,
        hits: &mut Vec<Hit>,
    ) {
        let nodes = self.nodes.as_chunks::<NODES>().0.chunks(BATCH);
        let leaves = self.leaves.as_chunks::<LEAVES>().0.chunks(BATCH);
        for ((nodes, leaves), rejections) in nodes.zip(leaves).zip(self.rejections.chunks(BATCH)) {
            hits.retain_mut(|hit| {
                let window = &tile.from_row(hit.y)[hit.x..][..self.reach];
                let mut score = hit.score;
                for ((nodes, leaves), &rejection) in nodes.iter().zip(leaves).zip(rejections) {
                    let mut at = 1;
                    for _ in 0..LEAVES.ilog2() {
                        let node = nodes[at - 1];
                        // SAFETY: every offset is below `reach`, which is the window's length.
                        let [a, b] = node
                            .offsets
                            .map(|offset| unsafe { *window.get_unchecked(offset as usize) });
                        at = 2 * at + usize::from(i32::from(a) - i32::from(b) > node.threshold);
                    }
                    score += i32::from(leaves[at - LEAVES]);
                    if score < rejection {
                        return false;
                    }
                }
                hit.score = score;
                true
            });
        }
    }
}
