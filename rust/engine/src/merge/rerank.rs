//! Score re-ranking (Yang et al., section 4.2): makes the views' scores comparable.

use serde::Deserialize;

use super::Candidate;
use super::neighbors::Neighbors;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reranking {
    /// The cascade's sum.
    None,
    /// The sum, with its view's range mapped to 0 to 1.
    Normalization,
    /// The share of trees in favour.
    NewScore,
    /// The normalised score times the rank of the number of overlapping detections.
    OverlapRerank,
    /// The sum of the normalised scores of all overlapping detections.
    SumOfOverlap,
}

impl Reranking {
    /// Each candidate's new score. Two overlap if their intersection over union is above `overlap`.
    pub(super) fn scores(
        self,
        candidates: &[Candidate],
        neighbors: &Neighbors,
        overlap: f32,
    ) -> Vec<f32> {
        let total_around = |own: &Candidate, value: fn(&Candidate) -> f32| {
            let mut total = 0.0;
            neighbors.around(&own.rect, overlap, |i| {
                total += if own.rect.iou(&candidates[i].rect) > overlap {
                    value(&candidates[i])
                } else {
                    0.0
                };
            });
            total
        };
        let all = candidates.iter();
        match self {
            Self::None | Self::NewScore => all.map(|c| c.score).collect(),
            Self::Normalization => all.map(|c| c.normalized).collect(),
            Self::SumOfOverlap => all.map(|c| total_around(c, |other| other.normalized)).collect(),
            Self::OverlapRerank => {
                let counts: Vec<f32> = all.clone().map(|c| total_around(c, |_| 1.0)).collect();
                let mut sorted = counts.clone();
                sorted.sort_unstable_by(f32::total_cmp);
                let rank = |count| {
                    sorted.partition_point(|&other| other <= count) as f32 / sorted.len() as f32
                };
                all.zip(counts).map(|(c, count)| c.normalized * rank(count)).collect()
            }
        }
    }
}
