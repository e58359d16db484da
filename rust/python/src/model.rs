//! A loaded model.

use facefast_engine::detector::{Detector, Kind, Options};
use facefast_engine::exec::Exec;
use facefast_engine::funnel::{Funnel, Guess, OUTPUTS};
use facefast_engine::model::ModelFile;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::train::mine::{Exclusions, mine};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{self, Matrix, OrRaise, Pixels};

#[pyclass(frozen, module = "facefast._native")]
pub struct Model {
    detector: Detector,
    #[pyo3(get)]
    header: String,
    /// The file's bytes, which is what a pickled detector carries.
    #[pyo3(get)]
    data: Py<PyBytes>,
}

#[pymethods]
impl Model {
    #[new]
    fn new(data: Bound<'_, PyBytes>) -> PyResult<Self> {
        let file = ModelFile::parse(data.as_bytes()).or_raise()?;
        let (detector, header) = (Detector::load(&file).or_raise()?, file.header_json().to_owned());
        Ok(Self { detector, header, data: data.unbind() })
    }

    #[getter]
    fn min_size(&self) -> f32 {
        self.detector.min_size
    }

    #[getter]
    fn styles(&self) -> Vec<String> {
        self.detector.style_names()
    }

    /// A row for each face: box, confidence, yaw, roll, then x and y of each landmark.
    #[pyo3(signature = (pixels, bgr, sizes, threshold, frontal_only, style, threads, isa = None))]
    #[allow(clippy::too_many_arguments)]
    fn detect<'py>(
        &self,
        pixels: Pixels<'py>,
        bgr: bool,
        sizes: (f32, f32),
        threshold: f32,
        frontal_only: bool,
        style: Option<&str>,
        threads: Option<usize>,
        isa: Option<&str>,
    ) -> PyResult<Matrix<'py, f32>> {
        let (py, image, exec) =
            (pixels.py(), convert::image(&pixels, bgr)?, convert::exec(threads, isa)?);
        let options = Options {
            sizes: SizeRange { min: sizes.0, max: sizes.1 },
            threshold,
            frontal_only,
            style,
        };
        let mut table = Vec::new();
        for face in py.detach(|| self.detector.detect(&image, &options, exec)).or_raise()? {
            table.extend(<[f32; 4]>::from(face.rect));
            table.extend([face.score, face.yaw, face.roll]);
            table.extend(face.landmarks.as_flattened());
        }
        Ok(convert::matrix(py, table, 7 + 2 * self.detector.landmark_count()))
    }

    /// A row for each detection, before calibration and clipping: box, score and view.
    fn search<'py>(&self, pixels: Pixels<'py>) -> PyResult<Matrix<'py, f32>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let sizes = SizeRange { min: self.detector.min_size, max: f32::INFINITY };
        let mut table = Vec::new();
        for face in
            py.detach(|| self.detector.search(&image, sizes, false, Exec::serial())).or_raise()?
        {
            table.extend(<[f32; 4]>::from(face.rect));
            table.extend([face.score, face.view as f32]);
        }
        Ok(convert::matrix(py, table, 6))
    }

    /// A row for each hard negative: view, level, x, y and priority.
    #[allow(clippy::too_many_arguments)]
    fn mine<'py>(
        &self,
        pixels: Pixels<'py>,
        min_size: f32,
        faces: PyReadonlyArray2<f32>,
        ignored: PyReadonlyArray2<f32>,
        max_overlap: f32,
        limit: usize,
        seed: u64,
    ) -> PyResult<Matrix<'py, f32>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let Kind::Acf(acf) = &self.detector.kind else {
            return Err(PyTypeError::new_err("the model is not an ACF"));
        };
        let exclusions = Exclusions {
            faces: &convert::rects(&faces)?,
            ignored: &convert::rects(&ignored)?,
            max_overlap,
        };
        let mut table = Vec::new();
        for found in py
            .detach(|| mine(&acf.scanner, &image, min_size, &exclusions, limit, seed))
            .or_raise()?
        {
            table.extend(
                [found.view, found.place.level, found.place.x, found.place.y].map(|n| n as f32),
            );
            table.push(found.priority);
        }
        Ok(convert::matrix(py, table, 5))
    }

    /// A row for each guess that a funnel leaves: centre, height, roll in radians, and score.
    fn guesses<'py>(&self, pixels: Pixels<'py>, min_size: f32) -> PyResult<Matrix<'py, f32>> {
        let (py, image, funnel) = (pixels.py(), convert::image(&pixels, false)?, self.funnel()?);
        let sizes = SizeRange { min: min_size, max: f32::INFINITY };
        let guesses = py.detach(|| funnel.guesses(&image, sizes, Exec::serial())).or_raise()?;
        let row = |g: &Guess| [g.center[0], g.center[1], g.size[1], g.roll, g.score];
        Ok(convert::matrix(py, guesses.iter().flat_map(row).collect(), 5))
    }

    /// What one of a funnel's nets makes of crops, a row for each.
    #[pyo3(signature = (net, crops, isa = None))]
    fn outputs<'py>(
        &self,
        net: usize,
        crops: PyReadonlyArray2<'py, u8>,
        isa: Option<&str>,
    ) -> PyResult<Matrix<'py, f32>> {
        let ((values, length), isa) = (convert::flat(&crops)?, convert::exec(None, isa)?.isa);
        let fitting = self.funnel()?.nets.get(net).filter(|net| net.spec.inputs() == length);
        let net =
            fitting.ok_or_else(|| PyTypeError::new_err("no such net, or crops of another size"))?;
        let mut scratch = net.scratch();
        let run = |crop| net.run(isa, &mut scratch, |input| input.copy_from_slice(crop));
        Ok(convert::matrix(
            crops.py(),
            values.chunks_exact(length).flat_map(run).collect(),
            OUTPUTS,
        ))
    }
}

impl Model {
    fn funnel(&self) -> PyResult<&Funnel> {
        match &self.detector.kind {
            Kind::Funnel(funnel) => Ok(funnel),
            Kind::Acf(_) => Err(PyTypeError::new_err("the model is not a funnel")),
        }
    }
}
