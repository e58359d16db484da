//! From a model's own score to the chance of a face.

use serde::Deserialize;

use crate::error::{Result, ensure};

/// `confidence = sigmoid(slope * asinh(score / knee) + intercept)`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    knee: f64,
    slope: f64,
    intercept: f64,
}

impl Calibration {
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.knee >= 1e-9 && self.slope > 0.0,
            Model,
            "calibration must rise with the score"
        );
        Ok(())
    }

    pub fn confidence(&self, score: f32) -> f32 {
        let logit = self.slope * (f64::from(score) / self.knee).asinh() + self.intercept;
        (1.0 / (1.0 + (-logit).exp())) as f32
    }
}
