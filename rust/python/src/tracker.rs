//! The tracker, and its measure of movement.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use facefast_engine::detector::{Face, Options};
use facefast_engine::error::Error;
use facefast_engine::exec::Exec;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::simd::Isa;
use facefast_engine::track::motion::{Cells, Fits};
use facefast_engine::track::{self, Frame, Search, Settings};
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{self, OrRaise, Pixels, column};
use crate::faces;
use crate::fitter::Fitter;
use crate::model::Model;

#[pyclass(module = "facefast._native")]
pub struct Tracker {
    engine: track::Tracker,
    model: Py<Model>,
    sizes: SizeRange,
    threshold: f32,
    frontal_only: bool,
    style: Option<String>,
    exec: Exec,
    fitter: Option<Py<Fitter>>,
    fit: bool,
}

#[pymethods]
impl Tracker {
    #[new]
    #[pyo3(signature = (
        model, *, every, patience, memory, start, keep, of_larger, min_size, max_size, threshold,
        frontal_only, style, threads, fitter, fit
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        model: Py<Model>,
        every: Option<NonZeroUsize>,
        patience: usize,
        memory: usize,
        start: f32,
        keep: f32,
        of_larger: f32,
        min_size: f32,
        max_size: f32,
        threshold: f32,
        frontal_only: bool,
        style: Option<String>,
        threads: Option<usize>,
        fitter: Option<Py<Fitter>>,
        fit: bool,
    ) -> PyResult<Self> {
        let engine =
            track::Tracker::new(Settings { every, patience, memory, start, keep, of_larger });
        let (sizes, exec) =
            (SizeRange { min: min_size, max: max_size }, convert::exec(threads, None)?);
        Ok(Self { engine, model, sizes, threshold, frontal_only, style, exec, fitter, fit })
    }

    /// Moves on to the next frame, and tells whether it starts a shot.
    fn advance(&mut self, pixels: Pixels) -> PyResult<bool> {
        Ok(self.engine.advance(&convert::image(&pixels, false)?))
    }

    /// How far the whole picture has moved since the frame before, in pixels of x and y.
    fn pan(&self) -> [f32; 2] {
        self.engine.pan()
    }

    /// The fields of `Faces` for that frame. `search` is called with a region and two sizes.
    fn faces<'py>(
        &mut self,
        pixels: Pixels<'py>,
        bgr: bool,
        found: Option<Bound<'py, PyAny>>,
        search: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, bgr)?);
        let Self { sizes, threshold, frontal_only, exec, .. } = *self;
        let (detector, style) = (&self.model.get().detector, self.style.as_deref());
        let points = faces::points(self.fitter.as_ref().map(Py::get), self.fit);
        let options = Options { sizes, threshold, frontal_only, style, points };
        let shape = faces::shape(detector, points);
        let found = found.map(|own| faces::read(&own, shape)).transpose()?;
        // The engine's errors cannot hold one of Python's, such as that of Ctrl-C.
        let raised = OnceLock::new();
        let search = search.as_ref().map(|search| {
            |region: [usize; 4], SizeRange { min, max }| {
                Python::attach(|py| faces::read(&search.bind(py).call1((region, min, max))?, shape))
                    .map_err(|error| Error::Input(raised.get_or_init(|| error).to_string()))
            }
        });
        let tracked = py.detach(|| {
            let search = search.as_ref().map(|own| own as Search);
            self.engine.faces(&Frame { image, detector, options, exec, search }, found)
        });
        let tracked = raised.into_inner().map_or(tracked.or_raise(), Err)?;
        let ids = column(py, &tracked, |own| own.id);
        let predicted = column(py, &tracked, |own| own.predicted);
        let shown: Vec<Face> = tracked.into_iter().map(|own| own.face).collect();
        let fields = faces::fields(py, &shown, shape)?;
        fields.set_item(intern!(py, "track_id"), ids)?;
        fields.set_item(intern!(py, "predicted"), predicted)?;
        Ok(fields)
    }
}

/// The shift from the middle of `after` at which `before` fits best, and its correlation there. Both
/// hold levels from 0 to 255, or NaN. `least` and `detour` are as for the engine's `Fits`.
#[pyfunction]
pub fn best_shift(
    before: PyReadonlyArray2<f32>,
    after: PyReadonlyArray2<f32>,
    least: usize,
    detour: f32,
) -> PyResult<([f32; 2], f32)> {
    let cells = |matrix| {
        convert::flat(matrix).map(|(levels, columns)| Cells { columns, levels: levels.to_vec() })
    };
    let (before, after) = (cells(&before)?, cells(&after)?);
    let more = [0, 1].map(|axis| after.size()[axis].saturating_sub(before.size()[axis]));
    if more.contains(&0) {
        return Err(PyValueError::new_err("the second picture must be wider and higher"));
    }
    let reach = more.map(|cells| cells.div_ceil(2));
    Ok(Fits::new(Isa::best(), &before, &after, reach, least).best(detour))
}
