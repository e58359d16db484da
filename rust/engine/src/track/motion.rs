//! Measures how a picture, or a part of it, has moved between two frames.
//!
//! The measure is normalised cross-correlation over the cells that both have (Padfield, 2012), which
//! a change of brightness or contrast leaves as it is.

use crate::geometry::Rect;
use crate::image::Image;
use crate::simd::{Isa, dispatch};

/// A variance under this is that of a blank, whose correlation with anything means nothing.
const BLANK: f32 = 2.0;

/// A coarse grey copy of a picture, row after row.
#[derive(Clone, Default)]
pub struct Cells {
    pub columns: usize,
    /// From 0 to 255, or NaN where nothing is known.
    pub levels: Vec<f32>,
}

impl Cells {
    /// The mean of four pixels in each cell of a region. The picture's edges repeat. Green stands
    /// for brightness, in RGB and in BGR.
    pub fn sample(image: &Image, region: &Rect, [columns, rows]: [usize; 2]) -> Self {
        let places = |start: f32, length: f32, count: usize, most: usize| -> Vec<[usize; 2]> {
            let at = |cell: f32| ((start + cell * length / count as f32) as usize).min(most - 1);
            (0..count).map(|i| [0.25, 0.75].map(|share| at(i as f32 + share))).collect()
        };
        let across = places(region.x0, region.width(), columns, image.width());
        let green = |x: usize, y: usize| u16::from(image.pixel(x, y)[1]);
        let mut levels = Vec::with_capacity(columns * rows);
        for [top, bottom] in places(region.y0, region.height(), rows, image.height()) {
            levels.extend(across.iter().map(|&[left, right]| {
                let sum = |y| green(left, y) + green(right, y);
                f32::from(sum(top) + sum(bottom)) / 4.0
            }));
        }
        Self { columns, levels }
    }

    /// Across and down.
    pub fn size(&self) -> [usize; 2] {
        [self.columns, self.levels.len() / self.columns]
    }

    /// The zeroth, first and second powers of the levels around mid-grey, with the first cell at
    /// `start` in rows of `stride`. They are 0 wherever nothing is known.
    fn powers(&self, start: usize, stride: usize, length: usize) -> [Vec<i16>; 3] {
        let [mut ones, mut levels, mut squares] = [(); 3].map(|()| vec![0; length]);
        for (y, row) in self.levels.chunks_exact(self.columns).enumerate() {
            for (at, level) in (start + y * stride..).zip(row).filter(|(_, own)| !own.is_nan()) {
                let level = i16::from((level + 0.5) as u8) - 128;
                (ones[at], levels[at], squares[at]) = (1, level, level * level);
            }
        }
        [ones, levels, squares]
    }
}

/// How well one picture fits another at each shift.
pub struct Fits {
    reach: [usize; 2],
    scores: Vec<f32>,
}

impl Fits {
    /// `before` starts in the middle of `after`, and moves by up to `reach` cells across and down.
    /// `after` is larger by at most twice that. Where they share no more than `least` cells, the fit
    /// is 0.
    pub fn new(isa: Isa, before: &Cells, after: &Cells, reach: [usize; 2], least: usize) -> Self {
        let (small, large) = (before.size(), after.size());
        let [stride, rows] = [0, 1].map(|axis| small[axis] + 2 * reach[axis]);
        let start = (rows - large[1]) / 2 * stride + (stride - large[0]) / 2;
        let length = (stride * small[1]).next_multiple_of(64);
        let own = before.powers(0, stride, length);
        let other = after.powers(start, stride, length + stride * (2 * reach[1] + 1));
        let mut scores = Vec::new();
        dispatch!(isa, _simd => for y in 0..=2 * reach[1] {
            for x in 0..=2 * reach[0] {
                let mut sums = [0.0; 6];
                for (sum, (i, j)) in sums.iter_mut().zip([(0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)]) {
                    *sum = dot(&own[i], &other[j][y * stride + x..]) as f32;
                }
                let [count, a, b, aa, bb, ab] = sums;
                let spread = |sum: f32, squares: f32| (squares - sum * sum / count).max(0.0) + BLANK * count;
                let fit = (ab - a * b / count) / (spread(a, aa) * spread(b, bb)).sqrt();
                scores.push(if count > least as f32 { fit } else { 0.0 });
            }
        });
        Self { reach, scores }
    }

    pub fn unmoved(&self) -> f32 {
        self.scores[self.scores.len() / 2]
    }

    /// The best shift, to a fraction of a cell, and its fit. A shift as far as the reach loses
    /// `detour` of its fit, and a shorter one by the square of its share.
    pub fn best(&self, detour: f32) -> ([f32; 2], f32) {
        let (reach, columns) = (self.reach, 2 * self.reach[0] + 1);
        let shift = |i: usize| {
            [(i % columns) as f32 - reach[0] as f32, (i / columns) as f32 - reach[1] as f32]
        };
        let score = |i: usize| {
            let [x, y] = [0, 1].map(|axis| shift(i)[axis] / reach[axis] as f32);
            self.scores[i] - detour * (x * x + y * y)
        };
        let scores: Vec<f32> = (0..self.scores.len()).map(score).collect();
        let better = |best: usize, i: usize| if scores[i] > scores[best] { i } else { best };
        let best = (0..scores.len()).fold(scores.len() / 2, better);
        let exact = |axis: usize, step: usize| {
            let whole = shift(best)[axis];
            if whole.abs() >= reach[axis] as f32 {
                return whole;
            }
            let [low, top, high] = [best - step, best, best + step].map(|i| scores[i]);
            whole + (high - low) / (2.0 * (2.0 * top - low - high)).max(1e-9)
        };
        ([exact(0, 1), exact(1, columns)], scores[best])
    }
}

#[inline(always)]
fn dot(a: &[i16], b: &[i16]) -> i32 {
    let mut sum = 0;
    for (&a, &b) in a.iter().zip(b) {
        sum += i32::from(a) * i32::from(b);
    }
    sum
}
