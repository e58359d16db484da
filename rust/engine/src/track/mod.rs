//! Follows faces through the frames of a video.
//!
//! In each frame, a known face is sought by the cheapest means first: its pixels, a look of the
//! nets, the camera's pan, and a scan around it. Then one part of the frame is searched for new ones.

mod followed;
mod frame;
pub mod motion;
mod places;
mod shots;
mod sightings;
mod sweep;

pub use frame::{Frame, Search};

use std::num::NonZeroUsize;

use crate::detector::{Face, Points};
use crate::error::Result;
use crate::geometry::Rect;
use crate::image::Image;
use followed::{Followed, LIKELY};
use places::pairs;
use shots::Shots;
use sightings::{SAME_FACE, Sightings};
use sweep::Sweep;

/// A face that is back after its patience needs this overlap with where it was.
const SAME_PLACE: f32 = 0.3;
/// The nets look for a face in so many frames after it was seen. Then it takes turns with the others.
const FRESH: usize = 3;
/// The detector sees a face in one of so many frames, however little its pixels change.
const RENEWED: usize = 4;
/// A face of so many times the smallest size is cheap to scan for in every frame.
const LARGE: f32 = 4.0;
/// The face heights by which a face may stray in a frame: as a rule, and once it has been missed.
const MOVING: f32 = 0.4;
const JUMPING: f32 = 0.9;
/// A scan costs about as much as searching this many pixels of a frame.
const SCAN_PIXELS: usize = 40_000;

/// Counts are of frames.
#[derive(Clone, Copy)]
pub struct Settings {
    /// The search for new faces is spread over so many; by default, more in a larger frame.
    pub every: Option<NonZeroUsize>,
    /// A face that is not found is reported for so many, and keeps its id for so many.
    pub patience: usize,
    pub memory: usize,
    /// The least confidence that starts a track, and that of a look at a known face.
    pub start: f32,
    pub keep: f32,
    /// Two boxes are two faces unless they share this much of the larger.
    pub of_larger: f32,
}

pub struct Tracked {
    pub face: Face,
    pub id: i64,
    /// The face was not found, and this is where it should be.
    pub predicted: bool,
}

pub struct Tracker {
    settings: Settings,
    tracks: Vec<Followed>,
    /// Those past their patience, the latest last.
    lost: Vec<Followed>,
    shots: Shots,
    sweep: Option<Sweep>,
    /// The frames of this shot before the latest.
    age: usize,
    ids: i64,
}

impl Tracker {
    pub fn new(settings: Settings) -> Self {
        let (shots, sweep) = (Shots::default(), None);
        Self { settings, tracks: Vec::new(), lost: Vec::new(), shots, sweep, age: 0, ids: 0 }
    }

    /// Moves on to the next frame, and tells whether it starts a shot, which ends all tracks.
    pub fn advance(&mut self, image: &Image) -> bool {
        self.age += 1;
        if self.shots.is_cut(image) {
            (self.tracks, self.lost, self.sweep, self.age) = Default::default();
        }
        self.tracks.iter_mut().chain(&mut self.lost).for_each(Followed::advance);
        self.age == 0
    }

    /// How far the whole picture has moved since the frame before, in pixels.
    pub fn pan(&self) -> [f32; 2] {
        self.shots.pan()
    }

    /// The faces in the frame that was given to `advance`, the best first. A caller that has searched
    /// it gives what it has `found`, and then no more is searched for.
    pub fn faces(&mut self, frame: &Frame, found: Option<Vec<Face>>) -> Result<Vec<Tracked>> {
        let Settings { every, patience, memory, of_larger, .. } = self.settings;
        let area = frame.image.width() * frame.image.height();
        let crowded = !frame.has_nets() && self.tracks.len() * SCAN_PIXELS > area;
        let found = match found {
            None if self.age == 0 || crowded => Some(frame.faces_in(&frame.whole(), &[])?),
            given => given,
        };
        let (searched, mut seen) = (found.is_some(), Sightings::new(&self.tracks, of_larger));
        seen.add(found.unwrap_or_default(), &self.tracks);
        self.follow(frame, &mut seen)?;
        if !searched {
            // A net sees somewhat past its sizes. A scan of windows does not, so its octaves overlap.
            // A net finds tiny faces less surely, so more of them get a chance in its second octave.
            let octaves = if frame.has_nets() { (1.99, 1.6) } else { (2.2, 2.0) };
            let sweep = self.sweep.get_or_insert_with(|| Sweep::new(frame.whole(), every, octaves));
            if let Some(part) = sweep.advance() {
                seen.add(frame.faces_in(&part, &seen.clear())?, &self.tracks);
            }
        }
        self.assign(seen, &frame.image);

        self.lost.extend(self.tracks.extract_if(.., |track| track.missed > patience));
        self.lost.retain(|track| track.missed <= memory);
        let mut shown: Vec<&Followed> = self.tracks.iter().collect();
        shown.sort_by(|a, b| a.missed.cmp(&b.missed).then(b.seen.score.total_cmp(&a.seen.score)));
        let report = |own: &Followed| {
            Some(Tracked { face: own.face(&frame.image)?, id: own.id, predicted: own.missed > 0 })
        };
        Ok(shown.into_iter().filter_map(report).collect())
    }

    /// Adds the known faces that are not yet seen.
    fn follow(&mut self, frame: &Frame, seen: &mut Sightings) -> Result<()> {
        // Faces take turns at being renewed. 68 points should follow the lips in every frame.
        let is_due = |track: &Followed| (self.age + track.id as usize).is_multiple_of(RENEWED);
        if matches!(frame.options.points, Points::Own) {
            let idle =
                seen.missing().into_iter().map(|i| &self.tracks[i]).filter(|own| !is_due(own));
            seen.add(
                idle.filter_map(|own| own.held(&frame.image, frame.exec.isa)).collect(),
                &self.tracks,
            );
        }
        seen.add(self.looked_for(frame, &self.in_turn(&seen.missing()))?, &self.tracks);

        let mut slipped = seen.slipped();
        // A scan finds one large face again for less than it costs to measure a pan.
        let alone = matches!(slipped[..], [i] if is_large(frame, &self.tracks[i]));
        if 2 * slipped.len() > self.tracks.len() && self.shots.is_busy && !alone {
            let pan = self.shots.pan();
            slipped.retain(|&i| self.tracks[i].pan(pan));
            let panned: Vec<_> = slipped.iter().map(|&i| &self.tracks[i]).collect();
            seen.pair(&self.tracks);
            seen.add(self.looked_for(frame, &panned)?, &self.tracks);
        }
        // A face may have moved further than the nets reach. One scan keeps the frame's time down.
        let due =
            seen.slipped().into_iter().filter(|&i| self.is_worth_a_scan(frame, &self.tracks[i]));
        let size = |&i: &usize| self.tracks[i].size();
        due.max_by(|a, b| size(a).total_cmp(&size(b)))
            .map_or(Ok(()), |i| self.rescue(frame, i, seen))
    }

    /// Of some tracks, those that were seen lately; and one of the rest, or of the last two lost.
    fn in_turn(&self, tracks: &[usize]) -> Vec<&Followed> {
        let (mut fresh, rest): (Vec<_>, Vec<_>) =
            tracks.iter().map(|&i| &self.tracks[i]).partition(|track| track.missed <= FRESH);
        if self.age.is_multiple_of(FRESH) && !self.lost.is_empty() {
            fresh.extend(self.lost.iter().rev().nth(self.age / FRESH % self.lost.len().min(2)));
        } else if !rest.is_empty() {
            fresh.push(rest[self.age % rest.len()]);
        }
        fresh
    }

    fn looked_for(&self, frame: &Frame, tracks: &[&Followed]) -> Result<Vec<Face>> {
        if !frame.has_nets() {
            let scans = tracks.iter().map(|track| frame.around(track, MOVING, &[]));
            return Ok(scans.collect::<Result<Vec<_>>>()?.concat());
        }
        let place = |track: &&Followed| {
            let is_lost = track.missed > self.settings.patience;
            (if is_lost { track.seen.rect } else { track.rect }, track.seen.roll)
        };
        let mut faces = frame.faces_at(tracks.iter().map(place).collect())?;
        faces.retain(|face| face.score >= self.settings.keep);
        Ok(faces)
    }

    fn is_worth_a_scan(&self, frame: &Frame, track: &Followed) -> bool {
        if is_large(frame, track) {
            // A face that stays a doubt in a quiet picture is being covered where it is.
            track.clear.is_some() && (track.missed > 1 || track.was_clear() || self.shots.is_busy)
        } else {
            track.missed == 1 && track.was_clear()
        }
    }

    /// Scans around a track. If one face there is nobody else's, the track has jumped to it.
    fn rescue(&mut self, frame: &Frame, track: usize, seen: &mut Sightings) -> Result<()> {
        let around = frame.around(&self.tracks[track], JUMPING, &seen.clear())?;
        let mut free: Vec<Rect> =
            around.iter().filter(|own| own.score >= LIKELY).map(|own| own.rect).collect();
        seen.add(around, &self.tracks);
        let others =
            seen.paired.iter().enumerate().filter_map(|(i, own)| own.filter(|_| i != track));
        free.retain(|own| others.clone().all(|j| seen.all[j].face.rect.iou(own) <= SAME_FACE));
        let is_free = self.tracks[track].missed <= FRESH && seen.slipped().contains(&track);
        if let ([rect], true) = (&free[..], is_free) {
            self.tracks[track].jump(*rect);
            seen.pair(&self.tracks);
        }
        Ok(())
    }

    /// Corrects each track by its face, and starts a track for each face that has none.
    fn assign(&mut self, seen: Sightings, image: &Image) {
        let mut faces: Vec<_> = seen.all.into_iter().map(Some).collect();
        for (track, face) in self.tracks.iter_mut().zip(seen.paired) {
            if let Some(face) = face.and_then(|j| faces[j].take()) {
                track.correct(face, image);
            }
        }
        let new = faces.into_iter().flatten().map(|own| own.face);
        let new: Vec<Face> = new.filter(|face| face.score >= self.settings.start).collect();
        // A track that has only just lost its face may have run on past it.
        let absent = self.tracks.iter().chain(&self.lost).filter(|track| track.missed > 0);
        let (ids, places): (Vec<i64>, Vec<Rect>) =
            absent.map(|own| (own.id, own.seen.rect)).unzip();
        let boxes: Vec<Rect> = new.iter().map(|face| face.rect).collect();
        for (face, back) in new.into_iter().zip(pairs(&boxes, &places, SAME_PLACE)) {
            self.ids += i64::from(back.is_none());
            let id = back.map_or(self.ids, |i| ids[i]);
            self.tracks.retain(|track| track.id != id);
            self.lost.retain(|track| track.id != id);
            self.tracks.push(Followed::new(id, face, image));
        }
    }
}

fn is_large(frame: &Frame, track: &Followed) -> bool {
    track.size() >= LARGE * frame.options.sizes.min
}
