//! Cuts the search of a frame into parts of about one cost, to be done one in each frame.

use std::num::NonZeroUsize;

use crate::geometry::Rect;
use crate::pyramid::SizeRange;

/// A tile reaches so many of its largest faces into its neighbours.
const OVERLAP: f32 = 0.5;
/// A tile of fewer of its largest faces across would be mostly overlap.
const LEAST_SIDE: f32 = 4.0;
/// One in so many frames searches the second octave of sizes.
const SECOND_OCTAVE: usize = 5;
/// By default, a frame searches an area of so many of the smallest faces, within these bounds on the
/// frames of a sweep.
const PLACES: f32 = 56.0;
const SHORT: usize = 12;
const LONG: usize = 30;

#[derive(Clone, Copy)]
pub struct Part {
    /// Inside the frame.
    pub region: Rect,
    pub sizes: SizeRange,
}

pub struct Sweep {
    /// The whole frame, for the largest faces. It is searched in the first frame of each `period`.
    large: Option<Part>,
    period: usize,
    /// The rest, each with its number among the other frames.
    tiles: Vec<(usize, Part)>,
    frames: usize,
    next: usize,
}

impl Sweep {
    /// Searches all of `whole` in so many `frames`, over and over. The largest face of an octave is
    /// `octave` times its smallest, and the second octave starts at `second` times the first.
    ///
    /// An octave costs a quarter of the one below it. So the first is cut into many tiles and the
    /// second into a few. The rest is one part, which a long sweep searches twice.
    pub fn new(whole: Part, frames: Option<NonZeroUsize>, (octave, second): (f32, f32)) -> Self {
        let Part { region, sizes: SizeRange { min, max } } = whole;
        let usual = ((region.area() / (min * min) / PLACES) as usize).clamp(SHORT, LONG);
        let frames = frames.map_or(usual, NonZeroUsize::get);
        if frames < 3 {
            return Self { large: Some(whole), period: frames, tiles: Vec::new(), frames, next: 0 };
        }
        let rest = SizeRange { min: 2.0 * second * min, max };
        let large = (rest.min <= max).then_some(Part { region, sizes: rest });
        let rounds = if frames > LONG / 2 { 2 } else { 1 };
        let (period, free) = (frames.div_ceil(rounds), frames - rounds);
        let tiled = |min: f32, most: usize| {
            let sizes = SizeRange { min, max: max.min(octave * min) };
            if min <= max { tiles(&region, sizes, most) } else { Vec::new() }
        };
        let mut parts = tiled(second * min, free.div_ceil(SECOND_OCTAVE));
        parts.extend(tiled(min, free - parts.len()));
        let number = |i: usize| (i as u128 * free as u128 / parts.len() as u128) as usize;
        let tiles = parts.iter().enumerate().map(|(i, &part)| (number(i), part)).collect();
        Self { large, period, tiles, frames, next: 0 }
    }

    /// What the next frame searches, unless it is idle.
    pub fn advance(&mut self) -> Option<Part> {
        let now = self.next;
        self.next = (now + 1) % self.frames;
        if now.is_multiple_of(self.period) {
            return self.large;
        }
        let number = now - now.div_ceil(self.period);
        self.tiles.binary_search_by_key(&number, |own| own.0).ok().map(|i| self.tiles[i].1)
    }
}

/// As many as may be, and nearly square.
fn tiles(frame: &Rect, sizes: SizeRange, most: usize) -> Vec<Part> {
    let (largest, lengths) = (2.0 * sizes.min, [frame.width(), frame.height()]);
    let overlap = 2.0 * OVERLAP * largest;
    let step = |axis: usize, count: usize| (lengths[axis] - overlap) / count as f32;
    let area =
        |&[across, down]: &[usize; 2]| (step(0, across) + overlap) * (step(1, down) + overlap);
    let [columns, rows] =
        lengths.map(|length| ((length / (LEAST_SIDE * largest)) as usize).clamp(1, most));
    let grids = (1..=rows).map(|down| [columns.min(most / down), down]);
    let [across, down] = grids.min_by(|a, b| area(a).total_cmp(&area(b))).unwrap_or([1, 1]);
    let tile = |i: usize| {
        let (width, height) = (step(0, across), step(1, down));
        let (x, y) = ((i % across) as f32 * width, (i / across) as f32 * height);
        Part { region: [x, y, x + width + overlap, y + height + overlap].into(), sizes }
    };
    (0..across * down).map(tile).collect()
}
