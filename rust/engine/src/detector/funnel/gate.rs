//! A linear score for each place of a map.

use crate::error::{Result, ensure};
use crate::model::ModelFile;

/// The score is `(weights . values) * unit + bias`.
pub struct Gate {
    weights: Vec<i16>,
    unit: f32,
    bias: f32,
}

impl Gate {
    /// For maps of `depth` channels, a multiple of 16.
    pub fn load(file: &ModelFile, name: &str, depth: usize) -> Result<Self> {
        let values = file.values::<f32>(name, depth + 1)?;
        ensure!(values.iter().all(|own| own.abs() < 1e6), Model, "{name} is out of range");
        let (weights, bias) = (&values[..depth], values[depth]);
        let unit = weights.iter().fold(1e-9, |most, weight| weight.abs().max(most)) / 4096.0;
        Ok(Self {
            weights: weights.iter().map(|own| (own / unit).round() as i16).collect(),
            unit,
            bias,
        })
    }

    /// For each place in some part of a row, whether it scores more than `least`.
    #[inline(always)]
    pub fn passes(&self, row: &[u8], least: f32) -> impl Iterator<Item = bool> {
        let (least, weights) =
            (((least - self.bias) / self.unit) as i32, self.weights.as_chunks::<16>().0);
        row.chunks_exact(self.weights.len()).map(move |values| {
            let mut sum = 0;
            for (values, weights) in values.as_chunks::<16>().0.iter().zip(weights) {
                sum += (0..16).map(|i| i32::from(values[i]) * i32::from(weights[i])).sum::<i32>();
            }
            sum > least
        })
    }
}
