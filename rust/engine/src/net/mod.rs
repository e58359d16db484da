//! Convolutional networks in 8-bit integers, with rectified 7-bit values between their layers.
//!
//! One kernel, [`Conv`], serves both kinds: a [`Net`] turns each small square into a few numbers,
//! and a [`Map`] holds a padded layer's values over a whole picture.

mod area;
mod conv;
mod map;

pub use area::Area;
pub use conv::{Conv, Plan, Weights};
pub use map::Map;

use crate::error::{Result, ensure};
use crate::model::ModelFile;
use crate::simd::{Isa, dispatch};

/// Reads the arrays `<prefix>.<layer>.weights`, `.biases` and `.scales` of a layer for each stride.
pub fn load_layers(
    file: &ModelFile,
    prefix: &str,
    mut depth: usize,
    strides: &[usize],
) -> Result<Vec<Conv>> {
    ensure!((1..=16).contains(&strides.len()), Model, "a net needs 1 to 16 layers");
    let mut layers = Vec::new();
    for (i, &stride) in strides.iter().enumerate() {
        let (values, dimensions) = file.array(&format!("{prefix}.{i}.weights"))?;
        let weights = Weights {
            values,
            kernel: dimensions.get(1).copied().unwrap_or(0),
            biases: file.array(&format!("{prefix}.{i}.biases"))?.0,
            scales: file.array(&format!("{prefix}.{i}.scales"))?.0,
        };
        layers.push(Conv::new(&weights, depth, stride)?);
        depth = weights.biases.len();
    }
    Ok(layers)
}

/// Unpadded convolutions down to one pixel, and then a linear head in floating point. It takes up
/// to `BATCH` inputs at a time, so that the last layers' weights are fetched once for all.
pub struct Net<const OUTPUTS: usize, const BATCH: usize> {
    /// The values in one input.
    pub inputs: usize,
    layers: Vec<(Conv, Plan)>,
    /// A row for each channel of the last convolution, and then the biases.
    head: Vec<[f32; OUTPUTS]>,
}

/// The values before and after a layer, kept from one batch to the next.
pub struct Scratch([Vec<u8>; 2]);

impl<const OUTPUTS: usize, const BATCH: usize> Net<OUTPUTS, BATCH> {
    /// A net for squares of `side` pixels. Outputs that `<prefix>.head` has no column for are 0.
    pub fn load(
        file: &ModelFile,
        prefix: &str,
        layers: Vec<Conv>,
        mut side: usize,
    ) -> Result<Self> {
        let (inputs, mut planned) = (side * side * layers[0].depth(), Vec::new());
        for layer in layers {
            ensure!(layer.kernel() <= side, Model, "a kernel must fit its input");
            let (depth, stride) = (layer.depth(), layer.stride());
            let out = (side - layer.kernel()) / stride + 1;
            let start = |i: usize| {
                (i / (out * out) * side * side + (i / out % out * side + i % out) * stride) * depth
            };
            let plan = layer.plan(side * depth, (0..BATCH * out * out).map(start));
            planned.push((layer, plan));
            side = out;
        }
        let rows = planned[planned.len() - 1].0.channels() + 1;
        let (values, _) = file.array::<f32>(&format!("{prefix}.head"))?;
        let columns = values.len() / rows;
        ensure!(
            side == 1
                && (1..=OUTPUTS).contains(&columns)
                && values.len() == rows * columns
                && values.iter().all(|w| w.abs() < 1e6),
            Model,
            "a net must end in one pixel, and a head that fits it"
        );
        let row = |own: &[f32]| std::array::from_fn(|i| own.get(i).copied().unwrap_or(0.0));
        Ok(Self { inputs, layers: planned, head: values.chunks_exact(columns).map(row).collect() })
    }

    /// For batches of up to `count` inputs.
    pub fn scratch(&self, count: usize) -> Scratch {
        let sizes = self.layers.iter().map(|(layer, plan)| plan.len() / BATCH * layer.channels());
        let largest = sizes.fold(self.inputs, usize::max) * count.min(BATCH);
        Scratch([vec![0; largest], vec![0; largest]])
    }

    /// Where a batch's inputs are to be written: row by row, in values up to 127.
    pub fn slots<'a>(
        &self,
        scratch: &'a mut Scratch,
    ) -> impl Iterator<Item = &'a mut [u8]> + use<'a, OUTPUTS, BATCH> {
        scratch.0[0].chunks_exact_mut(self.inputs)
    }

    /// The outputs for the inputs in the first `count` slots.
    pub fn run<'a>(
        &'a self,
        isa: Isa,
        scratch: &'a mut Scratch,
        count: usize,
    ) -> impl Iterator<Item = [f32; OUTPUTS]> + 'a {
        let [mut from, mut to] = scratch.0.each_mut();
        for (layer, plan) in &self.layers {
            layer.run(isa, plan, from, &mut to[..plan.len() / BATCH * count * layer.channels()]);
            std::mem::swap(&mut from, &mut to);
        }
        let (&biases, rows) = self.head.split_last().expect("the head has its biases");
        from.chunks_exact(rows.len()).take(count).map(move |values| {
            dispatch!(isa, _simd => {
                let mut sums = biases;
                for (row, &value) in rows.iter().zip(values) {
                    for (sum, weight) in sums.iter_mut().zip(row) {
                        *sum += weight * f32::from(value);
                    }
                }
                sums
            })
        })
    }
}
