//! What the training of a CDPM calls.

use facefast_engine::detector::Kind;
use facefast_engine::detector::cdpm::Cdpm;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::train::latent::{self, Example, Label};
use facefast_engine::train::svm::{CHUNK, Problem, Row, Solver};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::convert::{self, Matrix, OrRaise, Pixels};
use crate::model::Model;

/// A row for each example: component, score, overlap, box, each part's `dx` and `dy`, and any
/// trace; and a row of its cells.
type Examples<'py> = (Matrix<'py, f32>, Matrix<'py, u8>);

fn examples<'py>(py: Python<'py>, found: &[Example]) -> Option<Examples<'py>> {
    let first = found.first()?;
    let mut table = Vec::new();
    for example in found {
        table.extend([example.component as f32, example.score, example.overlap]);
        table.extend(<[f32; 4]>::from(example.rect));
        table.extend(example.shifts.as_flattened().iter().map(|&shift| f32::from(shift)));
        table.extend(
            example.trace.iter().flat_map(|own| [own.deformation as f32, own.hypothesis as f32]),
        );
    }
    let cells = found.iter().map(|example| &example.cells[..]).collect::<Vec<_>>().concat();
    let columns = table.len() / found.len();
    Some((convert::matrix(py, table, columns), convert::matrix(py, cells, first.cells.len())))
}

fn cdpm(model: &Model) -> PyResult<&Cdpm> {
    match &model.detector.kind {
        Kind::Cdpm(cdpm) => Ok(cdpm),
        _ => Err(PyTypeError::new_err("the model is not a CDPM")),
    }
}

/// Where a CDPM puts a labelled face, if anywhere.
#[pyfunction]
pub fn place_face<'py>(
    model: &Model,
    pixels: Pixels<'py>,
    sizes: (f32, f32),
    face: [f32; 4],
    min_overlap: f32,
    component: Option<usize>,
) -> PyResult<Option<Examples<'py>>> {
    let (py, image, cdpm) = (pixels.py(), convert::image(&pixels, false)?, cdpm(model)?);
    let (sizes, label) = (
        SizeRange { min: sizes.0, max: sizes.1 },
        Label { face: face.into(), min_overlap, component },
    );
    let found = py.detach(|| latent::place(cdpm, &image, sizes, &label)).or_raise()?;
    Ok(examples(py, found.as_slice()))
}

/// A CDPM's worst false positives, if it has any.
#[pyfunction]
pub fn false_placements<'py>(
    model: &Model,
    pixels: Pixels<'py>,
    min_size: f32,
    faces: PyReadonlyArray2<f32>,
    ignored: PyReadonlyArray2<f32>,
    max_overlap: f32,
    limit: usize,
) -> PyResult<Option<Examples<'py>>> {
    let (py, image, cdpm) = (pixels.py(), convert::image(&pixels, false)?, cdpm(model)?);
    let exclusions = convert::exclusions(&faces, &ignored, max_overlap)?;
    let found =
        py.detach(|| latent::mine(cdpm, &image, min_size, &exclusions, limit)).or_raise()?;
    Ok(examples(py, &found))
}

fn check_signals(py: Python<'_>) -> PyResult<()> {
    py.check_signals()
}

type Vector<'py> = Bound<'py, PyArray1<f32>>;

/// Each component's weights, each row's alpha and loss, and the primal and dual objectives.
/// `blocks` hold the rows' bytes, and `rows` their component, label and example.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn solve_svm<'py>(
    blocks: Vec<PyReadonlyArray2<'py, i8>>,
    scale: f32,
    floats: PyReadonlyArray2<'py, f32>,
    bounds: Vec<f32>,
    rows: PyReadonlyArray2<i64>,
    components: usize,
    costs: PyReadonlyArray1<f32>,
    alphas: PyReadonlyArray1<f32>,
    tolerance: f64,
) -> PyResult<(Matrix<'py, f32>, Vector<'py>, Vector<'py>, f64, f64)> {
    const MOST_ROUNDS: usize = 500;
    let (py, (floats, width), table) =
        (floats.py(), convert::flat(&floats)?, convert::rows(&rows)?);
    let blocks = blocks.iter().map(convert::flat).collect::<PyResult<Vec<_>>>()?;
    let bytes: Vec<&[i8]> =
        blocks.iter().flat_map(|(values, length)| values.chunks_exact(*length)).collect();
    let (costs, alphas) = (costs.as_slice()?, alphas.as_slice()?.to_vec());
    let length = bytes.first().map_or(1, |row| row.len());
    if !length.is_multiple_of(CHUNK)
        || width != bounds.len()
        || bytes.iter().any(|row| row.len() != length)
        || [floats.len() / width, table.len(), costs.len(), alphas.len()] != [bytes.len(); 4]
        || table.iter().any(|row| row[0] as usize >= components)
    {
        return Err(PyValueError::new_err("the SVM's arrays are empty or disagree"));
    }
    let row = |(i, &[component, label, example]): (usize, &[i64; 3])| Row {
        bytes: bytes[i].as_chunks().0,
        floats: &floats[i * width..][..width],
        component: component as usize,
        label: label as f32,
        example,
        cost: costs[i],
    };
    let problem = Problem {
        rows: table.iter().enumerate().map(row).collect(),
        components,
        scale,
        bounds: &bounds,
    };
    let exec = convert::exec(None, None)?;
    let (solver, (primal, dual)) = py.detach(|| {
        let (mut solver, mut signal) = (Solver::new(problem, alphas, 0, exec), Ok(()));
        let mut objectives = solver.objectives();
        for _ in 0..MOST_ROUNDS {
            if signal.is_err() || objectives.0 - objectives.1 <= tolerance * objectives.0 {
                break;
            }
            solver.descend(|| {
                signal = Python::attach(check_signals);
                signal.is_ok()
            });
            objectives = solver.objectives();
        }
        signal.map(|()| (solver, objectives))
    })?;
    let weights = convert::matrix(py, solver.weights(), length + width);
    Ok((weights, solver.alphas.into_pyarray(py), solver.losses.into_pyarray(py), primal, dual))
}
