//! What is believed of a face between its sightings.

use super::motion::{Cells, Fits};
use super::places::{Shift, inside, moved, moved_face, shift_between};
use crate::detector::Face;
use crate::geometry::Rect;
use crate::image::Image;
use crate::simd::Isa;

/// Under this confidence a face is a doubt.
pub const LIKELY: f32 = 0.5;
/// A box follows a jump of this share of its height at once, and smaller ones at least this much.
const JUMP: f32 = 0.05;
const LEAST_GAIN: f32 = 0.1;
/// A move of over this many heights a frame is fast.
const FAST: f32 = 0.12;
/// A face that is not found keeps this share of its speed in each frame.
const INERTIA: f32 = 0.8;
/// A face's look is kept in so many cells across, and is sought up to so many away.
const CELLS: usize = 14;
const REACH: usize = 3;
/// It is unchanged at this correlation.
const UNCHANGED: f32 = 0.9;

#[derive(Clone)]
pub struct Sighting {
    pub face: Face,
    /// Whether it is an earlier one, moved with its pixels.
    pub held: bool,
}

impl From<Face> for Sighting {
    fn from(face: Face) -> Self {
        Self { face, held: false }
    }
}

pub struct Followed {
    pub id: i64,
    /// The latest sighting.
    pub seen: Face,
    /// Where it should be.
    pub rect: Rect,
    /// Its latest box that was no doubt, if it has had one.
    pub clear: Option<Rect>,
    /// The frames since it was seen.
    pub missed: usize,
    velocity: Shift,
    /// Its box and its look when the detector last saw it.
    look: (Rect, Cells),
}

impl Followed {
    pub fn new(id: i64, seen: Face, image: &Image) -> Self {
        let (rect, clear) = (seen.rect, (seen.score >= LIKELY).then_some(seen.rect));
        Self { id, seen, rect, clear, missed: 0, velocity: [0.0; 2], look: look(image, rect, 0) }
    }

    pub fn was_clear(&self) -> bool {
        self.seen.score >= LIKELY
    }

    /// The longer side of its box, but not that of a doubt, which may have any size.
    pub fn size(&self) -> f32 {
        self.clear.unwrap_or(self.rect).longer_side()
    }

    pub fn advance(&mut self) {
        self.rect = moved(&self.rect, self.velocity);
        if self.missed > 0 {
            self.velocity = self.velocity.map(|speed| INERTIA * speed);
        }
        self.missed += 1;
    }

    /// The face as it was seen, where its pixels have moved, if they are otherwise unchanged.
    pub fn held(&self, image: &Image, isa: Isa) -> Option<Sighting> {
        if self.missed > 1 || !self.was_clear() {
            return None;
        }
        let (start, before) = &self.look;
        let guess = shift_between(start, &moved(&self.seen.rect, self.velocity)).map(f32::round);
        let (there, after) = look(image, moved(start, guess), REACH);
        let (shift, fit) = Fits::new(isa, before, &after, [REACH; 2], 0).best(0.0);
        let reached = shift.iter().all(|own| own.abs() < REACH as f32);
        let end = moved(&there, shift.map(|cells| cells * start.longer_side() / CELLS as f32));
        let face = || moved_face(self.seen.clone(), shift_between(&self.seen.rect, &end));
        (reached && fit > UNCHANGED).then(|| Sighting { face: face(), held: true })
    }

    /// Takes the camera's movement for its own if that is too fast to be mistaken, and tells whether
    /// this has moved it.
    pub fn pan(&mut self, shift: Shift) -> bool {
        let least = FAST * self.rect.height();
        let is_fast = |own: Shift| own.iter().any(|speed| speed.abs() > least);
        let rest = [shift[0] - self.velocity[0], shift[1] - self.velocity[1]];
        if is_fast(shift) {
            (self.rect, self.velocity) = (moved(&self.rect, rest), shift);
        }
        is_fast(shift) && is_fast(rest)
    }

    pub fn jump(&mut self, rect: Rect) {
        self.velocity = shift_between(&self.seen.rect, &rect).map(|own| own / self.missed as f32);
        self.rect = rect;
    }

    pub fn correct(&mut self, Sighting { face, held }: Sighting, image: &Image) {
        let [old, new] = [self.rect, face.rect].map(<[f32; 4]>::from);
        let errors: [f32; 4] = std::array::from_fn(|i| new[i] - old[i]);
        let error = errors.iter().map(|own| own.abs()).sum::<f32>() / 4.0;
        let is_slow = self.velocity[0].hypot(self.velocity[1]) < FAST * self.rect.height();
        // A doubt may be whatever covers the face, so it moves a sure track less, and its speed
        // still less. In a fast move, it is more likely the face, blurred.
        let is_suspect = face.score < LIKELY && self.clear.is_some() && is_slow;
        let trust = if is_suspect { face.score } else { 1.0 };
        let gain = trust * (error / (JUMP * self.rect.height())).powi(2).clamp(LEAST_GAIN, 1.0);
        let pull = trust * trust * gain / (4 * self.missed) as f32;
        self.rect = std::array::from_fn(|i| old[i] + gain * errors[i]).into();
        self.velocity = [0, 1].map(|i| self.velocity[i] + pull * (errors[i] + errors[i + 2]));
        if face.score >= LIKELY {
            self.clear = Some(face.rect);
        }
        if !held {
            self.look = look(image, face.rect, 0);
        }
        (self.seen, self.missed) = (face, 0);
    }

    /// The face where it should be, unless that is outside the frame. If it was not seen there, its
    /// confidence is 0.
    pub fn face(&self, image: &Image) -> Option<Face> {
        let rect = inside(&self.rect, image)?;
        let score = if self.missed > 0 { 0.0 } else { self.seen.score };
        let face = moved_face(self.seen.clone(), shift_between(&self.seen.rect, &self.rect));
        Some(Face { rect, score, ..face })
    }
}

/// A box, and the cells of the square around it with so many `more` on each side.
fn look(image: &Image, rect: Rect, more: usize) -> (Rect, Cells) {
    let ((x, y), count) = (rect.center(), CELLS + 2 * more);
    let side = rect.longer_side() * count as f32 / CELLS as f32;
    (rect, Cells::sample(image, &Rect::centered(x, y, side, side), [count; 2]))
}
