//! Finds the cuts between the shots of a video, and how the camera moves within them.
//!
//! As in `scdet` of `FFmpeg` and the adaptive detector of `PySceneDetect`, a cut is a difference
//! between two frames that is far above the differences before it. It is no cut if a pan or a flash
//! explains it.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::motion::{Cells, Fits};
use super::places::whole;
use crate::image::Image;
use crate::simd::Isa;

/// A frame is judged by so many cells across and down, and may have moved by so many.
const CELLS: [usize; 2] = [64, 36];
const REACH: [usize; 2] = [16, 12];
/// In mean levels: the least difference of a cut, and one that shows no movement of the camera.
const CUT: f32 = 8.0;
const STILL: f32 = 0.3;
/// A cut's difference is this many times the usual one of so many frames, or this large anyway.
const SUDDEN: f32 = 2.5;
const RECENT: usize = 5;
const LARGE: f32 = 30.0;
/// It changes this share of the picture's detail, which leaves out black bars and plain walls. Less
/// is something held before the lens.
const WIDESPREAD: f32 = 0.6;
/// Frames that correlate so well are of one shot; so are those that a shift brings this close, if it
/// removes this share of their misfit.
const SAME: f32 = 0.8;
const PANNED: f32 = 0.6;
const EXPLAINED: f32 = 0.6;
/// A frame whose levels span less than this is blank: a flash, a fade or a hand on the lens.
const BLANK: f32 = 16.0;

#[derive(Default)]
pub struct Shots {
    size: [usize; 2],
    before: Cells,
    now: Cells,
    differences: VecDeque<f32>,
    fits: OnceLock<Fits>,
    blank: bool,
    still: bool,
    /// Whether the latest frame differs as much from the one before as in a fast pan.
    pub is_busy: bool,
}

impl Shots {
    /// Takes the next frame, and tells whether it starts a shot, as the first one does.
    pub fn is_cut(&mut self, image: &Image) -> bool {
        let cells = Cells::sample(image, &whole(image), CELLS);
        let (size, after_blank) = ([image.width(), image.height()], self.blank);
        let resized = size != self.size;
        let span = |[low, high]: [f32; 2], &level: &f32| {
            let [low, high] = [low.min(level), high.max(level)];
            (high - low < BLANK).then_some([low, high])
        };
        self.blank = cells.levels.iter().try_fold([255.0, 0.0], span).is_some();
        (self.still, self.is_busy) = (true, false);
        if self.blank && !resized {
            return false;
        }
        self.before = std::mem::replace(&mut self.now, cells);
        (self.size, self.fits) = (size, OnceLock::new());
        if resized {
            return true;
        }
        let changes = self.now.levels.iter().zip(&self.before.levels).map(|(a, b)| (a - b).abs());
        let difference = changes.sum::<f32>() / self.now.levels.len() as f32;
        let sudden = after_blank || difference > (SUDDEN * self.usual()).clamp(CUT, LARGE);
        let cut = sudden && self.is_widespread() && !self.is_explained();
        (self.still, self.is_busy) = (cut || difference < STILL, difference > CUT / 2.0);
        self.differences.push_front(difference);
        self.differences.truncate(RECENT);
        cut
    }

    /// How far the whole picture has moved since the frame before, in pixels.
    pub fn pan(&self) -> [f32; 2] {
        let moved = (!self.still && self.size != [0; 2]).then(|| self.fits().best(0.0));
        moved.filter(|&(_, fit)| fit >= PANNED).map_or([0.0; 2], |(shift, _)| {
            [0, 1].map(|axis| shift[axis] * self.size[axis] as f32 / CELLS[axis] as f32)
        })
    }

    /// The median of the recent differences.
    fn usual(&self) -> f32 {
        let mut sorted = Vec::from(self.differences.clone());
        sorted.sort_by(f32::total_cmp);
        sorted
            .len()
            .checked_sub(1)
            .map_or(0.0, |last| sorted[last / 2].midpoint(sorted[last - last / 2]))
    }

    fn is_widespread(&self) -> bool {
        let (before, now, slant) = (&self.before.levels, &self.now.levels, CELLS[0] + 1);
        let (mut detailed, mut changed) = (0.0, 0.0);
        for i in (slant..now.len()).filter(|i| i % CELLS[0] > 0) {
            if [before, now].iter().any(|own| (own[i] - own[i - slant]).abs() > CUT / 2.0) {
                detailed += 1.0;
                changed += f32::from((now[i] - before[i]).abs() > CUT);
            }
        }
        changed > WIDESPREAD * detailed
    }

    fn is_explained(&self) -> bool {
        let ((_, best), unmoved) = (self.fits().best(0.0), self.fits().unmoved());
        best > SAME || (best > PANNED && best - unmoved > EXPLAINED * (1.0 - unmoved))
    }

    fn fits(&self) -> &Fits {
        let least = self.now.levels.len() / 2;
        self.fits.get_or_init(|| Fits::new(Isa::best(), &self.before, &self.now, REACH, least))
    }
}
