//! Shape-indexed pixels: grey levels at places that move with the current shape.

use super::shape::{POINTS, Shape};
use crate::error::{Result, ensure};
use crate::geometry::Affine;
use crate::image::Image;
use crate::simd::{at_least, at_most};

/// The levels in a standard deviation, and what is added to the variance of a flat region.
const DEVIATION: f32 = 40.0;
const VARIANCE_FLOOR: f32 = 16.0 * 16.0 * 16.0;

#[derive(Clone, Copy)]
struct Probe {
    between: [usize; 2],
    share: f32,
    offset: [f32; 2],
}

pub struct Probes {
    probes: Vec<Probe>,
    /// Each level is the sum of four pixels that lie this far from its place, in the frame's units.
    radius: f32,
}

impl Probes {
    /// A row names two points, a share of the way from the first to the second, and an offset.
    pub fn new(rows: &[[f32; 5]], radius: f32) -> Result<Self> {
        let sound = |row: &[f32; 5]| {
            row[..2].iter().all(|point| (0.0..POINTS as f32).contains(point))
                && row[2..].iter().all(|value| value.abs() <= 4.0)
        };
        ensure!(
            (2..=4096).contains(&rows.len())
                && rows.iter().all(sound)
                && (0.0..=1.0).contains(&radius),
            Model,
            "a stage needs 2 to 4,096 probes near the face"
        );
        let probe = |&[a, b, share, x, y]: &[f32; 5]| Probe {
            between: [a as usize, b as usize],
            share,
            offset: [x, y],
        };
        Ok(Self { probes: rows.iter().map(probe).collect(), radius })
    }

    pub fn count(&self) -> usize {
        self.probes.len()
    }

    /// The levels, at a standard brightness and contrast. Past the picture, its edge repeats.
    pub fn read(&self, image: &Image, shape: &Shape, frame: &Affine) -> Vec<u8> {
        let (turn, radius) =
            (Affine { origin: [0.0; 2], ..*frame }, (self.radius * frame.step()).max(0.5));
        let (width, height) = (image.width() as u32, image.height() as u32);
        let places = |probe: &Probe| {
            let ([a, b], offset) = (probe.between.map(|i| shape[i]), turn.apply(probe.offset));
            let [x, y] = [0, 1].map(|i| a[i] + probe.share * (b[i] - a[i]) + offset[i]);
            let sides = [x - radius, x + radius, y - radius, y + radius].map(|at| {
                // SAFETY: the value is from 0 to a billion, even if it was NaN.
                unsafe { at_most(at_least(at, 0.0), 1e9).to_int_unchecked::<i32>() as u32 }
            });
            let [left, right] = [sides[0], sides[1]].map(|x| x.min(width - 1));
            let [top, bottom] = [sides[2], sides[3]].map(|y| y.min(height - 1) * width);
            [top + left, top + right, bottom + left, bottom + right]
        };
        // Finding every place first lets their loads overlap. On a large face, most miss the cache.
        let mut pixels: Vec<[u32; 4]> = self.probes.iter().map(places).collect();
        image.look_up(pixels.as_flattened_mut());
        let level = |pixel: u32| (pixel & 255) + 2 * (pixel >> 8 & 255) + (pixel >> 16 & 255);
        let levels: Vec<i32> =
            pixels.iter().map(|four| four.map(level).iter().sum::<u32>() as i32).collect();
        let mean = levels.iter().sum::<i32>() / levels.len() as i32;
        let squares: i64 = levels.iter().map(|level| i64::from(level - mean).pow(2)).sum();
        let gain =
            1024.0 * DEVIATION / (squares as f32 / levels.len() as f32 + VARIANCE_FLOOR).sqrt();
        levels
            .iter()
            .map(|level| (128 + (((level - mean) * gain as i32) >> 10)).clamp(0, 255) as u8)
            .collect()
    }
}
