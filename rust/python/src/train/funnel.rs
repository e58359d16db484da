//! What the training of a funnel's nets calls.

use facefast_engine::detector::Kind;
use facefast_engine::detector::funnel::Funnel;
use facefast_engine::exec::Exec;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::refine::guess::{Guess, OUTPUTS};
use facefast_engine::train::crops::crops as engine_crops;
use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::convert::{self, Array, Matrix, OrRaise, Pixels, array};
use crate::model::Model;

fn funnel(model: &Model) -> PyResult<&Funnel> {
    match &model.detector.kind {
        Kind::Funnel(funnel) => Ok(funnel),
        _ => Err(PyTypeError::new_err("the model is not a funnel")),
    }
}

/// A row for each guess that a funnel leaves: centre, height, roll in radians, and score.
#[pyfunction]
pub fn guesses<'py>(
    model: &Model,
    pixels: Pixels<'py>,
    min_size: f32,
) -> PyResult<Matrix<'py, f32>> {
    let (py, image, funnel) = (pixels.py(), convert::image(&pixels, false)?, funnel(model)?);
    let sizes = SizeRange::at_least(min_size);
    let guesses = py.detach(|| funnel.guesses(&image, sizes, Exec::serial())).or_raise()?;
    let row = |g: &Guess| [g.center[0], g.center[1], g.size[1], g.roll, g.score];
    Ok(convert::matrix(py, guesses.iter().flat_map(row).collect(), 5))
}

/// Whether each box is far enough from the labels to be a negative.
#[pyfunction]
pub fn are_negatives<'py>(
    boxes: PyReadonlyArray2<'py, f32>,
    faces: PyReadonlyArray2<f32>,
    ignored: PyReadonlyArray2<f32>,
    max_overlap: f32,
) -> PyResult<Array<'py, bool>> {
    let rects = convert::rects(&boxes)?;
    let exclusions = convert::exclusions(&faces, &ignored, max_overlap)?;
    Ok(array(boxes.py(), &[rects.len()], rects.iter().map(|rect| exclusions.allow(rect))))
}

/// A net's input for each row of `samples`.
#[pyfunction]
pub fn crops<'py>(
    pixels: Pixels<'py>,
    samples: PyReadonlyArray2<f32>,
    context: f32,
    side: usize,
    color: bool,
) -> PyResult<Matrix<'py, u8>> {
    let (py, image, samples) =
        (pixels.py(), convert::image(&pixels, false)?, convert::rows(&samples)?);
    let crops = py.detach(|| engine_crops(&image, samples, context, side, color)).or_raise()?;
    Ok(convert::matrix(py, crops, side * side * if color { 3 } else { 1 }))
}

/// What one of a funnel's nets makes of crops, a row for each.
#[pyfunction]
#[pyo3(signature = (model, net, crops, isa = None))]
pub fn net_outputs<'py>(
    model: &Model,
    net: usize,
    crops: PyReadonlyArray2<'py, u8>,
    isa: Option<&str>,
) -> PyResult<Matrix<'py, f32>> {
    let ((values, length), isa) = (convert::flat(&crops)?, convert::exec(None, isa)?.isa);
    let fitting = funnel(model)?.nets.get(net).filter(|net| net.spec.inputs() == length);
    let net =
        fitting.ok_or_else(|| PyTypeError::new_err("no such net, or crops of another size"))?;
    let mut scratch = net.scratch();
    let run = |crop| net.run(isa, &mut scratch, |input| input.copy_from_slice(crop));
    Ok(convert::matrix(crops.py(), values.chunks_exact(length).flat_map(run).collect(), OUTPUTS))
}
