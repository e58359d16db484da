//! `facefast._native`: arrays in and out, with the GIL released while the engine works.

// PyO3 hands over its arguments by value.
#![allow(clippy::needless_pass_by_value)]

mod convert;
mod fitter;
mod model;
mod train;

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

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        ModelError,
        fitter::Fitter,
        instruction_sets,
        model::Model,
        train::acf::{Booster, Features, false_windows, tree_outputs},
        train::cdpm::{false_placements, place_face, solve_svm},
        train::funnel::{are_negatives, crops, guesses, net_outputs},
        train::landmarks::{probe_levels, regression_tree},
    };

    #[pymodule_export]
    const FORMAT_VERSION: u64 = facefast_engine::model::FORMAT_VERSION;
    #[pymodule_export]
    const CROP_MEAN: u8 = facefast_engine::refine::crop::MEAN;
    #[pymodule_export]
    const CROP_DEVIATION: f32 = facefast_engine::refine::crop::DEVIATION;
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
