//! The cascade deformable part model of Orozco et al. (2015): a mixture of star models over a HOG
//! pyramid, scored by the star cascade or densely.

use serde::Deserialize;

use super::{Calibration, Face};
use crate::cascade::star::{
    Component, ComponentSpec, Form, Hypothesis, Limits, Stage, Star, dense,
};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::features::hog::{Basis, REDUCED, VALUES};
use crate::geometry::{Rect, Styles};
use crate::image::Image;
use crate::merge::{Candidate, MergeSpec, Merged};
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::{Features, Geometry, HogPyramid, SizeRange, Tile};
use crate::simd::Isa;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CdpmSpec {
    pub(super) min_size: f32,
    pub(super) calibration: Calibration,
    geometry: Geometry,
    components: Vec<ComponentSpec>,
    unit: f32,
    threshold: f32,
    dense: bool,
    tailored_root: bool,
    merging: MergeSpec,
}

pub struct Cdpm {
    pub geometry: Geometry,
    pub components: Vec<Component>,
    pub basis: Box<Basis>,
    pub stages: Vec<Stage>,
    /// The integer score that stands for 1, the SVM's margin.
    pub unit: f32,
    /// The least score of a detection.
    threshold: i32,
    dense: bool,
    merging: MergeSpec,
}

/// A hypothesis that has passed, in the picture's pixels.
struct Placement {
    window: Rect,
    shifts: Vec<[i8; 2]>,
}

impl Cdpm {
    pub fn load(file: &ModelFile, spec: CdpmSpec) -> Result<Self> {
        let CdpmSpec { geometry, components, unit, dense, merging, .. } = spec;
        geometry.check()?;
        merging.check()?;
        ensure!((1..=32).contains(&components.len()), Model, "a model needs 1 to 32 components");
        let points = components[0].shape.len();
        ensure!(
            [0, 5].contains(&points) && components.iter().all(|c| c.shape.len() == points),
            Model,
            "every component needs five landmarks, or every component none"
        );
        ensure!(
            (1.0..=1e6).contains(&unit) && spec.threshold.abs() <= 100.0,
            Model,
            "the unit or the threshold of scores is out of range"
        );
        let basis = file.values::<i16>("basis", VALUES * REDUCED)?;
        let basis = Basis::new(&std::array::from_fn(|i| basis.as_chunks().0[i]));
        let component =
            |(i, own)| Component::load(file, i, own, (&geometry, &basis), spec.tailored_root);
        Ok(Self {
            components: components.into_iter().enumerate().map(component).collect::<Result<_>>()?,
            basis,
            stages: Stage::order(geometry.parts, spec.tailored_root),
            threshold: (spec.threshold * unit) as i32,
            geometry,
            unit,
            dense,
            merging,
        })
    }

    pub fn styles(&self) -> Vec<Styles> {
        self.components.iter().map(|component| component.spec.styles.clone()).collect()
    }

    pub fn landmark_count(&self) -> usize {
        self.components[0].spec.shape.len()
    }

    pub fn search(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let pyramid = HogPyramid::new(&self.geometry, image, sizes, exec)?;
        let found = exec.map(pyramid.groups(), |group| {
            let mut found = Vec::new();
            pyramid.with_features(&group, &self.basis, exec.isa, |tile, features| {
                found.extend(self.scan_tile(&pyramid, tile, features, frontal_only, exec.isa));
            });
            found
        });
        let (candidates, placements): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
        let describe = |Merged { rect, score, strongest }| {
            let (view, Placement { window, shifts }) =
                (candidates[strongest].view, &placements[strongest]);
            let component = &self.components[view];
            let ComponentSpec { yaw, shape, .. } = &component.spec;
            let parts = component.part_boxes(window, shifts);
            Face {
                rect,
                score,
                view,
                landmarks: rect.place(shape),
                yaw: *yaw,
                parts,
                ..Face::default()
            }
        };
        Ok(stage("merge", || self.merging.merge(&candidates)).into_iter().map(describe).collect())
    }

    fn scan_tile(
        &self,
        pyramid: &HogPyramid,
        tile: &Tile,
        features: &Features,
        frontal_only: bool,
        isa: Isa,
    ) -> Vec<(Candidate, Placement)> {
        let mut found = Vec::new();
        for (view, component) in self.components.iter().enumerate() {
            if frontal_only && !component.spec.frontal {
                continue;
            }
            let star = self.score(component, features, isa, |_| true);
            for hit in &star.alive {
                let window =
                    pyramid.window(tile.level, tile.columns.start + hit.x, tile.rows.start + hit.y);
                let candidate = Candidate {
                    rect: component.predict(&window, star.shifts(hit)),
                    score: hit.score as f32 / self.unit,
                    normalized: (hit.score as f32 - self.threshold as f32) / self.unit,
                    view,
                };
                found.push((candidate, Placement { window, shifts: star.shifts(hit).collect() }));
            }
        }
        found
    }

    /// The root positions that reach the threshold, row by row, with their parts placed. The
    /// cascade also drops those that are not `wanted`, before it looks for a part.
    pub fn score<'a>(
        &self,
        component: &'a Component,
        features: &'a Features,
        isa: Isa,
        wanted: impl Fn(&Hypothesis) -> bool,
    ) -> Star<'a> {
        let mut star = Star::new(component, features, isa);
        if self.dense {
            stage("dense", || self.score_densely(&mut star, features, isa));
        } else {
            stage("reduced roots", || star.scan(component.limits[0].hypothesis));
            for (&next, &limits) in self.stages.iter().zip(&component.limits).skip(1) {
                if (next.filter, next.form) == (1, Form::Reduced) {
                    star.alive.retain(&wanted);
                }
                let name = match (next.filter, next.form) {
                    (0, _) => "full roots",
                    (_, Form::Reduced) => "reduced parts",
                    _ => "full parts",
                };
                stage(name, || star.advance(next, limits));
            }
            star.alive.retain(|hypothesis| hypothesis.score >= self.threshold);
            star.alive.sort_unstable_by_key(|hypothesis| (hypothesis.y, hypothesis.x));
        }
        star
    }

    fn score_densely(&self, star: &mut Star, features: &Features, isa: Isa) {
        let across = features.roots.width + 1 - self.geometry.columns;
        let scores = dense::scores(star.component, features, isa);
        for i in (0..scores.len()).filter(|&i| scores[i] >= self.threshold) {
            star.propose(i % across, i / across, 0);
        }
        // The transform keeps no record of where the parts went, so the few that passed look again.
        for filter in 1..=self.geometry.parts {
            star.advance(Stage::full(filter), Limits::NONE);
        }
        for hypothesis in &mut star.alive {
            hypothesis.score = scores[hypothesis.y * across + hypothesis.x];
        }
    }
}
