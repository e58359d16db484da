//! The multi-view detector of Yang et al. (2014): one pyramid, a soft cascade for each view, then
//! re-ranking, merging and box adjustment.

mod load;

pub use load::ViewSpec;

use serde::Deserialize;

use crate::cascade::{SCORE_UNIT, SoftCascade};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::image::Image;
use crate::merge::{Candidate, MergeSpec, Merged, Reranking};
use crate::pyramid::{FeatureSpec, Place, Pyramid, SizeRange, Tile};

pub struct View {
    pub spec: ViewSpec,
    pub cascade: SoftCascade,
}

/// `confidence = sigmoid(slope * asinh(score / knee) + intercept)`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Calibration {
    knee: f64,
    slope: f64,
    intercept: f64,
}

impl Calibration {
    fn check(&self) -> Result<()> {
        ensure!(
            self.knee >= 1e-9 && self.slope > 0.0,
            Model,
            "calibration must rise with the score"
        );
        Ok(())
    }

    fn confidence(&self, score: f32) -> f32 {
        let logit = self.slope * (f64::from(score) / self.knee).asinh() + self.intercept;
        (1.0 / (1.0 + (-logit).exp())) as f32
    }
}

pub struct Acf {
    pub features: FeatureSpec,
    /// The default for the smallest face, in pixels.
    pub min_size: f32,
    /// Each trained view, followed by its mirror image.
    pub views: Vec<View>,
    merging: MergeSpec,
    calibration: Calibration,
}

#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    pub sizes: SizeRange,
    pub threshold: f32,
    pub frontal_only: bool,
    /// An annotation style of the model; `None` is that of its training data.
    pub style: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Face {
    pub rect: Rect,
    pub confidence: f32,
    pub landmarks: Vec<[f32; 2]>,
    pub yaw: f32,
    pub roll: f32,
}

impl Acf {
    pub fn styles(&self) -> Vec<String> {
        self.views[0].spec.styles.keys().cloned().collect()
    }

    pub fn landmark_count(&self) -> usize {
        self.views[0].spec.shape.len()
    }

    /// The faces, the best first.
    pub fn detect(&self, image: &Image, options: &Options, exec: Exec) -> Result<Vec<Face>> {
        if let Some(style) = options.style {
            ensure!(
                self.views[0].spec.styles.contains_key(style),
                Input,
                "the model has no style {style:?}"
            );
        }
        let merged = self.search(image, options.sizes, options.frontal_only, exec)?;
        let faces = merged.iter().map(|merged| self.describe(merged, options.style, image));
        Ok(faces
            .filter(|face| face.confidence >= options.threshold && face.rect.area() > 0.0)
            .collect())
    }

    /// The merged detections, before calibration and clipping.
    pub fn search(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        exec: Exec,
    ) -> Result<Vec<Merged>> {
        let pyramid = Pyramid::new(&self.features, image, sizes, exec)?;
        let candidates =
            exec.map(pyramid.tiles(), |tile| self.scan(&pyramid, &tile, frontal_only, exec));
        Ok(self.merging.merge(&candidates.concat()))
    }

    fn scan(
        &self,
        pyramid: &Pyramid,
        tile: &Tile,
        frontal_only: bool,
        exec: Exec,
    ) -> Vec<Candidate> {
        let cells = pyramid.render(tile, exec.isa);
        let mut candidates = Vec::new();
        let views =
            self.views.iter().enumerate().filter(|(_, view)| view.spec.frontal || !frontal_only);
        for (view, View { spec, cascade }) in views {
            let [low, high] = spec.score_range;
            for hit in cascade.scan(&cells, tile.columns.len(), tile.rows.len(), exec.isa) {
                let place = Place {
                    level: tile.level,
                    x: tile.columns.start + hit.x,
                    y: tile.rows.start + hit.y,
                };
                let sum = hit.score as f32 / SCORE_UNIT;
                candidates.push(Candidate {
                    rect: spec.adjustment.apply(&pyramid.face_square(place)),
                    score: match self.merging.reranking {
                        Reranking::NewScore => cascade.share_in_favor(&cells, hit),
                        _ => sum,
                    },
                    normalized: ((sum - low) / (high - low)).max(0.0),
                    view,
                });
            }
        }
        candidates
    }

    fn describe(&self, merged: &Merged, style: Option<&str>, image: &Image) -> Face {
        let (spec, rect) = (&self.views[merged.view].spec, merged.rect);
        let ((x, y), width, height) = (rect.center(), rect.width(), rect.height());
        let styled = style.map_or(rect, |name| spec.styles[name].apply(&rect));
        Face {
            rect: styled.clipped(image.width(), image.height()),
            confidence: self.calibration.confidence(merged.score),
            landmarks: spec
                .shape
                .iter()
                .map(|[dx, dy]| [x + dx * width, y + dy * height])
                .collect(),
            yaw: spec.yaw,
            roll: spec.roll,
        }
    }
}
