//! A loaded model of landmarks, and what its training calls.

use facefast_engine::landmarks::shape::similarity;
use facefast_engine::landmarks::{self, MODES, POINTS, Probes, Shape};
use facefast_engine::model::ModelFile;
use facefast_engine::train::regression::{TreeSettings, grow};
use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::exceptions::PyValueError;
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

fn shapes<'a>(matrix: &'a PyReadonlyArray2<f32>) -> PyResult<&'a [Shape]> {
    Ok(convert::rows::<_, { 2 * POINTS }>(matrix)?.as_flattened().as_chunks().0.as_chunks().0)
}

/// The levels at the probes around each shape but the first, which sets the frame.
#[pyfunction]
pub fn probe_levels<'py>(
    pixels: Pixels<'py>,
    shapes: PyReadonlyArray2<f32>,
    probes: PyReadonlyArray2<f32>,
    radius: f32,
) -> PyResult<Matrix<'py, u8>> {
    let (py, image, shapes) =
        (pixels.py(), convert::image(&pixels, false)?, self::shapes(&shapes)?);
    let probes = Probes::new(convert::rows(&probes)?, radius).or_raise()?;
    let read = |shape| probes.read(&image, shape, &similarity(&shapes[0], shape));
    let levels = py.detach(|| shapes.iter().skip(1).flat_map(read).collect());
    Ok(convert::matrix(py, levels, probes.count()))
}

/// A tree's pairs of probes, thresholds and leaves. It is taken off the residuals.
#[pyfunction]
#[allow(clippy::too_many_arguments, clippy::type_complexity)]
pub fn regression_tree<'py>(
    levels: PyReadonlyArray2<'py, u8>,
    mut residuals: PyReadwriteArray2<f32>,
    pairs: PyReadonlyArray2<u16>,
    depth: usize,
    candidates: usize,
    samples: usize,
    learning_rate: f32,
    seed: u64,
) -> PyResult<(Vec<[u16; 2]>, Vec<i8>, Matrix<'py, f32>)> {
    let (py, (values, width), pairs) =
        (levels.py(), convert::flat(&levels)?, convert::rows(&pairs)?);
    let levels: Vec<&[u8]> = values.chunks_exact(width).collect();
    let residuals = residuals.as_slice_mut()?.as_chunks_mut::<MODES>().0;
    if residuals.len() != levels.len() || levels.is_empty() || pairs.is_empty() {
        return Err(PyValueError::new_err("a tree's arrays are empty or disagree"));
    }
    let settings = TreeSettings { depth, pairs, candidates, samples, learning_rate };
    let (splits, leaves) = py.detach(|| grow(&levels, residuals, &settings, seed));
    let (pairs, thresholds) = splits.iter().map(|split| (split.probes, split.threshold)).unzip();
    Ok((pairs, thresholds, convert::matrix(py, leaves.into_flattened(), MODES)))
}
