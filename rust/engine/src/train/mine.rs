//! Hard-negative mining, in two passes: find the windows, and later fetch the chosen ones.

use fastrand::Rng;

use super::copy_window;
use crate::acf::Scanner;
use crate::cascade::{NEIGHBORS, SCORE_UNIT};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::image::Image;
use crate::pyramid::{FeatureSpec, Place, Pyramid, SizeRange};

/// Where negatives may not come from.
pub struct Exclusions<'a> {
    /// A negative's intersection over union with each of these is at most `max_overlap`.
    pub faces: &'a [Rect],
    /// So it is with these, and at most half of it lies inside any one.
    pub ignored: &'a [Rect],
    pub max_overlap: f32,
}

impl Exclusions<'_> {
    pub fn allow(&self, rect: &Rect) -> bool {
        self.faces.iter().chain(self.ignored).all(|other| rect.iou(other) <= self.max_overlap)
            && self.ignored.iter().all(|other| rect.intersection(other) <= 0.5 * rect.area())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Negative {
    /// Counts mirrored views too, as [`Scanner::views`] does.
    pub view: usize,
    pub place: Place,
    /// The score less the log of a uniform number. Keeping the highest samples windows in
    /// proportion to their boosting weight, `exp(score)` (priority sampling, Duffield et al.).
    pub priority: f32,
}

/// For each view, the `limit` false positives of the highest priority.
pub fn mine(
    detector: &Scanner,
    image: &Image,
    min_size: f32,
    exclusions: &Exclusions,
    limit: usize,
    seed: u64,
) -> Result<Vec<Negative>> {
    let (exec, mut rng) = (Exec::serial(), Rng::with_seed(seed));
    let pyramid = Pyramid::new(
        &detector.features,
        image,
        SizeRange { min: min_size, max: f32::INFINITY },
        exec,
    )?;
    let mut kept = vec![Vec::<Negative>::new(); detector.views.len()];
    for tile in pyramid.tiles() {
        let cells = pyramid.render(&tile, exec.isa);
        for (index, (view, kept)) in detector.views.iter().zip(&mut kept).enumerate() {
            for hit in view.cascades[0].scan(
                &cells,
                tile.columns.len(),
                tile.rows.len(),
                NEIGHBORS,
                exec.isa,
            ) {
                let priority = hit.score as f32 / SCORE_UNIT - (1.0 - rng.f64()).ln() as f32;
                if kept.len() == limit && kept.last().is_none_or(|worst| priority <= worst.priority)
                {
                    continue;
                }
                let place = Place {
                    level: tile.level,
                    x: tile.columns.start + hit.x,
                    y: tile.rows.start + hit.y,
                };
                if exclusions.allow(&view.spec.adjustment.apply(&pyramid.face_square(place))) {
                    let rank = kept.partition_point(|other| other.priority >= priority);
                    kept.insert(rank, Negative { view: index, place, priority });
                    kept.truncate(limit);
                }
            }
        }
    }
    Ok(kept.concat())
}

/// The features of windows, each mirrored if its flag is set.
pub fn features(
    spec: &FeatureSpec,
    image: &Image,
    min_size: f32,
    windows: &[(Place, bool)],
) -> Result<Vec<u8>> {
    let exec = Exec::serial();
    let pyramid = Pyramid::new(spec, image, SizeRange { min: min_size, max: f32::INFINITY }, exec)?;
    let mut features = vec![0; windows.len() * spec.count()];
    for (&(place, mirrored), out) in windows.iter().zip(features.chunks_exact_mut(spec.count())) {
        ensure!(pyramid.contains(place), Input, "{place:?} is outside the pyramid");
        copy_window(spec, &pyramid.render(&place.into(), exec.isa), mirrored, out);
    }
    Ok(features)
}
