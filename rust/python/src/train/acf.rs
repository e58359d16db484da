//! What the training of an ACF calls.

use facefast_engine::cascade::soft::Trees;
use facefast_engine::detector::Kind;
use facefast_engine::error::Result;
use facefast_engine::model::from_json;
use facefast_engine::pyramid::{FeatureSpec, Place};
use facefast_engine::train::boost::{self, TreeSettings};
use facefast_engine::train::{lambdas, mine, positives};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::convert::{self, Array, Matrix, OrRaise, Pixels, array};
use crate::model::Model;

/// Computes the features of windows.
#[pyclass(frozen, module = "facefast._native")]
pub struct Features(FeatureSpec);

#[pymethods]
impl Features {
    #[new]
    fn new(settings: &str) -> PyResult<Self> {
        let spec: FeatureSpec = from_json(settings).or_raise()?;
        spec.check().or_raise()?;
        Ok(Self(spec))
    }

    #[getter]
    fn count(&self) -> usize {
        self.0.count()
    }

    /// A window's rows, channels and columns.
    #[getter]
    fn shape(&self) -> (usize, usize, usize) {
        (self.0.cells().1, self.0.channels.count(), self.0.cells().0)
    }

    fn channel_means(&self, pixels: Pixels, scales: Vec<f64>) -> PyResult<Option<Vec<Vec<f64>>>> {
        let image = convert::image(&pixels, false)?;
        Ok(pixels.py().detach(|| lambdas::channel_means(&self.0, &image, &scales)))
    }

    fn of_faces<'py>(
        &self,
        pixels: Pixels<'py>,
        samples: PyReadonlyArray2<f32>,
    ) -> PyResult<Matrix<'py, u8>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let samples: Result<Vec<_>> =
            convert::rows(&samples)?.iter().map(positives::Sample::try_from).collect();
        let features = py.detach(|| positives::features(&self.0, &image, &samples?)).or_raise()?;
        Ok(convert::matrix(py, features, self.0.count()))
    }

    /// `windows` has a row for each: 1 to mirror it, then its level, x and y.
    fn of_windows<'py>(
        &self,
        pixels: Pixels<'py>,
        min_size: f32,
        windows: PyReadonlyArray2<u32>,
    ) -> PyResult<Matrix<'py, u8>> {
        let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
        let window = |row: &[u32; 4]| {
            let [mirrored, level, x, y] = row.map(|n| n as usize);
            (Place { level, y, x }, mirrored == 1)
        };
        let windows: Vec<_> = convert::rows(&windows)?.iter().map(window).collect();
        let features =
            py.detach(|| mine::features(&self.0, &image, min_size, &windows)).or_raise()?;
        Ok(convert::matrix(py, features, self.0.count()))
    }
}

/// A row for each hard negative: view, level, x, y and priority.
#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn false_windows<'py>(
    model: &Model,
    pixels: Pixels<'py>,
    min_size: f32,
    faces: PyReadonlyArray2<f32>,
    ignored: PyReadonlyArray2<f32>,
    max_overlap: f32,
    limit: usize,
    seed: u64,
) -> PyResult<Matrix<'py, f32>> {
    let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
    let Kind::Acf(acf) = &model.detector.kind else {
        return Err(PyTypeError::new_err("the model is not an ACF"));
    };
    let exclusions = convert::exclusions(&faces, &ignored, max_overlap)?;
    let mut table = Vec::new();
    for found in py
        .detach(|| mine::mine(&acf.scanner, &image, min_size, &exclusions, limit, seed))
        .or_raise()?
    {
        table.extend(
            [found.view, found.place.level, found.place.x, found.place.y].map(|n| n as f32),
        );
        table.push(found.priority);
    }
    Ok(convert::matrix(py, table, 5))
}

#[pyclass(module = "facefast._native")]
pub struct Booster(boost::Booster);

#[pymethods]
impl Booster {
    /// `weights` has the positives' first.
    #[new]
    fn new(
        positives: PyReadonlyArray2<u8>,
        negatives: PyReadonlyArray2<u8>,
        weights: PyReadonlyArray1<f32>,
        seed: u64,
    ) -> PyResult<Self> {
        let [first, second] = [convert::flat(&positives)?, convert::flat(&negatives)?]
            .map(|(v, n)| v.chunks_exact(n));
        let (count, weights, exec) =
            (first.len(), weights.as_array().to_vec(), convert::exec(None, None)?);
        let samples: Vec<&[u8]> = first.chain(second).collect();
        positives
            .py()
            .detach(|| boost::Booster::new(&samples, weights, count, seed, exec))
            .map(Self)
            .or_raise()
    }

    /// The next tree's features, thresholds and leaves, and the factor by which the loss fell.
    #[allow(clippy::type_complexity)]
    fn step(
        &mut self,
        py: Python<'_>,
        depth: usize,
        candidates: PyReadonlyArray2<u16>,
        samples: usize,
        learning_rate: f32,
    ) -> PyResult<(Vec<[u16; 2]>, Vec<i8>, Vec<i8>, f64)> {
        let candidates = convert::rows(&candidates)?;
        let (settings, exec) = (
            TreeSettings { depth, candidates, samples, learning_rate },
            convert::exec(None, None)?,
        );
        let (tree, loss) = py.detach(|| self.0.step(settings, exec)).or_raise()?;
        Ok((tree.features, tree.thresholds, tree.leaves, loss))
    }
}

/// Each tree's leaf for each sample: a row a sample.
#[pyfunction]
pub fn tree_outputs<'py>(
    samples: PyReadonlyArray2<'py, u8>,
    features: PyReadonlyArray3<u16>,
    thresholds: PyReadonlyArray2<i8>,
    leaves: PyReadonlyArray2<i8>,
) -> PyResult<Array<'py, i8>> {
    let (py, (values, width), (leaves, leaves_a_tree)) =
        (samples.py(), convert::flat(&samples)?, convert::flat(&leaves)?);
    let trees = Trees {
        depth: leaves_a_tree.trailing_zeros() as usize,
        features: features.as_slice()?.as_chunks().0.to_vec(),
        thresholds: convert::flat(&thresholds)?.0.to_vec(),
        leaves: leaves.to_vec(),
        rejections: vec![i32::MIN; leaves.len() / leaves_a_tree],
    };
    trees.check(width).or_raise()?;
    let exec = convert::exec(None, None)?;
    let outputs = |block: &[u8]| -> Vec<i8> {
        let of_sample = |sample: &[u8]| {
            (0..trees.count()).map(|tree| trees.leaf(tree, |i| sample[i])).collect::<Vec<_>>()
        };
        block.chunks_exact(width).flat_map(of_sample).collect()
    };
    let outputs = py.detach(|| exec.map(values.chunks(256 * width).collect(), outputs).concat());
    Ok(array(py, &[values.len() / width, trees.count()], outputs.into_iter()))
}
