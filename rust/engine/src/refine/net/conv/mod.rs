//! `out = clamp(round((weights . patch + bias) * scale), 0, 127)` for each pixel and channel.
//!
//! Values lie by row, column and channel, so a patch is `kernel` runs of neighbouring bytes. They
//! have 7 bits, so that two products never overflow 16 bits.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use crate::error::{Result, ensure};
use crate::simd::{Isa, prefetch};

/// The output channels that are computed together, and the inputs that each takes at a step.
const BLOCK: usize = 16;
const STEP: usize = 4;
const MAX_CHANNELS: usize = 512;

pub struct Weights {
    /// By output channel, row, column and input channel.
    pub values: Vec<i8>,
    pub kernel: usize,
    pub biases: Vec<i32>,
    pub scales: Vec<f32>,
}

/// One step's weights: a cache line.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([[i8; STEP]; BLOCK]);

struct Block {
    lines: Vec<Line>,
    #[cfg(target_arch = "x86_64")]
    runs: Vec<u8>,
    biases: [i32; BLOCK],
    scales: [f32; BLOCK],
}

pub struct Conv {
    blocks: Vec<Block>,
    /// Where each output pixel's patch starts, and where each step lies in a patch.
    patches: Vec<u32>,
    steps: Vec<u32>,
    input_length: usize,
    side: usize,
}

impl Conv {
    /// A layer for inputs of `side` by `side` pixels with `depth` channels.
    pub fn new(weights: &Weights, (side, depth): (usize, usize), stride: usize) -> Result<Self> {
        let (kernel, channels) = (weights.kernel, weights.biases.len());
        ensure!(
            (1..=side.min(8)).contains(&kernel)
                && (1..=kernel).contains(&stride)
                && (kernel * depth).is_multiple_of(STEP),
            Model,
            "a kernel must fit its input, be at most 8 wide and no narrower than its stride; the first must be 4 or 8 wide"
        );
        ensure!(
            (BLOCK..=MAX_CHANNELS).contains(&channels) && channels.is_multiple_of(BLOCK),
            Model,
            "a layer's channels must be a multiple of {BLOCK}, up to {MAX_CHANNELS}"
        );
        let (run, patch) = (kernel * depth, kernel * kernel * depth);
        ensure!(
            weights.values.len() == channels * patch
                && weights.scales.len() == channels
                && weights.scales.iter().all(|scale| (0.0..=1.0).contains(scale))
                && weights.biases.iter().all(|bias| bias.unsigned_abs() <= 1 << 29),
            Model,
            "the arrays of a layer disagree in length, or are out of range"
        );
        let block = |first: usize| {
            let line = |at: usize| {
                let weight =
                    |channel: usize, i: usize| weights.values[(first + channel) * patch + at + i];
                Line(std::array::from_fn(|channel| std::array::from_fn(|i| weight(channel, i))))
            };
            let lines: Vec<Line> = (0..patch).step_by(STEP).map(line).collect();
            Block {
                #[cfg(target_arch = "x86_64")]
                runs: avx2::runs(&lines),
                lines,
                biases: std::array::from_fn(|i| weights.biases[first + i]),
                scales: std::array::from_fn(|i| weights.scales[first + i]),
            }
        };
        let out = (side - kernel) / stride + 1;
        Ok(Self {
            blocks: (0..channels).step_by(BLOCK).map(block).collect(),
            patches: (0..out * out)
                .map(|i| ((i / out * side + i % out) * stride * depth) as u32)
                .collect(),
            steps: (0..patch)
                .step_by(STEP)
                .map(|at| (at / run * side * depth + at % run) as u32)
                .collect(),
            input_length: side * side * depth,
            side: out,
        })
    }

    /// The output's side and channels.
    pub fn output(&self) -> (usize, usize) {
        (self.side, self.blocks.len() * BLOCK)
    }

    /// Asks for one of so many `parts` of the weights.
    pub fn prefetch(&self, part: usize, parts: usize) {
        let [first, end] = [part, part + 1].map(|part| part * self.steps.len() / parts);
        self.blocks.iter().for_each(|block| prefetch(&block.lines[first..end]));
    }

    pub fn run(&self, isa: Isa, input: &[u8], output: &mut [u8]) {
        let input = &input[..self.input_length];
        let output = &mut output.as_chunks_mut().0[..self.patches.len() * self.blocks.len()];
        match isa {
            Isa::Portable(_) => portable::run(self, input, output),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the CPU has VNNI, and `input` is whole, so it holds every step of every patch.
            Isa::Avx2(cpu) if cpu.has_avx512() => unsafe { avx512::run(self, input, output) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: the CPU has AVX2, and `input` is whole, so it holds every step of every patch.
            Isa::Avx2(_) => unsafe { avx2::run(self, input, output) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `input` is whole, so it holds every step of every patch.
            Isa::Neon(_) => unsafe { neon::run(self, input, output) },
        }
    }
}
