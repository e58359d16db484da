//! What a net sees: an upright square around a face, at a standard brightness and contrast.
//!
//! A pixel is a grey level and, for a net that sees colour, two tints that treat red and blue
//! alike. So channel order cannot matter.

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::image::{Image, Mipmap, Patch, Warper};
use crate::simd::{Isa, at_least, at_most, dispatch};

/// The level that a crop's mean grey, or no tint, becomes; and the levels in a standard deviation.
pub const MEAN: u8 = 64;
pub const DEVIATION: f32 = 20.0;

/// Added to the variance and to the mean, so that flat and dark regions stay flat.
const VARIANCE_FLOOR: f32 = 30.0;
const MEAN_FLOOR: f32 = 24.0;

pub const MAX_SIDE: usize = 96;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CropSpec {
    /// The width and height in pixels.
    pub side: usize,
    /// Whether a pixel has three values, or one.
    pub color: bool,
    /// As a [`Patch`]'s.
    pub bulge: f32,
}

impl CropSpec {
    pub fn check(&self) -> Result<()> {
        ensure!(
            (4..=MAX_SIDE).contains(&self.side)
                && self.side.is_multiple_of(2)
                && (0.0..=2.0).contains(&self.bulge),
            Model,
            "a crop's side must be even, from 4 to {MAX_SIDE}, and its bulge from 0 to 2"
        );
        Ok(())
    }

    pub fn depth(&self) -> usize {
        if self.color { 3 } else { 1 }
    }
}

/// What tints are multiplied by where the mean grey is `mean`.
#[inline(always)]
pub fn tint_gain(mean: f32) -> f32 {
    72.0 / (mean + MEAN_FLOOR)
}

/// The two tints of a colour in the low three bytes, at a `gain` in 1024ths.
#[inline(always)]
pub fn tints(color: u32, gain: i32) -> [u32; 2] {
    let [r, g, b] = [0, 8, 16].map(|shift| (color >> shift & 255) as i32);
    let level =
        |tint: i32| ((tint * gain + (i32::from(MEAN) << 10) + 512) >> 10).clamp(0, 127) as u32;
    [level((r - b).abs()), level(2 * g - r - b)]
}

pub struct Crop {
    /// An even number.
    pub side: usize,
    pub gray: Vec<u8>,
    /// Colour changes slowly, so one pixel of the picture does for 2 x 2 of the crop. Each is in
    /// the low three bytes. Empty for a net that sees no colour.
    pub colors: Vec<u32>,
    bulge: f32,
    warper: Box<Warper>,
}

impl Crop {
    pub fn new(&CropSpec { side, color, bulge }: &CropSpec) -> Self {
        let colors = vec![0; if color { side * side / 4 } else { 0 }];
        Self { side, gray: vec![0; side * side], colors, bulge, warper: Warper::new() }
    }

    /// `gray` is the grey copy of `image`.
    pub fn read(&mut self, isa: Isa, (image, gray): (&Image, &Mipmap), patch: Patch) {
        let patch = Patch { bulge: self.bulge, ..patch };
        self.warper.read(isa, (gray, 0), &patch, self.side, &mut self.gray);
        dispatch!(isa, _simd => sample_colors(image, patch, self.side / 2, &mut self.colors));
    }

    /// Writes the net's input, in 7 bits, standardised by the middle, where the face is. This
    /// uses up what was read.
    pub fn standardize(&mut self, isa: Isa, input: &mut [u8]) {
        dispatch!(isa, _simd => {
            let (mean, variance) = self.moments();
            let gain = DEVIATION / (variance + VARIANCE_FLOOR).sqrt();
            let [gain, offset, tint] = [gain, f32::from(MEAN) + 0.5 - mean * gain, tint_gain(mean)].map(|v| (v * 1024.0) as i32);
            for value in &mut self.gray {
                *value = ((i32::from(*value) * gain + offset) >> 10).clamp(0, 127) as u8;
            }
            for color in &mut self.colors {
                let [first, second] = tints(*color, tint);
                *color = first << 8 | second << 16;
            }
        });
        if self.colors.is_empty() {
            return input.copy_from_slice(&self.gray);
        }
        let rows = input.chunks_exact_mut(3 * self.side).zip(self.gray.chunks_exact(self.side));
        for (y, (input, gray)) in rows.enumerate() {
            let tints = &self.colors[y / 2 * (self.side / 2)..];
            for ((input, &[left, right]), &tints) in
                input.as_chunks_mut::<6>().0.iter_mut().zip(gray.as_chunks().0).zip(tints)
            {
                input[..4].copy_from_slice(
                    &(u32::from(left) | tints | u32::from(right) << 24).to_le_bytes(),
                );
                input[4..].copy_from_slice(&((tints >> 8) as u16).to_le_bytes());
            }
        }
    }

    /// The mean and the variance of the middle.
    #[inline(always)]
    fn moments(&self) -> (f32, f32) {
        let middle = self.side / 4..self.side - self.side / 4;
        let (mut sum, mut squares) = (0_u32, 0_u32);
        for y in middle.clone() {
            for &value in &self.gray[y * self.side..][middle.clone()] {
                (sum, squares) = (sum + u32::from(value), squares + u32::from(value).pow(2));
            }
        }
        let count = middle.len().pow(2) as f32;
        let mean = sum as f32 / count;
        (mean, squares as f32 / count - mean * mean)
    }
}

/// The nearest pixel to the middle of each 2 x 2, in rows of `side`.
#[inline(always)]
fn sample_colors(image: &Image, patch: Patch, side: usize, out: &mut [u32]) {
    let Patch { map, bounds, .. } = patch;
    let limits = |low: f32, high: f32, length: usize| {
        let last = high.min(length as f32 - 1.0).max(0.0);
        [low.max(0.0).min(last), last]
    };
    let limits =
        [limits(bounds.x0, bounds.x1, image.width()), limits(bounds.y0, bounds.y1, image.height())];
    let (width, inverse) = (image.width() as u32, (1_i32 << 20) / side as i32 + 1);
    for (i, number) in (0_i32..).zip(out.iter_mut()) {
        // This is `i / side`, in a form that vectorises.
        let y = (i * inverse) >> 20;
        let x = i - y * side as i32;
        let (x, y) = ((2 * x + 1) as f32, (2 * y + 1) as f32);
        let (x, y) = (x + patch.outward(x, 2 * side), y + patch.outward(y, 2 * side));
        let place = |axis: usize| {
            let [low, high] = limits[axis];
            let at = map.origin[axis] + x * map.across[axis] + y * map.down[axis];
            // SAFETY: the value is from `low` to `high`, which lie within a side's length.
            unsafe { at_most(at_least(at, low), high).to_int_unchecked::<i32>() as u32 }
        };
        *number = place(1) * width + place(0);
    }
    image.look_up(out);
}
