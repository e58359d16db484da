//! Three pixels by sixteen channels at a time. Sums stay in 16 bits for a run of steps, which
//! saves one instruction in three.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{BLOCK, Block, Conv, Line};

const PIXELS: usize = 3;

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
pub unsafe fn run(conv: &Conv, input: &[u8], output: &mut [[u8; BLOCK]]) {
    let ((groups, rest), blocks) = (conv.patches.as_chunks::<PIXELS>(), conv.blocks.len());
    for (index, block) in conv.blocks.iter().enumerate() {
        // SAFETY: the caller vouches for `input`.
        unsafe {
            for (group, &patches) in groups.iter().enumerate() {
                for (i, values) in
                    pixels(block, &conv.steps, input, patches).into_iter().enumerate()
                {
                    output[(group * PIXELS + i) * blocks + index] = values;
                }
            }
            for (pixel, &patch) in (groups.len() * PIXELS..).zip(rest) {
                [output[pixel * blocks + index]] = pixels(block, &conv.steps, input, [patch]);
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn pixels<const N: usize>(
    block: &Block,
    steps: &[u32],
    input: &[u8],
    patches: [u32; N],
) -> [[u8; BLOCK]; N] {
    // SAFETY: the caller vouches for four bytes at every step of every patch, and the runs add up
    // to the number of steps and of lines. Each transmute is between plain numbers of one size.
    unsafe {
        let starts = patches.map(|patch| input.as_ptr().add(patch as usize));
        let products = |at: usize| {
            let weights = std::mem::transmute::<Line, [__m256i; 2]>(*block.lines.get_unchecked(at));
            let mut products = [weights; N];
            for (products, start) in products.iter_mut().zip(starts) {
                let four = start.add(*steps.get_unchecked(at) as usize);
                let values = _mm256_set1_epi32(four.cast::<i32>().read_unaligned());
                *products = [
                    _mm256_maddubs_epi16(values, weights[0]),
                    _mm256_maddubs_epi16(values, weights[1]),
                ];
            }
            products
        };
        let mut sums = [std::mem::transmute::<[i32; BLOCK], [__m256i; 2]>(block.biases); N];
        let mut first = 0;
        for &run in &block.runs {
            let mut short = products(first);
            for at in first + 1..first + usize::from(run) {
                for (short, product) in
                    short.as_flattened_mut().iter_mut().zip(products(at).as_flattened())
                {
                    *short = _mm256_add_epi16(*short, *product);
                }
            }
            for (sum, short) in sums.as_flattened_mut().iter_mut().zip(short.as_flattened()) {
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(*short, _mm256_set1_epi16(1)));
            }
            first += usize::from(run);
        }
        let scales = std::mem::transmute::<[f32; BLOCK], [__m256; 2]>(block.scales);
        let mut outputs = [[0; BLOCK]; N];
        for (sums, output) in sums.into_iter().zip(&mut outputs) {
            let low = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(sums[0]), scales[0]));
            let high = _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_cvtepi32_ps(sums[1]), scales[1]));
            let words = _mm256_permute4x64_epi64::<0b11_01_10_00>(_mm256_packs_epi32(low, high));
            let bytes = _mm_packs_epi16(
                _mm256_castsi256_si128(words),
                _mm256_extracti128_si256::<1>(words),
            );
            *output = std::mem::transmute::<__m128i, [u8; BLOCK]>(_mm_max_epi8(
                bytes,
                _mm_setzero_si128(),
            ));
        }
        outputs
    }
}
