//! AVX-512 with its dot product of four bytes: a step of a block is one instruction.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{BLOCK, Conv, Line};

const PIXELS: usize = 8;

/// # Safety
///
/// The CPU must have AVX-512 VNNI, and `input` must hold every step of every patch.
#[target_feature(enable = "avx512f,avx512vnni")]
pub unsafe fn run(conv: &Conv, input: &[u8], output: &mut [[u8; BLOCK]]) {
    // SAFETY: the caller vouches for `input`.
    unsafe {
        match conv.blocks.len() {
            count if count.is_multiple_of(3) => blocks::<3>(conv, input, output),
            count if count.is_multiple_of(2) => blocks::<2>(conv, input, output),
            _ => blocks::<1>(conv, input, output),
        }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn blocks<const B: usize>(conv: &Conv, input: &[u8], output: &mut [[u8; BLOCK]]) {
    let whole = conv.patches.len() / PIXELS * PIXELS;
    for block in (0..conv.blocks.len()).step_by(B) {
        // SAFETY: the caller vouches for `input`.
        unsafe {
            for pixel in (0..whole).step_by(PIXELS) {
                tile::<PIXELS, B>(conv, pixel, block, input, output);
            }
            for pixel in whole..conv.patches.len() {
                tile::<1, B>(conv, pixel, block, input, output);
            }
        }
    }
}

/// `P` pixels from `pixel` on, by `B` blocks from `block` on.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn tile<const P: usize, const B: usize>(
    conv: &Conv,
    pixel: usize,
    block: usize,
    input: &[u8],
    output: &mut [[u8; BLOCK]],
) {
    let (patches, blocks) = (&conv.patches[pixel..][..P], &conv.blocks[block..][..B]);
    let lines: [&[Line]; B] = std::array::from_fn(|b| &blocks[b].lines[..conv.steps.len()]);
    // SAFETY: the caller vouches for four bytes at every step of every patch. Each transmute is
    // between plain numbers of one size.
    unsafe {
        let starts: [*const u8; P] =
            std::array::from_fn(|p| input.as_ptr().add(patches[p] as usize));
        let biases: [__m512i; B] = std::array::from_fn(|b| std::mem::transmute(blocks[b].biases));
        let mut sums = [biases; P];
        for (at, &step) in conv.steps.iter().enumerate() {
            for (sums, start) in sums.iter_mut().zip(starts) {
                let values =
                    _mm512_set1_epi32(start.add(step as usize).cast::<i32>().read_unaligned());
                for (sum, lines) in sums.iter_mut().zip(lines) {
                    *sum = _mm512_dpbusd_epi32(
                        *sum,
                        values,
                        std::mem::transmute::<Line, __m512i>(lines[at]),
                    );
                }
            }
        }
        for (p, sums) in sums.into_iter().enumerate() {
            let output = &mut output[(pixel + p) * conv.blocks.len() + block..][..B];
            for ((sum, block), output) in sums.into_iter().zip(blocks).zip(output) {
                let scales = std::mem::transmute::<[f32; BLOCK], __m512>(block.scales);
                let rounded = _mm512_cvtps_epi32(_mm512_mul_ps(_mm512_cvtepi32_ps(sum), scales));
                let bytes =
                    _mm512_cvtsepi32_epi8(_mm512_max_epi32(rounded, _mm512_setzero_si512()));
                *output = std::mem::transmute::<__m128i, [u8; BLOCK]>(bytes);
            }
        }
    }
}
