//! The multi-view detector of Yang et al. (2014): one pyramid, a soft cascade for each view, then
//! re-ranking, merging and box adjustment.

mod scanner;
mod view;

pub use scanner::{Scan, Scanner};
pub use view::{View, ViewSpec};

use serde::Deserialize;

use super::{Calibration, Face};
use crate::error::Result;
use crate::exec::Exec;
use crate::geometry::Styles;
use crate::image::Image;
use crate::merge::{MergeSpec, Merged, Reranking};
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::{ChannelPyramid, FeatureSpec, SizeRange};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AcfSpec {
    pub(super) min_size: f32,
    pub(super) calibration: Calibration,
    features: FeatureSpec,
    views: Vec<ViewSpec>,
    rivals: usize,
    merging: MergeSpec,
}

pub struct Acf {
    pub scanner: Scanner,
    rivals: usize,
    merging: MergeSpec,
}

impl Acf {
    pub fn load(file: &ModelFile, spec: AcfSpec) -> Result<Self> {
        spec.merging.check()?;
        let scanner = Scanner::load(file, spec.features, &spec.views, Vec::new())?;
        Ok(Self { scanner, rivals: spec.rivals, merging: spec.merging })
    }

    pub fn styles(&self) -> Vec<Styles> {
        self.scanner.views.iter().map(|view| view.spec.styles.clone()).collect()
    }

    pub fn landmark_count(&self) -> usize {
        self.scanner.views[0].spec.shape.len()
    }

    pub fn search(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let pyramid = ChannelPyramid::new(&self.scanner.features, image, sizes, exec)?;
        let count_votes = self.merging.reranking == Reranking::NewScore;
        let candidates = self.scanner.scan(
            &pyramid,
            Scan { frontal_only, count_votes, rivals: self.rivals },
            exec,
        );
        // A face takes its pose and its landmarks from the means of its view.
        let describe = |Merged { rect, score, strongest }| {
            let view = candidates[strongest].view;
            let ViewSpec { yaw, roll, ref shape, .. } = self.scanner.views[view].spec;
            Face { rect, score, view, landmarks: rect.place(shape), yaw, roll, ..Face::default() }
        };
        Ok(stage("merge", || self.merging.merge(&candidates)).into_iter().map(describe).collect())
    }
}
