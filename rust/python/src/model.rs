//! A loaded model.

use std::collections::BTreeMap;

use facefast_engine::detector::{Detector, Face, Options, Points};
use facefast_engine::exec::Exec;
use facefast_engine::model::ModelFile;
use facefast_engine::profile;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::refine::landmarks::POINTS;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{self, Array, Matrix, OrRaise, Pixels, array};
use crate::fitter::Fitter;

type Floats<'py> = Array<'py, f32>;
type Columns<'py> =
    (Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>, Floats<'py>, Array<'py, i32>, Floats<'py>);

#[pyclass(frozen, module = "facefast._native")]
pub struct Model {
    pub detector: Detector,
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
        let (image, sizes) = (convert::image(&pixels, false)?, SizeRange::at_least(min_size));
        let (faces, times) =
            profile::record(|| self.detector.search(&image, sizes, false, Exec::serial()));
        faces.or_raise()?;
        Ok(times.into_iter().map(|(stage, time)| (stage, time.as_secs_f64())).collect())
    }

    /// A row for each detection, before calibration and clipping: box, score and view.
    fn search<'py>(&self, pixels: Pixels<'py>) -> PyResult<Matrix<'py, f32>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let sizes = SizeRange::at_least(self.detector.min_size);
        let mut table = Vec::new();
        for face in
            py.detach(|| self.detector.search(&image, sizes, false, Exec::serial())).or_raise()?
        {
            table.extend(<[f32; 4]>::from(face.rect));
            table.extend([face.score, face.view as f32]);
        }
        Ok(convert::matrix(py, table, 6))
    }
}
