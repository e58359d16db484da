//! `facefast._native`: arrays in and out, with the GIL released while the engine works.

// PyO3 hands over its arguments by value.
#![allow(clippy::needless_pass_by_value)]

mod convert;
mod faces;
mod fitter;
mod model;
mod packed;
mod resample;
mod tracker;
mod train;

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

pyo3::create_exception!(
    facefast,
    ModelError,
    pyo3::exceptions::PyValueError,
    "A model that cannot be used."
);

/// The instruction sets that this CPU can run, the fastest first.
#[pyfunction]
fn instruction_sets() -> Vec<&'static str> {
    facefast_engine::simd::Isa::available().map(facefast_engine::simd::Isa::name).collect()
}

/// The indices of the boxes that greedy suppression keeps, the best first.
#[pyfunction]
#[pyo3(signature = (boxes, scores, groups, inside, of_larger = 0.0))]
fn distinct(
    boxes: PyReadonlyArray2<f32>,
    scores: Vec<f32>,
    groups: Vec<i64>,
    inside: f32,
    of_larger: f32,
) -> PyResult<Vec<usize>> {
    let rects = convert::rects(&boxes)?;
    if [scores.len(), groups.len()] != [rects.len(); 2] {
        return Err(pyo3::exceptions::PyValueError::new_err(
            "expected a score and a group for each box",
        ));
    }
    Ok(facefast_engine::merge::distinct(&rects, &scores, &groups, inside, of_larger))
}

#[pymodule]
mod _native {
    use facefast_engine::train::crops::Sample;

    #[pymodule_export]
    use super::{
        ModelError, distinct,
        fitter::Fitter,
        instruction_sets,
        model::Model,
        packed::{packed, padded},
        resample::{reduced, turned},
        tracker::{Tracker, best_shift},
        train::acf::{Booster, Features, false_windows, tree_outputs},
        train::cdpm::{false_placements, place_face, solve_svm},
        train::funnel::{are_negatives, cells, crops, guesses, net_outputs, tiles},
        train::landmarks::{probe_levels, regression_tree},
    };

    #[pymodule_export]
    const FORMAT_VERSION: u64 = facefast_engine::model::FORMAT_VERSION;
    #[pymodule_export]
    const CROP_MEAN: u8 = facefast_engine::refine::crop::MEAN;
    #[pymodule_export]
    const CROP_DEVIATION: f32 = facefast_engine::refine::crop::DEVIATION;
    #[pymodule_export]
    const CROP_FIELDS: [&str; Sample::FIELDS.len()] = Sample::FIELDS;
    #[pymodule_export]
    const CELL: usize = facefast_engine::features::cells::CELL;
    #[pymodule_export]
    const CELL_DEPTH: usize = facefast_engine::features::cells::DEPTH;
    #[pymodule_export]
    const FUNNEL_VIEWS: usize = facefast_engine::detector::funnel::VIEWS;
    #[pymodule_export]
    const SHAPE_MODES: usize = facefast_engine::refine::landmarks::MODES;
    #[pymodule_export]
    const MAX_PIXELS: usize = facefast_engine::image::MAX_PIXELS;
    #[pymodule_export]
    const NO_FEATURE: u16 = facefast_engine::cascade::soft::NO_FEATURE;
    #[pymodule_export]
    const SCORE_UNIT: f32 = facefast_engine::cascade::soft::SCORE_UNIT;
    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
