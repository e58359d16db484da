//! A loaded model of landmarks.

use facefast_engine::model::ModelFile;
use facefast_engine::refine::landmarks::{self, POINTS};
use numpy::PyReadonlyArray2;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert::{self, Matrix, OrRaise, Pixels};

#[pyclass(frozen, module = "facefast._native")]
pub struct Fitter {
    pub engine: landmarks::Fitter,
    #[pyo3(get)]
    header: String,
    #[pyo3(get)]
    data: Py<PyBytes>,
}

#[pymethods]
impl Fitter {
    #[new]
    fn new(data: Bound<'_, PyBytes>) -> PyResult<Self> {
        let file = ModelFile::parse(data.as_bytes()).or_raise()?;
        let (engine, header) =
            (landmarks::Fitter::load(&file).or_raise()?, file.header_json().to_owned());
        Ok(Self { engine, header, data: data.unbind() })
    }

    fn __getnewargs__(&self) -> (&Py<PyBytes>,) {
        (&self.data,)
    }

    /// A row for each box: x and y of each point.
    fn fit<'py>(
        &self,
        pixels: Pixels<'py>,
        boxes: PyReadonlyArray2<f32>,
        threads: Option<usize>,
    ) -> PyResult<Matrix<'py, f32>> {
        let (py, image, exec) =
            (pixels.py(), convert::image(&pixels, false)?, convert::exec(threads, None)?);
        let boxes = convert::rects(&boxes)?;
        let shapes = py.detach(|| exec.map(boxes, |rect| self.engine.fit_box(&image, &rect)));
        Ok(convert::matrix(py, shapes.into_flattened().into_flattened(), 2 * POINTS))
    }
}
