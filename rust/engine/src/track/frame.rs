//! The ways to look for faces in one frame: in a part of it, around a track, or with the nets alone.

use super::followed::Followed;
use super::places::{ONE_FACE, inside, moved, moved_face, whole};
use super::sweep::Part;
use crate::detector::{Detector, Face, Kind, Options};
use crate::error::Result;
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::image::Image;
use crate::pyramid::SizeRange;

/// A part's sides lie on this grid, where its halvings need no resampling.
const GRID: usize = 8;
/// A proposal is left to other parts if less than this share of it is in the part, or if it is so
/// many times the part's largest face.
const WITHIN: f32 = 0.85;
const OVERSIZE: f32 = 1.6;
/// How far a scan reaches on each side of a box that stands still, and the sizes that it looks for.
/// Both are in face heights.
const REACH: f32 = 0.6;
const SIZES: [f32; 2] = [0.65, 1.5];
/// A look from a box with less than this overlap with its result is repeated from the result.
const SETTLED: f32 = 0.7;

/// Finds the faces of some sizes in the pixels from left, top to right, bottom. Its boxes count from
/// that corner.
pub type Search<'a> = &'a dyn Fn([usize; 4], SizeRange) -> Result<Vec<Face>>;

pub struct Frame<'a> {
    pub image: Image<'a>,
    pub detector: &'a Detector,
    /// The threshold is the least confidence of any sighting.
    pub options: Options<'a>,
    pub exec: Exec,
    /// Takes the place of the detector's own search, which finds only upright faces.
    pub search: Option<Search<'a>>,
}

impl Frame<'_> {
    pub(super) fn has_nets(&self) -> bool {
        matches!(self.detector.kind, Kind::Funnel(_))
    }

    pub(super) fn whole(&self) -> Part {
        Part { region: whole(&self.image), sizes: self.options.sizes }
    }

    /// The faces in a part, but for those that it cuts in two. The nets spend no time on the `known`.
    pub(super) fn faces_in(&self, part: &Part, known: &[Rect]) -> Result<Vec<Face>> {
        let Part { region, sizes } = *part;
        self.image.with_part(&region, GRID, 1, |pixels, corner| {
            let bounds = moved(&whole(pixels), corner);
            let wanted = |rect: &Rect| {
                let rect = moved(rect, corner);
                let least = ONE_FACE * rect.area();
                known.iter().all(|own| own.intersection(&rect) < least)
                    && rect.intersection(&bounds) > WITHIN * rect.intersection(&whole(&self.image))
                    && rect.height() < OVERSIZE * sizes.max
            };
            let [sides, outer] = [bounds, whole(&self.image)].map(<[f32; 4]>::from);
            let faces = if let Some(search) = self.search {
                search(sides.map(|side| side as usize), sizes)?
            } else {
                let options = Options { sizes, ..self.options };
                self.detector.detect_where(pixels, &options, &wanted, self.exec)?
            };
            let is_whole = |face: &Face| {
                let own = <[f32; 4]>::from(face.rect);
                (0..4)
                    .all(|i| (own[i] - sides[i]).abs() >= 1.0 || (sides[i] - outer[i]).abs() < 1.0)
            };
            Ok(faces.into_iter().map(|face| moved_face(face, corner)).filter(is_whole).collect())
        })
    }

    /// Faces of a track's size, around where it was seen and where it should be by now. It may have
    /// strayed by `speed` face heights in each frame since then.
    pub(super) fn around(&self, track: &Followed, speed: f32, known: &[Rect]) -> Result<Vec<Face>> {
        let size = track.size();
        let reach = (REACH + speed * track.missed as f32) * size;
        let Rect { x0, y0, x1, y1 } = track.seen.rect.joined(&track.rect);
        let wide = [x0 - reach, y0 - reach, x1 + reach, y1 + reach].into();
        let Some(region) = inside(&wide, &self.image) else { return Ok(Vec::new()) };
        let min = self.options.sizes.min.max(SIZES[0] * size);
        let max = self.options.sizes.max.min(SIZES[1] * size).max(min);
        self.faces_in(&Part { region, sizes: SizeRange { min, max } }, known)
    }

    /// The faces that the nets alone find in some boxes, each with its roll.
    pub(super) fn faces_at(&self, places: Vec<(Rect, f32)>) -> Result<Vec<Face>> {
        let (mut found, mut again) = (Vec::new(), Vec::new());
        for (rect, face) in self.looks(places)? {
            if rect.iou(&face.rect) < SETTLED {
                again.push((face.rect, face.roll));
            } else {
                found.push(face);
            }
        }
        found.extend(self.looks(again)?.map(|(_, face)| face));
        found.retain(|face| {
            face.score >= self.options.threshold && inside(&face.rect, &self.image).is_some()
        });
        Ok(found)
    }

    fn looks(&self, places: Vec<(Rect, f32)>) -> Result<impl Iterator<Item = (Rect, Face)>> {
        let (boxes, rolls): (Vec<Rect>, Vec<f32>) =
            places.into_iter().filter(|(rect, _)| inside(rect, &self.image).is_some()).unzip();
        let faces =
            self.detector.refine(&self.image, &boxes, Some(&rolls), &self.options, self.exec)?;
        Ok(boxes.into_iter().zip(faces))
    }
}
