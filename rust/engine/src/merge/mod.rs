//! From many overlapping windows to one detection a face (Yang et al., section 4.2).

mod company;
mod greedy;
mod neighbors;
mod rerank;
mod suppress;

pub use company::company;
pub use greedy::distinct;
pub use rerank::Reranking;
pub use suppress::Suppression;

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::geometry::Rect;
use greedy::greedy;
use neighbors::Neighbors;

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub rect: Rect,
    /// The cascade's sum; under [`Reranking::NewScore`], the share of trees in favour.
    pub score: f32,
    /// The sum with its view's range mapped to 0 to 1. Never negative.
    pub normalized: f32,
    pub view: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Merged {
    pub rect: Rect,
    pub score: f32,
    /// The index of the strongest candidate that agrees with the box.
    pub strongest: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Greedy* suppression: the best box stays as it is.
    GreedyNms,
    /// The best box is averaged with those that overlap it, weighted by normalised score.
    Combination,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MergeSpec {
    pub reranking: Reranking,
    pub method: Method,
    /// The intersection over union above which two candidates count as the same face.
    pub overlap: f32,
    /// The intersection over the smaller box above which the worse candidate is suppressed.
    pub suppression: f32,
}

impl MergeSpec {
    pub fn check(&self) -> Result<()> {
        let shares =
            [self.overlap, self.suppression].iter().all(|share| (0.0..1.0).contains(share));
        ensure!(shares, Model, "overlap and suppression must be at least 0 and below 1");
        Ok(())
    }

    /// One detection for each cluster of candidates, the best first.
    pub fn merge(&self, candidates: &[Candidate]) -> Vec<Merged> {
        let rects: Vec<Rect> = candidates.iter().map(|c| c.rect).collect();
        let neighbors = Neighbors::new(&rects);
        let scores = self.reranking.scores(candidates, &neighbors, self.overlap);
        let mut merged = Vec::new();
        greedy(&rects, &neighbors, &scores, 0.0, |best, near| {
            let leader = &candidates[best];
            let (mut strongest, mut corners, mut total) = (best, [0.0; 4], 0.0);
            near.retain(|&i| {
                let other = &candidates[i];
                if leader.rect.iou(&other.rect) > self.overlap {
                    let weight = f64::from(other.normalized) + 1e-6;
                    for (sum, corner) in corners.iter_mut().zip(<[f32; 4]>::from(other.rect)) {
                        *sum += weight * f64::from(corner);
                    }
                    total += weight;
                    if other.normalized > candidates[strongest].normalized {
                        strongest = i;
                    }
                }
                leader.rect.iom(&other.rect) > self.suppression
            });
            let rect = match self.method {
                Method::GreedyNms => leader.rect,
                Method::Combination => corners.map(|sum| (sum / total) as f32).into(),
            };
            merged.push(Merged { rect, score: scores[best], strongest });
        });
        merged
    }
}
