//! Reads and checks an ACF model.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Acf, Calibration, View};
use crate::cascade::{SoftCascade, Trees};
use crate::error::{Result, ensure};
use crate::geometry::Adjustment;
use crate::merge::MergeSpec;
use crate::model::ModelFile;
use crate::pyramid::FeatureSpec;

#[derive(Deserialize)]
#[serde(tag = "kind", content = "detector", rename_all = "lowercase")]
enum Header {
    Acf(Settings),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    features: FeatureSpec,
    min_size: f32,
    views: Vec<ViewSpec>,
    merging: MergeSpec,
    calibration: Calibration,
}

/// What a model knows of one view, apart from its trees.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ViewSpec {
    /// The mean yaw of the view's training faces, in degrees.
    pub yaw: f32,
    /// How far clockwise they were turned.
    pub roll: f32,
    pub frontal: bool,
    /// The cascade's sums that normalise to 0 and to 1.
    pub score_range: [f32; 2],
    /// From the window's face square to a box in the style of the training data.
    pub adjustment: Adjustment,
    /// From that box to other annotation styles.
    pub styles: BTreeMap<String, Adjustment>,
    /// The mean landmarks, from the box's centre, in units of its width and height.
    pub shape: Vec<[f32; 2]>,
}

impl ViewSpec {
    fn check(&self, first: &Self) -> Result<()> {
        ensure!(
            self.yaw.abs().max(self.roll.abs()) <= 180.0,
            Model,
            "a view's angle is out of range"
        );
        let [low, high] = self.score_range;
        ensure!(
            -1e6 < low && low + 1e-3 < high && high < 1e6,
            Model,
            "a view's score range is empty or huge"
        );
        ensure!(
            self.styles.values().chain([&self.adjustment]).all(Adjustment::is_sane),
            Model,
            "a view's box adjustment is out of range"
        );
        ensure!(
            self.styles.keys().eq(first.styles.keys()),
            Model,
            "the views disagree on the styles"
        );
        ensure!(
            [0, 5].contains(&self.shape.len())
                && self.shape.len() == first.shape.len()
                && self.shape.as_flattened().iter().all(|value| value.abs() <= 4.0),
            Model,
            "every view needs five landmarks near its box, or every view none"
        );
        Ok(())
    }

    fn mirrored(&self) -> Self {
        // The eyes and the mouth corners change places.
        let points = [1, 0, 2, 4, 3].iter().filter_map(|&i| self.shape.get(i));
        Self {
            yaw: -self.yaw,
            roll: 0.0 - self.roll,
            adjustment: self.adjustment.mirrored(),
            styles: self
                .styles
                .iter()
                .map(|(name, style)| (name.clone(), style.mirrored()))
                .collect(),
            shape: points.map(|&[x, y]| [-x, y]).collect(),
            ..*self
        }
    }
}

fn read_trees(file: &ModelFile, prefix: &str) -> Result<Trees> {
    let (leaves, shape) = file.array(&format!("{prefix}.leaves"))?;
    Ok(Trees {
        depth: shape.last().map_or(0, |leaves| leaves.trailing_zeros() as usize),
        features: file.array(&format!("{prefix}.features"))?.0.as_chunks().0.to_vec(),
        thresholds: file.array(&format!("{prefix}.thresholds"))?.0,
        leaves,
        rejections: file.array(&format!("{prefix}.rejections"))?.0,
    })
}

impl Acf {
    pub fn load(file: &ModelFile) -> Result<Self> {
        let Header::Acf(Settings { features, min_size, views: specs, merging, calibration }) =
            file.header()?;
        features.check()?;
        merging.check()?;
        calibration.check()?;
        ensure!((1.0..=1e6).contains(&min_size), Model, "min_size is out of range");
        ensure!((1..=16).contains(&specs.len()), Model, "a model needs 1 to 16 views");
        let mut views = Vec::new();
        for (i, spec) in specs.iter().enumerate() {
            spec.check(&specs[0])?;
            let head = read_trees(file, &format!("view{i}.head"))?;
            let tail = read_trees(file, &format!("view{i}.tail"))?;
            for (spec, mirrored) in [(spec.clone(), false), (spec.mirrored(), true)] {
                views.push(View {
                    spec,
                    cascade: SoftCascade::new(head.clone(), tail.clone(), &features, mirrored)?,
                });
            }
        }
        Ok(Self { features, min_size, views, merging, calibration })
    }
}
