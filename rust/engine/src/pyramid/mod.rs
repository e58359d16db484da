//! A picture at every size that faces are looked for in, as channels or as HOG. Levels are never
//! stored whole: they are rendered a tile at a time, which keeps memory small and spreads over threads.

mod channels;
mod hog;
mod spec;

pub use channels::{ChannelPyramid, Computed, TILE_STRIDE};
pub use hog::{Features, Geometry, HogPyramid};
pub use spec::{FeatureSpec, PyramidSpec, WindowSpec};

use std::ops::Range;

use crate::error::{Result, ensure};
use crate::image::{Image, MAX_PIXELS, MAX_SIDE};

/// The heights, in pixels, of the faces to look for.
#[derive(Clone, Copy, Debug)]
pub struct SizeRange {
    pub min: f32,
    pub max: f32,
}

impl SizeRange {
    pub fn at_least(min: f32) -> Self {
        Self { min, max: f32::INFINITY }
    }

    /// The scale at which the smallest face is `face_height` pixels high, if the picture may be
    /// made so large.
    pub fn enlargement(self, face_height: f32, image: &Image) -> Result<f64> {
        ensure!(self.min >= 1.0, Input, "min_size must be at least 1, not {}", self.min);
        let (width, height) = (image.width() as f64, image.height() as f64);
        let scale = f64::from(face_height) / f64::from(self.min);
        ensure!(
            width * height * scale * scale <= MAX_PIXELS as f64
                && width.max(height) * scale <= 2.0 * MAX_SIDE as f64,
            Input,
            "min_size={} would enlarge this {width} x {height} picture past 250 megapixels, or a side of 2,000,000",
            self.min
        );
        Ok(scale)
    }
}

/// One window of a pyramid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub level: usize,
    pub y: usize,
    pub x: usize,
}

/// A block of windows on one level.
#[derive(Clone, Debug)]
pub struct Tile {
    pub level: usize,
    pub columns: Range<usize>,
    pub rows: Range<usize>,
}

impl From<Place> for Tile {
    fn from(Place { level, x, y }: Place) -> Self {
        Self { level, columns: x..x + 1, rows: y..y + 1 }
    }
}
