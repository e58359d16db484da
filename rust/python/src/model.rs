//! A loaded model.

use std::collections::BTreeMap;

use facefast_engine::detector::{Detector, Kind, Options};
use facefast_engine::exec::Exec;
use facefast_engine::model::ModelFile;
use facefast_engine::profile;
use facefast_engine::pyramid::SizeRange;
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{self, Array, OrRaise, Pixels, column, table};
use crate::faces;
use crate::fitter::Fitter;

fn parse<'a>(data: &'a [u8], variant: Option<&str>) -> PyResult<ModelFile<'a>> {
    ModelFile::parse(data).and_then(|file| file.variant(variant)).or_raise()
}

#[pyclass(frozen, module = "facefast._native")]
pub struct Model {
    pub detector: Detector,
    #[pyo3(get)]
    header: String,
    file: Py<PyBytes>,
    variant: Option<String>,
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (data, variant = None))]
    fn new(data: Bound<'_, PyBytes>, variant: Option<String>) -> PyResult<Self> {
        let file = parse(data.as_bytes(), variant.as_deref())?;
        let (detector, header) = (Detector::load(&file).or_raise()?, file.header_json().to_owned());
        Ok(Self { detector, header, file: data.unbind(), variant })
    }

    fn __getnewargs__(&self) -> (&Py<PyBytes>, Option<&str>) {
        (&self.file, self.variant.as_deref())
    }

    /// The bytes of a file of this model.
    #[getter]
    fn data<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let file = self.file.bind(py);
        Ok(match self.variant.as_deref() {
            None => file.clone(),
            name => PyBytes::new(py, &parse(file.as_bytes(), name)?.to_bytes().or_raise()?),
        })
    }

    #[getter]
    fn refines(&self) -> bool {
        matches!(self.detector.kind, Kind::Funnel(_))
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

    /// The fields of `Faces`, by name: of the faces found, or of one for each of `boxes`.
    #[pyo3(signature = (
        pixels, *, boxes = None, bgr = false, min_size = None, max_size = None,
        threshold = 0.0, frontal_only = false, style = None, threads = None, isa = None,
        fitter = None, fit = true
    ))]
    #[allow(clippy::too_many_arguments)]
    fn detect<'py>(
        &self,
        pixels: Pixels<'py>,
        boxes: Option<PyReadonlyArray2<f32>>,
        bgr: bool,
        min_size: Option<f32>,
        max_size: Option<f32>,
        threshold: f32,
        frontal_only: bool,
        style: Option<&str>,
        threads: Option<usize>,
        isa: Option<&str>,
        fitter: Option<&Fitter>,
        fit: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, image, exec) =
            (pixels.py(), convert::image(&pixels, bgr)?, convert::exec(threads, isa)?);
        let options = Options {
            sizes: SizeRange {
                min: min_size.unwrap_or(self.detector.min_size),
                max: max_size.unwrap_or(f32::INFINITY),
            },
            threshold,
            frontal_only,
            style,
            points: faces::points(fitter, fit),
        };
        let boxes = boxes.as_ref().map(convert::rects).transpose()?;
        let found = py.detach(|| match &boxes {
            None => self.detector.detect(&image, &options, exec),
            Some(boxes) => self.detector.refine(&image, boxes, None, &options, exec),
        });
        faces::fields(py, &found.or_raise()?, faces::shape(&self.detector, options.points))
    }

    /// The seconds that each stage of a search takes on the calling thread.
    #[pyo3(signature = (pixels, min_size, threads = 1))]
    fn profile(
        &self,
        pixels: Pixels,
        min_size: f32,
        threads: usize,
    ) -> PyResult<BTreeMap<&'static str, f64>> {
        let (image, sizes) = (convert::image(&pixels, false)?, SizeRange::at_least(min_size));
        let (faces, times) = profile::record(|| {
            self.detector.search(&image, sizes, false, Exec { threads, ..Exec::serial() })
        });
        faces.or_raise()?;
        Ok(times.into_iter().map(|(stage, time)| (stage, time.as_secs_f64())).collect())
    }

    /// The detections before calibration and clipping, the best first.
    fn search<'py>(&self, pixels: Pixels<'py>) -> PyResult<Detections<'py>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let sizes = SizeRange::at_least(self.detector.min_size);
        let faces =
            py.detach(|| self.detector.search(&image, sizes, false, Exec::serial())).or_raise()?;
        Ok(Detections {
            boxes: table(py, &faces, 4, |face| <[f32; 4]>::from(face.rect)),
            score: column(py, &faces, |face| face.score),
            view: column(py, &faces, |face| face.view as isize),
        })
    }
}

#[derive(IntoPyObject)]
struct Detections<'py> {
    boxes: Array<'py, f32>,
    score: Array<'py, f32>,
    view: Array<'py, isize>,
}
