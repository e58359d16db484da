//! Hard-negative mining, in two passes: find the windows, and later fetch the chosen ones.

use fastrand::Rng;

use super::copy_window;
use super::exclusions::Exclusions;
use crate::cascade::soft::{NEIGHBORS, SCORE_UNIT};
use crate::detector::acf::Scanner;
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::image::Image;
use crate::pyramid::{ChannelPyramid, FeatureSpec, Place, SizeRange};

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
    let pyramid =
        ChannelPyramid::new(&detector.features, image, SizeRange::at_least(min_size), exec)?;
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
    let pyramid = ChannelPyramid::new(spec, image, SizeRange::at_least(min_size), exec)?;
    let mut features = vec![0; windows.len() * spec.count()];
    for (&(place, mirrored), out) in windows.iter().zip(features.chunks_exact_mut(spec.count())) {
        ensure!(pyramid.contains(place), Input, "{place:?} is outside the pyramid");
        copy_window(spec, &pyramid.render(&place.into(), exec.isa), mirrored, out);
    }
    Ok(features)
}
