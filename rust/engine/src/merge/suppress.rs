//! Thins out a funnel's guesses between two looks, and after the last.

use serde::Deserialize;

use super::{Neighbors, greedy};
use crate::error::{Result, ensure};
use crate::geometry::Rect;
use crate::refine::guess::Guess;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suppression {
    /// A guess goes if its intersection over union with a better one is above this,
    overlap: f32,
    /// or its intersection over the smaller of the two is above this.
    inside: f32,
    /// A guess that stays moves toward those that it removes by overlap. Each counts for
    /// `exp(score / softness)`; 0 leaves it where it is.
    softness: f32,
}

impl Suppression {
    pub fn check(&self) -> Result<()> {
        let shares = [self.overlap, self.inside].iter().all(|share| (0.0..=1.0).contains(share));
        ensure!(
            shares && (0.0..1e6).contains(&self.softness),
            Model,
            "a suppression is out of range"
        );
        Ok(())
    }

    /// The guesses that stay, the best first.
    pub fn apply(&self, guesses: &[Guess]) -> Vec<Guess> {
        let rects: Vec<Rect> = guesses.iter().map(Guess::rect).collect();
        let scores: Vec<f32> = guesses.iter().map(|guess| guess.score).collect();
        let mut kept = Vec::new();
        let least = if self.inside < 1.0 { 0.0 } else { self.overlap };
        greedy(&rects, &Neighbors::new(&rects), &scores, least, |best, near| {
            let (mut mean, mut total) = (guesses[best], 1.0);
            near.retain(|&i| {
                let overlap = rects[best].iou(&rects[i]);
                let alike =
                    overlap > self.overlap.max(0.5) && (guesses[i].roll - mean.roll).abs() < 0.4;
                if alike && i != best && self.softness > 0.0 {
                    let weight = ((guesses[i].score - mean.score) / self.softness).exp();
                    total += weight;
                    mean = mean.toward(&guesses[i], weight / total);
                }
                overlap > self.overlap || rects[best].iom(&rects[i]).min(1.0) > self.inside
            });
            kept.push(mean);
        });
        kept
    }
}
