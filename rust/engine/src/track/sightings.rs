//! The faces that are seen in one frame, and the tracks that they belong to.

use super::followed::{Followed, LIKELY, Sighting};
use super::places::{ONE_FACE, pairs};
use crate::geometry::Rect;
use crate::merge::distinct;

/// A known face needs this overlap with where it should be.
pub const SAME_FACE: f32 = 0.15;

pub struct Sightings {
    pub all: Vec<Sighting>,
    /// For each track, the index of its face.
    pub paired: Vec<Option<usize>>,
    of_larger: f32,
}

impl Sightings {
    /// Two boxes are two faces unless they share `of_larger` of the larger.
    pub fn new(tracks: &[Followed], of_larger: f32) -> Self {
        Self { all: Vec::new(), paired: vec![None; tracks.len()], of_larger }
    }

    /// Where two looks have seen one face, the more confident stays.
    pub fn add(&mut self, more: Vec<impl Into<Sighting>>, tracks: &[Followed]) {
        if more.is_empty() {
            return;
        }
        self.all.extend(more.into_iter().map(Into::into));
        let scores: Vec<f32> = self.all.iter().map(|own| own.face.score).collect();
        let groups: Vec<i64> = (0..).take(scores.len()).collect();
        let kept = distinct(&self.boxes(), &scores, &groups, ONE_FACE, self.of_larger);
        self.all = kept.into_iter().map(|i| self.all[i].clone()).collect();
        self.pair(tracks);
    }

    pub fn pair(&mut self, tracks: &[Followed]) {
        let places: Vec<Rect> = tracks.iter().map(|track| track.rect).collect();
        self.paired = pairs(&places, &self.boxes(), SAME_FACE);
    }

    fn boxes(&self) -> Vec<Rect> {
        self.all.iter().map(|own| own.face.rect).collect()
    }

    /// The boxes that are no doubts.
    pub fn clear(&self) -> Vec<Rect> {
        self.all.iter().filter(|own| own.face.score >= LIKELY).map(|own| own.face.rect).collect()
    }

    /// The tracks with no face.
    pub fn missing(&self) -> Vec<usize> {
        (0..self.paired.len()).filter(|&i| self.paired[i].is_none()).collect()
    }

    /// The tracks with no face, or with a doubtful one, which may well be background.
    pub fn slipped(&self) -> Vec<usize> {
        let is_doubt = |j: usize| self.all[j].face.score < LIKELY;
        (0..self.paired.len()).filter(|&i| self.paired[i].is_none_or(is_doubt)).collect()
    }
}
