//! What the training of a funnel's nets calls.

use facefast_engine::detector::Kind;
use facefast_engine::detector::funnel::Funnel;
use facefast_engine::exec::Exec;
use facefast_engine::features::cells::{self as engine_cells, CELL, DEPTH};
use facefast_engine::pyramid::SizeRange;
use facefast_engine::refine::crop::{Crop, CropSpec};
use facefast_engine::refine::guess::OUTPUTS;
use facefast_engine::refine::looks::BATCH;
use facefast_engine::simd::Isa;
use facefast_engine::train::crops::crops as spoiled_crops;
use numpy::PyReadonlyArray2;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::convert::{self, Array, Matrix, OrRaise, Pixels, array, column, table};
use crate::model::Model;

fn funnel(model: &Model) -> PyResult<&Funnel> {
    match &model.detector.kind {
        Kind::Funnel(funnel) => Ok(funnel),
        _ => Err(PyTypeError::new_err("the model is not a funnel")),
    }
}

#[derive(IntoPyObject)]
pub struct Guesses<'py> {
    center: Array<'py, f32>,
    height: Array<'py, f32>,
    /// In radians.
    roll: Array<'py, f32>,
    score: Array<'py, f32>,
}

/// The guesses that a funnel leaves.
#[pyfunction]
pub fn guesses<'py>(model: &Model, pixels: Pixels<'py>, min_size: f32) -> PyResult<Guesses<'py>> {
    let (py, image, funnel) = (pixels.py(), convert::image(&pixels, false)?, funnel(model)?);
    let sizes = SizeRange::at_least(min_size);
    let guesses = py.detach(|| funnel.guesses(&image, sizes, Exec::serial())).or_raise()?;
    Ok(Guesses {
        center: table(py, &guesses, 2, |guess| guess.center),
        height: column(py, &guesses, |guess| guess.size[1]),
        roll: column(py, &guesses, |guess| guess.roll),
        score: column(py, &guesses, |guess| guess.score),
    })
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

/// A net's input for each row of `samples`, whose columns are `CROP_FIELDS`.
#[pyfunction]
pub fn crops<'py>(
    pixels: Pixels<'py>,
    samples: PyReadonlyArray2<f32>,
    side: usize,
    color: bool,
    bulge: f32,
) -> PyResult<Matrix<'py, u8>> {
    let (py, image, samples) =
        (pixels.py(), convert::image(&pixels, false)?, convert::rows(&samples)?);
    let (spec, isa, mut inputs) = (CropSpec { side, color, bulge }, Isa::best(), Vec::new());
    let take = |crop: &mut Crop| {
        let start = inputs.len();
        inputs.resize(start + side * side * spec.depth(), 0);
        crop.standardize(isa, &mut inputs[start..]);
    };
    py.detach(|| spoiled_crops(&image, samples, &spec, take)).or_raise()?;
    Ok(convert::matrix(py, inputs, side * side * spec.depth()))
}

/// The grey levels of a square for each row of `samples`, and the colours of its cells.
#[pyfunction]
pub fn tiles<'py>(
    pixels: Pixels<'py>,
    samples: PyReadonlyArray2<f32>,
    side: usize,
) -> PyResult<(Array<'py, u8>, Array<'py, u32>)> {
    let (py, image, samples) =
        (pixels.py(), convert::image(&pixels, false)?, convert::rows(&samples)?);
    let (mut gray, mut colors) = (Vec::new(), Vec::new());
    let take = |crop: &mut Crop| {
        gray.extend_from_slice(&crop.gray);
        let rows = crop.colors.chunks_exact(side / 2).step_by(CELL / 2);
        colors.extend(rows.flat_map(|row| row.iter().step_by(CELL / 2)));
    };
    let spec = CropSpec { side, color: true, bulge: 0.0 };
    py.detach(|| spoiled_crops(&image, samples, &spec, take)).or_raise()?;
    let shape = |side| [samples.len(), side, side];
    Ok((
        array(py, &shape(side), gray.into_iter()),
        array(py, &shape(side.div_ceil(CELL)), colors.into_iter()),
    ))
}

/// What a dense net sees of a grey picture whose cells have these colours.
#[pyfunction]
pub fn cells<'py>(gray: Pixels<'py>, colors: PyReadonlyArray2<u32>) -> PyResult<Array<'py, u8>> {
    let (py, image, (colors, width)) =
        (gray.py(), convert::image(&gray, false)?, convert::flat(&colors)?);
    let height = colors.len() / width;
    if [width, height] != [image.width() / CELL, image.height() / CELL] {
        return Err(PyValueError::new_err("expected a colour for each cell"));
    }
    let mut values = vec![0; colors.len() * DEPTH];
    py.detach(|| {
        let (exec, rows) = (Exec::serial(), values.chunks_exact_mut(width * DEPTH));
        let row = |y: usize, out: &mut [u32]| out.copy_from_slice(&colors[y * width..][..width]);
        engine_cells::compute(
            exec.isa,
            &image.to_planes(false, exec),
            [0..height, 0..width],
            row,
            rows,
        );
    });
    Ok(array(py, &[height, width, DEPTH], values.into_iter()))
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
    let fitting = funnel(model)?.refiner.nets.get(net).filter(|(_, net)| net.inputs == length);
    let (_, net) =
        fitting.ok_or_else(|| PyTypeError::new_err("no such net, or crops of another size"))?;
    let (mut scratch, mut outputs) = (net.scratch(BATCH), Vec::new());
    for batch in values.chunks(BATCH * length) {
        batch
            .chunks(length)
            .zip(net.slots(&mut scratch))
            .for_each(|(crop, slot)| slot.copy_from_slice(crop));
        outputs.extend(net.run(isa, &mut scratch, batch.len() / length).flatten());
    }
    Ok(convert::matrix(crops.py(), outputs, OUTPUTS))
}
