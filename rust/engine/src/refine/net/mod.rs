//! A tiny convolutional network in 8-bit integers: unpadded convolutions with rectified 7-bit
//! outputs, down to one pixel, and then a linear layer in floating point.

mod conv;

pub use conv::{Conv, Weights};

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::model::ModelFile;
use crate::simd::{Isa, dispatch};

pub const MAX_SIDE: usize = 96;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetSpec {
    /// The input's width and height.
    pub side: usize,
    /// Whether the input has three channels, or one.
    pub color: bool,
    /// One for each convolution.
    pub strides: Vec<usize>,
}

impl NetSpec {
    fn depth(&self) -> usize {
        if self.color { 3 } else { 1 }
    }

    pub fn inputs(&self) -> usize {
        self.side * self.side * self.depth()
    }
}

pub struct Net<const OUTPUTS: usize> {
    pub spec: NetSpec,
    layers: Vec<Conv>,
    /// A row for each channel of the last convolution, and then the biases.
    head: Vec<[f32; OUTPUTS]>,
}

/// The activations before and after a layer, kept from one input to the next.
pub struct Scratch([Vec<u8>; 2]);

impl<const OUTPUTS: usize> Net<OUTPUTS> {
    /// Reads the arrays `<prefix>.<layer>.weights`, `.biases` and `.scales`, and `<prefix>.head`.
    pub fn load(file: &ModelFile, prefix: &str, spec: &NetSpec) -> Result<Self> {
        ensure!(
            (4..=MAX_SIDE).contains(&spec.side) && spec.side.is_multiple_of(2),
            Model,
            "a net's side must be even, from 4 to {MAX_SIDE}"
        );
        ensure!((1..=16).contains(&spec.strides.len()), Model, "a net needs 1 to 16 layers");
        let (mut layers, mut shape) = (Vec::new(), (spec.side, spec.depth()));
        for (i, &stride) in spec.strides.iter().enumerate() {
            let (values, dimensions) = file.array(&format!("{prefix}.{i}.weights"))?;
            let weights = Weights {
                values,
                kernel: dimensions.get(1).copied().unwrap_or(0),
                biases: file.array(&format!("{prefix}.{i}.biases"))?.0,
                scales: file.array(&format!("{prefix}.{i}.scales"))?.0,
            };
            let layer = Conv::new(&weights, shape, stride)?;
            shape = layer.output();
            layers.push(layer);
        }
        let (head, _) = file.array::<f32>(&format!("{prefix}.head"))?;
        ensure!(
            shape.0 == 1
                && head.len() == (shape.1 + 1) * OUTPUTS
                && head.iter().all(|w| w.abs() < 1e6),
            Model,
            "a net must end in one pixel, and a head that fits it"
        );
        Ok(Self { spec: spec.clone(), layers, head: head.as_chunks().0.to_vec() })
    }

    /// Other work pushes the weights out of the cache. This fetches them a part at a time, while
    /// there is something else to do.
    pub fn prefetch(&self, part: usize, parts: usize) {
        self.layers.iter().for_each(|layer| layer.prefetch(part, parts));
    }

    pub fn scratch(&self) -> Scratch {
        let sizes =
            self.layers.iter().map(Conv::output).map(|(side, channels)| side * side * channels);
        let largest = sizes.fold(self.spec.inputs(), usize::max);
        Scratch([vec![0; largest], vec![0; largest]])
    }

    /// The outputs for the input that `fill` writes, row by row, in values up to 127.
    pub fn run(
        &self,
        isa: Isa,
        scratch: &mut Scratch,
        fill: impl FnOnce(&mut [u8]),
    ) -> [f32; OUTPUTS] {
        let [mut from, mut to] = scratch.0.each_mut();
        fill(&mut from[..self.spec.inputs()]);
        for layer in &self.layers {
            layer.run(isa, from, to);
            std::mem::swap(&mut from, &mut to);
        }
        let (&biases, rows) = self.head.split_last().expect("the head has its biases");
        dispatch!(isa, _simd => {
            let mut sums = biases;
            for (row, &value) in rows.iter().zip(from.iter()) {
                for (sum, weight) in sums.iter_mut().zip(row) {
                    *sum += weight * f32::from(value);
                }
            }
            sums
        })
    }
}
