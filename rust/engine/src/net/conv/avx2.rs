//! Six pixels by sixteen channels at a time. Sums stay in 16 bits for a run of steps, which saves
//! one instruction in three. The smaller the weights, the longer the runs.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{BLOCK, Block, Job, Line};

const PIXELS: usize = 6;

/// Cuts a block's steps into the longest runs in which no input can overflow a lane of 16 bits.
pub fn runs(lines: &[Line]) -> Vec<u8> {
    const LIMIT: i32 = i16::MAX as i32 / 127;
    // For each lane, which takes two weights a step, the sums of those above and below 0.
    let add = |reach: [[i32; 2]; 2 * BLOCK], line: &Line| {
        std::array::from_fn(|lane| {
            let [a, b] = [0, 1].map(|i| i32::from(line.0[lane / 2][lane % 2 * 2 + i]));
            [reach[lane][0] + a.max(0) + b.max(0), reach[lane][1] - a.min(0) - b.min(0)]
        })
    };
    let (mut runs, mut reach) = (vec![0], [[0; 2]; 2 * BLOCK]);
    for line in lines {
        reach = add(reach, line);
        match runs.last_mut() {
            Some(run) if *run < u8::MAX && reach.as_flattened().iter().all(|&sum| sum <= LIMIT) => {
                *run += 1;
            }
            _ => {
                runs.push(1);
                reach = add([[0; 2]; 2 * BLOCK], line);
            }
        }
    }
    runs
}

/// # Safety
///
/// The CPU must have AVX2, and `input` must hold every step of every patch.
#[target_feature(enable = "avx2")]
pub unsafe fn run(job: Job, output: &mut [[u8; BLOCK]]) {
    let blocks = job.blocks.len();
    for (index, block) in job.blocks.iter().enumerate() {
        for (patches, output) in job.patches.chunks(PIXELS).zip(output.chunks_mut(PIXELS * blocks))
        {
            let (job, output) = (Job { patches, ..job }, &mut output[index..]);
            // SAFETY: the caller vouches for the job.
            unsafe {
                match patches.len() {
                    1 => pixels::<1>(job, block, output),
                    2 => pixels::<2>(job, block, output),
                    3 => pixels::<3>(job, block, output),
                    4 => pixels::<4>(job, block, output),
                    5 => pixels::<5>(job, block, output),
                    _ => pixels::<PIXELS>(job, block, output),
                }
            }
        }
    }
}

/// One block of a job of `N` patches.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn pixels<const N: usize>(job: Job, block: &Block, output: &mut [[u8; BLOCK]]) {
    // SAFETY: the caller vouches for four bytes at every step of every patch, and the runs add up
    // to the number of steps and of lines. Each transmute is between plain numbers of one size.
    unsafe {
        let mut starts = [job.input.as_ptr(); N];
        for (start, &patch) in starts.iter_mut().zip(&job.patches[..N]) {
            *start = start.add(patch as usize);
        }
        // The registers are full of short sums, so these are kept in memory.
        let mut sums = [std::mem::transmute::<[i32; BLOCK], [__m256i; 2]>(block.biases); N];
        let sums = std::hint::black_box(&mut sums);
        let (mut line, mut step) = (block.lines.as_ptr(), job.steps.as_ptr());
        for &run in &block.runs {
            let mut short = [[_mm256_setzero_si256(); 2]; N];
            let end = step.add(run.into());
            loop {
                let (weights, at) = (line.cast::<[__m256i; 2]>().read(), step.read() as usize);
                for (short, start) in short.iter_mut().zip(starts) {
                    let four = start.add(at).cast::<i32>().read_unaligned();
                    add_products(short, _mm256_set1_epi32(four), weights);
                }
                (line, step) = (line.add(1), step.add(1));
                if step == end {
                    break;
                }
            }
            for (sum, short) in sums.as_flattened_mut().iter_mut().zip(short.as_flattened()) {
                let wide = _mm256_madd_epi16(*short, _mm256_set1_epi16(1));
                std::ptr::write_volatile(sum, _mm256_add_epi32(std::ptr::read_volatile(sum), wide));
            }
        }
        let scales = std::mem::transmute::<[f32; BLOCK], [__m256; 2]>(block.scales);
        for (i, sums) in sums.iter().enumerate() {
            let low = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(sums[0]), scales[0]));
            let high = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(sums[1]), scales[1]));
            let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
            let bytes = _mm_packs_epi16(
                _mm256_castsi256_si128(words),
                _mm256_extracti128_si256::<1>(words),
            );
            output[i * job.blocks.len()] = std::mem::transmute::<__m128i, [u8; BLOCK]>(
                _mm_max_epi8(bytes, _mm_setzero_si128()),
            );
        }
    }
}

/// In assembly, since the compiler would start all products first, and run out of registers.
#[inline]
#[target_feature(enable = "avx2")]
fn add_products([first, second]: &mut [__m256i; 2], values: __m256i, weights: [__m256i; 2]) {
    // SAFETY: these instructions touch nothing but the registers that they name.
    unsafe {
        std::arch::asm!(
            "vpmaddubsw {product}, {values}, {low}",
            "vpmaddubsw {values}, {values}, {high}",
            "vpaddw {first}, {first}, {product}",
            "vpaddw {second}, {second}, {values}",
            first = inout(ymm_reg) *first,
            second = inout(ymm_reg) *second,
            values = inout(ymm_reg) values => _,
            product = out(ymm_reg) _,
            low = in(ymm_reg) weights[0],
            high = in(ymm_reg) weights[1],
            options(nomem, nostack, preserves_flags),
        );
    }
}
