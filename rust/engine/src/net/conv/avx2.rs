//! Up to four pixels by sixteen channels at a time, in eight registers.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{BLOCK, Block, Conv};

const PIXELS: usize = 4;

/// # Safety
///
/// The CPU must have AVX2, and `input` must hold every step of every patch.
#[target_feature(enable = "avx2")]
pub unsafe fn run(conv: &Conv, input: &[u8], output: &mut [[u8; BLOCK]]) {
    let (groups, rest) = conv.patches.as_chunks::<PIXELS>();
    for (index, block) in conv.blocks.iter().enumerate() {
        let mut outputs = output[index..].iter_mut().step_by(conv.blocks.len());
        // SAFETY: the caller vouches for `input`.
        unsafe {
            for &patches in groups {
                pixels(block, &conv.steps, input, patches, &mut outputs);
            }
            for &patch in rest {
                pixels(block, &conv.steps, input, [patch], &mut outputs);
            }
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn pixels<'a, const N: usize>(
    block: &Block,
    steps: &[u32],
    input: &[u8],
    patches: [u32; N],
    outputs: &mut impl Iterator<Item = &'a mut [u8; BLOCK]>,
) {
    // SAFETY: the caller vouches for four bytes at every step of every patch. Each transmute is
    // between 64 or 16 bytes of plain numbers.
    unsafe {
        let starts = patches.map(|patch| input.as_ptr().add(patch as usize));
        let mut sums = [std::mem::transmute::<[i32; BLOCK], [__m256i; 2]>(block.biases); N];
        let ones = _mm256_set1_epi16(1);
        for (line, &step) in block.lines.iter().zip(steps) {
            let weights = std::mem::transmute::<super::Line, [__m256i; 2]>(*line);
            for (sums, start) in sums.iter_mut().zip(starts) {
                let values =
                    _mm256_set1_epi32(start.add(step as usize).cast::<i32>().read_unaligned());
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = _mm256_add_epi32(
                        *sum,
                        _mm256_madd_epi16(_mm256_maddubs_epi16(values, weights), ones),
                    );
                }
            }
        }
        let scales = std::mem::transmute::<[f32; BLOCK], [__m256; 2]>(block.scales);
        for (sums, output) in sums.into_iter().zip(outputs) {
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
    }
}
