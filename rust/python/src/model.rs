//! A loaded model.

use std::collections::BTreeMap;

use facefast_engine::cdpm::Cdpm;
use facefast_engine::detector::{Detector, Face, Kind, Options, Points};
use facefast_engine::exec::Exec;
use facefast_engine::funnel::{Funnel, Guess, OUTPUTS};
use facefast_engine::landmarks::POINTS;
use facefast_engine::model::ModelFile;
use facefast_engine::profile;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::train::latent::{self, Label};
use facefast_engine::train::mine::{Exclusions, mine};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{self, Array, Matrix, OrRaise, Pixels, array};
use crate::fitter::Fitter;
use crate::latent::{Examples, examples};

type Floats<'py> = Array<'py, f32>;
type Columns<'py> =
    (Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>, Array<'py, i32>, Floats<'py>);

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

    fn __getnewargs__(&self) -> (&Py<PyBytes>,) {
        (&self.data,)
    }

    #[getter]
    fn parts(&self) -> usize {
        self.detector.part_count()
    }

    #[getter]
    fn min_size(&self) -> f32 {
        self.detector.min_size
    }

    #[getter]
    fn styles(&self) -> Vec<String> {
        self.detector.style_names()
    }

    /// The fields of `Faces`, in order.
    #[pyo3(signature = (pixels, bgr, sizes, threshold, frontal_only, style, threads, isa = None, fitter = None, fit = true))]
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
        fitter: Option<&Fitter>,
        fit: bool,
    ) -> PyResult<Columns<'py>> {
        let (py, image, exec) =
            (pixels.py(), convert::image(&pixels, bgr)?, convert::exec(threads, isa)?);
        let options = Options {
            sizes: SizeRange { min: sizes.0, max: sizes.1 },
            threshold,
            frontal_only,
            style,
            points: match fitter {
                None => Points::Own,
                Some(own) if fit => Points::Fitted(&own.engine),
                Some(own) => Points::Mean(&own.engine),
            },
        };
        let faces = py.detach(|| self.detector.detect(&image, &options, exec)).or_raise()?;
        let (count, points) =
            (faces.len(), fitter.map_or(self.detector.landmark_count(), |_| POINTS));
        let column = |value: fn(&Face) -> f32| array(py, &[count], faces.iter().map(value));
        let parts =
            faces.iter().flat_map(|face| &face.parts).flat_map(|&part| <[f32; 4]>::from(part));
        Ok((
            array(py, &[count, 4], faces.iter().flat_map(|face| <[f32; 4]>::from(face.rect))),
            column(|face| face.score),
            array(
                py,
                &[count, points, 2],
                faces.iter().flat_map(|face| &face.landmarks).flatten().copied(),
            ),
            column(|face| face.yaw),
            column(|face| face.roll),
            array(py, &[count], faces.iter().map(|face| face.view as i32)),
            array(py, &[count, self.parts(), 4], parts),
        ))
    }

    /// The seconds that each stage of a search takes, on one thread.
    fn profile(&self, pixels: Pixels, min_size: f32) -> PyResult<BTreeMap<&'static str, f64>> {
        let (image, sizes) =
            (convert::image(&pixels, false)?, SizeRange { min: min_size, max: f32::INFINITY });
        let (faces, times) =
            profile::record(|| self.detector.search(&image, sizes, false, Exec::serial()));
        faces.or_raise()?;
        Ok(times.into_iter().map(|(stage, time)| (stage, time.as_secs_f64())).collect())
    }

    /// Where a CDPM puts a labelled face, if anywhere.
    fn place<'py>(
        &self,
        pixels: Pixels<'py>,
        sizes: (f32, f32),
        face: [f32; 4],
        min_overlap: f32,
        component: Option<usize>,
    ) -> PyResult<Option<Examples<'py>>> {
        let (py, image, cdpm) = (pixels.py(), convert::image(&pixels, false)?, self.cdpm()?);
        let (sizes, label) = (
            SizeRange { min: sizes.0, max: sizes.1 },
            Label { face: face.into(), min_overlap, component },
        );
        let found = py.detach(|| latent::place(cdpm, &image, sizes, &label)).or_raise()?;
        Ok(examples(py, found.as_slice()))
    }

    /// A CDPM's worst false positives, if it has any.
    fn false_placements<'py>(
        &self,
        pixels: Pixels<'py>,
        min_size: f32,
        faces: PyReadonlyArray2<f32>,
        ignored: PyReadonlyArray2<f32>,
        max_overlap: f32,
        limit: usize,
    ) -> PyResult<Option<Examples<'py>>> {
        let (py, image, cdpm) = (pixels.py(), convert::image(&pixels, false)?, self.cdpm()?);
        let (faces, ignored) = (convert::rects(&faces)?, convert::rects(&ignored)?);
        let exclusions = Exclusions { faces: &faces, ignored: &ignored, max_overlap };
        let found =
            py.detach(|| latent::mine(cdpm, &image, min_size, &exclusions, limit)).or_raise()?;
        Ok(examples(py, &found))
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
            _ => Err(PyTypeError::new_err("the model is not a funnel")),
        }
    }

    fn cdpm(&self) -> PyResult<&Cdpm> {
        match &self.detector.kind {
            Kind::Cdpm(cdpm) => Ok(cdpm),
            _ => Err(PyTypeError::new_err("the model is not a CDPM")),
        }
    }
}
