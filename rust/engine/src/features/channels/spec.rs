//! Which channels a model uses (Yang et al., section 3.3).

use serde::Deserialize;

use super::gradient::BINS;
use super::smooth::MAX_RADIUS;
use crate::error::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColorSpace {
    None,
    Gray,
    Rgb,
    Hsv,
    Luv,
}

impl ColorSpace {
    pub fn planes(self) -> usize {
        match self {
            Self::None => 0,
            Self::Gray => 1,
            Self::Rgb | Self::Hsv | Self::Luv => 3,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pooling {
    Average,
    Max,
    /// The expected value of a pixel drawn in proportion to its value (Zeiler and Fergus).
    Stochastic,
}

/// One set of channels. A second set that differs in one field is one of the paper's three
/// multi-scale forms.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    /// The perceptive scale: a cell's side in pixels.
    pub subsampling: usize,
    /// The local scale: the binomial radius before the channels are computed, in pixels.
    pub pre_smoothing: usize,
    /// The integration scale: the binomial radius after pooling, in cells.
    pub post_smoothing: usize,
}

/// Each scale gives the colour channels, then the magnitude, then the histograms.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChannelSpec {
    pub color: ColorSpace,
    /// The space in which gradients are taken; each pixel uses its strongest plane.
    pub gradient: ColorSpace,
    pub magnitude: bool,
    pub histograms: bool,
    /// The binomial radius, in cells, of the local mean magnitude that gradients are divided by.
    pub normalization: usize,
    pub pooling: Pooling,
    pub scales: Vec<Scale>,
}

impl ChannelSpec {
    pub fn check(&self) -> Result<()> {
        ensure!((1..=4).contains(&self.scales.len()), Model, "channels need 1 to 4 scales");
        ensure!(self.per_scale() > 0, Model, "no channel is switched on");
        ensure!(
            (self.gradient != ColorSpace::None) == (self.magnitude || self.histograms),
            Model,
            "gradient must be \"none\" exactly when magnitude and histograms are both off"
        );
        for scale in &self.scales {
            ensure!(
                [1, 2, 4, 8, 16].contains(&scale.subsampling) && scale.subsampling >= self.cell(),
                Model,
                "subsampling must be 1, 2, 4, 8 or 16, and smallest in the first scale"
            );
            let radius = scale.pre_smoothing.max(scale.post_smoothing).max(self.normalization);
            ensure!(radius <= MAX_RADIUS, Model, "a smoothing radius is over {MAX_RADIUS}");
        }
        Ok(())
    }

    /// The side, in pixels, of the cells that windows are made of and move by.
    pub fn cell(&self) -> usize {
        self.scales[0].subsampling
    }

    pub fn largest_cell(&self) -> usize {
        self.scales.iter().map(|scale| scale.subsampling).max().unwrap_or(1)
    }

    pub fn needs_color(&self) -> bool {
        self.color.planes().max(self.gradient.planes()) > 1
    }

    pub fn per_scale(&self) -> usize {
        self.color.planes() + usize::from(self.magnitude) + BINS * usize::from(self.histograms)
    }

    pub fn count(&self) -> usize {
        self.per_scale() * self.scales.len()
    }

    /// The channel that `channel` becomes when the picture is mirrored.
    pub fn mirror(&self, channel: usize) -> usize {
        let first_bin = self.color.planes() + usize::from(self.magnitude);
        match (channel % self.per_scale()).checked_sub(first_bin) {
            Some(bin) => channel - bin + (BINS - bin) % BINS,
            None => channel,
        }
    }
}
