//! Slides every view's soft cascade over a pyramid.

use super::{View, ViewSpec};
use crate::cascade::soft::SCORE_UNIT;
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::merge::Candidate;
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::{ChannelPyramid, FeatureSpec, Place, Tile};

pub struct Scanner {
    pub features: FeatureSpec,
    /// Each trained view, followed by its mirror image.
    pub views: Vec<View>,
    /// The face heights, in pixels, at which each further row of rejection thresholds takes over.
    bands: Vec<f32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Scan {
    pub frontal_only: bool,
    /// Scores by the share of trees in favour, and not by their sum.
    pub count_votes: bool,
    /// As in [`SoftCascade::scan`](crate::cascade::soft::SoftCascade::scan).
    pub rivals: usize,
}

impl Scanner {
    pub fn load(
        file: &ModelFile,
        features: FeatureSpec,
        specs: &[ViewSpec],
        bands: Vec<f32>,
    ) -> Result<Self> {
        features.check()?;
        ensure!((1..=16).contains(&specs.len()), Model, "a model needs 1 to 16 views");
        ensure!(bands.len() < 8 && bands.is_sorted(), Model, "at most 8 bands, in order of size");
        let mut views = Vec::new();
        for (i, spec) in specs.iter().enumerate() {
            spec.check(&specs[0])?;
            views.extend(View::load(file, i, spec, &features, bands.len() + 1)?);
        }
        Ok(Self { features, views, bands })
    }

    /// Every window that a cascade lets through.
    pub fn scan(&self, pyramid: &ChannelPyramid, scan: Scan, exec: Exec) -> Vec<Candidate> {
        exec.map(pyramid.tiles(), |tile| self.scan_tile(pyramid, &tile, scan, exec)).concat()
    }

    fn scan_tile(
        &self,
        pyramid: &ChannelPyramid,
        tile: &Tile,
        scan: Scan,
        exec: Exec,
    ) -> Vec<Candidate> {
        let cells = stage("levels", || pyramid.render(tile, exec.isa));
        let size = pyramid.face_square(Place { level: tile.level, x: 0, y: 0 }).height();
        let band = self.bands.partition_point(|&from| from <= size);
        let mut candidates = Vec::new();
        for (view, View { spec, cascades }) in self.views.iter().enumerate() {
            if scan.frontal_only && !spec.frontal {
                continue;
            }
            let (cascade, [low, high]) = (&cascades[band], spec.score_range);
            let hits = stage("trees", || {
                cascade.scan(&cells, tile.columns.len(), tile.rows.len(), scan.rivals, exec.isa)
            });
            for hit in hits {
                let (x, y) = (tile.columns.start + hit.x, tile.rows.start + hit.y);
                let sum = hit.score as f32 / SCORE_UNIT;
                candidates.push(Candidate {
                    rect: spec.adjustment.apply(&pyramid.face_square(Place {
                        level: tile.level,
                        x,
                        y,
                    })),
                    score: if scan.count_votes { cascade.share_in_favor(&cells, hit) } else { sum },
                    normalized: ((sum - low) / (high - low)).max(0.0),
                    view,
                });
            }
        }
        candidates
    }
}
