//! The three kinds of detector, and what they share: loading, annotation styles and calibrated
//! confidence.

pub mod acf;
mod calibration;
pub mod cdpm;
pub mod funnel;

use serde::Deserialize;

use crate::error::{Error, Result, ensure};
use crate::exec::Exec;
use crate::geometry::{Adjustment, Rect, Styles};
use crate::image::{Image, MAX_SIDE};
use crate::model::ModelFile;
use crate::pyramid::SizeRange;
use crate::refine::landmarks::shape::{five, in_box, read_shapes, similarity};
use crate::refine::landmarks::{Fitter, Shape};
use acf::{Acf, AcfSpec};
use calibration::Calibration;
use cdpm::{Cdpm, CdpmSpec};
use funnel::{Funnel, FunnelSpec};

#[derive(Deserialize)]
#[serde(tag = "kind", content = "detector", rename_all = "lowercase")]
enum Header {
    Acf(AcfSpec),
    Cdpm(CdpmSpec),
    Funnel(FunnelSpec),
}

pub enum Kind {
    Acf(Acf),
    Cdpm(Cdpm),
    Funnel(Funnel),
}

pub struct Detector {
    pub kind: Kind,
    /// The default for the smallest face, in pixels.
    pub min_size: f32,
    calibration: Calibration,
    /// For each view.
    styles: Vec<Styles>,
    /// For each view, if the model was trained with 68 points.
    shapes: Vec<Shape>,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub sizes: SizeRange,
    pub threshold: f32,
    pub frontal_only: bool,
    /// An annotation style of the model; `None` is that of its training data.
    pub style: Option<&'a str>,
    pub points: Points<'a>,
}

/// Which landmarks to report.
#[derive(Clone, Copy)]
pub enum Points<'a> {
    /// The model's own: five, or none.
    Own,
    /// The mean 68 of the face's view; the fitter's, if the model has none.
    Mean(&'a Fitter),
    /// The 68 that the fitter makes of those.
    Fitted(&'a Fitter),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Face {
    pub rect: Rect,
    pub score: f32,
    /// A CDPM's component. Of other views, an odd one is the mirror image of the one before.
    pub view: usize,
    pub landmarks: Vec<[f32; 2]>,
    pub yaw: f32,
    pub roll: f32,
    pub pitch: Option<f32>,
    /// The chance that the face is partly covered.
    pub occlusion: Option<f32>,
    pub parts: Vec<Rect>,
}

impl Detector {
    /// The model in a file's bytes, or one of its variants.
    pub fn from_bytes(bytes: &[u8], variant: Option<&str>) -> Result<Self> {
        Self::load(&ModelFile::parse(bytes)?.variant(variant)?)
    }

    pub fn load(file: &ModelFile) -> Result<Self> {
        ensure!(file.kind() != "landmarks", Model, "a model of landmarks, and not a detector");
        let (min_size, calibration, kind) = match file.header()? {
            Header::Acf(spec) => {
                (spec.min_size, spec.calibration, Kind::Acf(Acf::load(file, spec)?))
            }
            Header::Cdpm(spec) => {
                (spec.min_size, spec.calibration, Kind::Cdpm(Cdpm::load(file, spec)?))
            }
            Header::Funnel(spec) => {
                (spec.min_size, spec.calibration, Kind::Funnel(Funnel::load(file, spec)?))
            }
        };
        ensure!((1.0..=1e6).contains(&min_size), Model, "min_size is out of range");
        calibration.check()?;
        let styles = match &kind {
            Kind::Acf(acf) => acf.styles(),
            Kind::Cdpm(cdpm) => cdpm.styles(),
            Kind::Funnel(funnel) => funnel.styles(),
        };
        for Styles(own) in &styles {
            ensure!(own.keys().eq(styles[0].0.keys()), Model, "the views disagree on the styles");
            ensure!(own.values().all(Adjustment::is_sane), Model, "a style is out of range");
        }
        let shapes = if file.has_array("shapes") {
            read_shapes(file, "shapes", styles.len())?
        } else {
            Vec::new()
        };
        Ok(Self { kind, min_size, calibration, styles, shapes })
    }

    /// The defaults: faces of the model's smallest size or more, with a confidence of 0.5 or more.
    pub fn options(&self) -> Options<'static> {
        let sizes = SizeRange::at_least(self.min_size);
        Options { sizes, threshold: 0.5, frontal_only: false, style: None, points: Points::Own }
    }

    pub fn style_names(&self) -> Vec<String> {
        self.styles[0].0.keys().cloned().collect()
    }

    pub fn landmark_count(&self) -> usize {
        match &self.kind {
            Kind::Acf(acf) => acf.landmark_count(),
            Kind::Cdpm(cdpm) => cdpm.landmark_count(),
            Kind::Funnel(funnel) => funnel.landmark_count(),
        }
    }

    /// Whether the five points are fitted to each face, and are not a view's means.
    fn fits_points(&self) -> bool {
        matches!(self.kind, Kind::Funnel(_)) && self.landmark_count() > 0
    }

    pub fn part_count(&self) -> usize {
        if let Kind::Cdpm(cdpm) = &self.kind { cdpm.geometry.parts } else { 0 }
    }

    /// The faces, the best first, with raw scores and unclipped boxes.
    pub fn search(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        self.search_where(image, sizes, frontal_only, &|_| true, exec)
    }

    fn search_where(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        wanted: &dyn Fn(&Rect) -> bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let (width, height) = (image.width(), image.height());
        if width.min(height) < 4 {
            return Ok(Vec::new());
        }
        ensure!(
            width.max(height) <= MAX_SIDE,
            Input,
            "{width} x {height} has a side over {MAX_SIDE} pixels"
        );
        match &self.kind {
            Kind::Acf(acf) => acf.search(image, sizes, frontal_only, exec),
            Kind::Cdpm(cdpm) => cdpm.search(image, sizes, frontal_only, exec),
            Kind::Funnel(funnel) => funnel.search_where(image, sizes, frontal_only, wanted, exec),
        }
    }

    /// The faces, the best first, with confidences as their scores.
    pub fn detect(&self, image: &Image, options: &Options, exec: Exec) -> Result<Vec<Face>> {
        self.detect_where(image, options, &|_| true, exec)
    }

    /// The same, but a funnel's nets look only at the proposals that are `wanted`.
    pub fn detect_where(
        &self,
        image: &Image,
        options: &Options,
        wanted: &dyn Fn(&Rect) -> bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let mut faces =
            self.search_where(image, options.sizes, options.frontal_only, wanted, exec)?;
        faces.retain(|face| self.calibration.confidence(face.score) >= options.threshold);
        self.finish(image, &mut faces, options, exec)?;
        faces.retain(|face| face.rect.area() > 0.0);
        Ok(faces)
    }

    /// A face for each box, in their order, from a funnel's nets alone. Of the options, only the
    /// style and the points count. With `rolls`, in degrees, the boxes are taken to be nearly right.
    pub fn refine(
        &self,
        image: &Image,
        boxes: &[Rect],
        rolls: Option<&[f32]>,
        options: &Options,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let Kind::Funnel(funnel) = &self.kind else {
            return Err(Error::Input(
                "only a model of the default pipeline can refine boxes".into(),
            ));
        };
        let sane = |rect: &Rect| {
            <[f32; 4]>::from(*rect).iter().all(|at| at.abs() < 1e8)
                && rect.width().min(rect.height()) > 0.0
        };
        ensure!(boxes.iter().all(sane), Input, "a box is empty or out of range");
        let mut faces = if let Some(rolls) = rolls {
            let sane = rolls.len() == boxes.len() && rolls.iter().all(|roll| roll.abs() <= 360.0);
            ensure!(sane, Input, "expected a roll in degrees for each box");
            let boxes = boxes.iter().zip(rolls).collect();
            exec.map(boxes, |(rect, &roll)| funnel.follow(image, rect, roll, exec.at_most(1)))
        } else {
            funnel.refine(image, boxes, exec)
        };
        self.finish(image, &mut faces, options, exec)?;
        Ok(faces)
    }

    /// Gives faces their confidences, their points, and clipped boxes in the style asked for.
    fn finish(
        &self,
        image: &Image,
        faces: &mut [Face],
        options: &Options,
        exec: Exec,
    ) -> Result<()> {
        if let Some(style) = options.style {
            ensure!(
                self.styles[0].0.contains_key(style),
                Input,
                "the model has no style {style:?}"
            );
        }
        if let Points::Mean(fitter) | Points::Fitted(fitter) = options.points {
            exec.map(faces.iter_mut().collect(), |face| {
                let (mean, fit) =
                    (self.mean_shape(face, fitter), matches!(options.points, Points::Fitted(_)));
                face.landmarks = if fit { fitter.fit(image, mean) } else { mean }.to_vec();
            });
        }
        for face in faces {
            face.score = self.calibration.confidence(face.score);
            if let Some(style) = options.style {
                face.rect = self.styles[face.view].0[style].apply(&face.rect);
            }
            face.rect = face.rect.clipped(image.width(), image.height());
        }
        Ok(())
    }

    /// The mean shape of a face's view in its box (Orozco et al., section 4.6), or on its five
    /// points where those are fitted.
    fn mean_shape(&self, face: &Face, fitter: &Fitter) -> Shape {
        let shape = self.shapes.get(face.view).unwrap_or_else(|| fitter.mean_shape(face.yaw));
        if !self.fits_points() {
            return in_box(shape, &face.rect);
        }
        let frame = similarity(&five(shape), &face.landmarks);
        shape.map(|point| frame.apply(point))
    }
}
