//! Everything that decides a window's features: channels, pyramid and the window's shape.

use serde::Deserialize;

use super::channels::{MAX_WINDOW_CELLS, TILE_STRIDE};
use crate::error::{Result, ensure};
use crate::features::channels::ChannelSpec;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PyramidSpec {
    pub levels_per_octave: usize,
    /// The levels that are resampled for each that is computed. 0 gives the exact pyramid.
    pub approximated: usize,
    /// The power law's exponent for each channel.
    pub lambdas: Vec<f32>,
}

impl PyramidSpec {
    /// The size of a level that lies `steps` levels further down, as a share of this one's.
    pub fn shrinkage(&self, steps: f64) -> f64 {
        (-steps / self.levels_per_octave as f64).exp2()
    }

    /// The computed level nearest to `level`; the finer one if two are as near.
    pub fn computed_level(&self, level: usize) -> usize {
        let period = self.approximated + 1;
        (level + self.approximated / 2) / period * period
    }
}

/// Sizes in pixels. The face is centred in the window.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WindowSpec {
    pub width: usize,
    pub height: usize,
    pub face_height: f32,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FeatureSpec {
    pub channels: ChannelSpec,
    pub pyramid: PyramidSpec,
    pub window: WindowSpec,
}

impl FeatureSpec {
    pub fn check(&self) -> Result<()> {
        self.channels.check()?;
        let (cell, window, pyramid) = (self.channels.cell(), self.window, &self.pyramid);
        let fits = |side: usize| {
            side.is_multiple_of(cell) && (4..=MAX_WINDOW_CELLS).contains(&(side / cell))
        };
        ensure!(
            fits(window.width) && fits(window.height),
            Model,
            "the window's sides must be 4 to {MAX_WINDOW_CELLS} whole cells of {cell} px"
        );
        ensure!(
            (8.0_f32.max(window.height as f32 / 4.0)..=window.height as f32 * 2.0)
                .contains(&window.face_height),
            Model,
            "face_height must be at least 8 px, and from a quarter to twice the window's height"
        );
        ensure!(u16::try_from(self.count()).is_ok(), Model, "a window has over 65,535 features");
        ensure!(
            (1..=32).contains(&pyramid.levels_per_octave)
                && pyramid.approximated < pyramid.levels_per_octave,
            Model,
            "levels_per_octave must be 1 to 32, and more than approximated"
        );
        ensure!(
            pyramid.lambdas.len() == self.channels.count()
                && pyramid.lambdas.iter().all(|l| l.abs() <= 1.5),
            Model,
            "each channel needs a lambda between -1.5 and 1.5"
        );
        Ok(())
    }

    /// The window's width and height in cells.
    pub fn cells(&self) -> (usize, usize) {
        (self.window.width / self.channels.cell(), self.window.height / self.channels.cell())
    }

    /// The number of features. They are numbered by row, then channel, then column.
    pub fn count(&self) -> usize {
        self.cells().0 * self.cells().1 * self.channels.count()
    }

    /// Where a feature lies in a tile, counted from its window's corner.
    pub fn offset(&self, feature: usize) -> usize {
        let (row, channels) = (feature / self.cells().0, self.channels.count());
        (row / channels * (channels + 1) + row % channels) * TILE_STRIDE + feature % self.cells().0
    }

    /// The same for a cell of the plane of zeros that follows a tile's channels.
    pub fn zero_offset(&self) -> usize {
        self.channels.count() * TILE_STRIDE
    }

    /// The feature that holds the same value when the picture is mirrored.
    pub fn mirror(&self, feature: usize) -> usize {
        let (width, channels) = (self.cells().0, self.channels.count());
        let (x, channel, y) =
            (feature % width, feature / width % channels, feature / width / channels);
        (y * channels + self.channels.mirror(channel)) * width + width - 1 - x
    }

    /// The cells by which a window may overhang the picture, across and down: its margin around
    /// the face, and a fifth of the face.
    pub fn padding(&self) -> (usize, usize) {
        let WindowSpec { width, height, face_height } = self.window;
        let cells = |side: usize, inside: f32| {
            ((side as f32 - inside * face_height) / 2.0 / self.channels.cell() as f32).ceil()
                as usize
        };
        (cells(width, 0.45), cells(height, 0.6))
    }
}
