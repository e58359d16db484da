//! AVX-512 with its dot product of four bytes: a step of a block is one instruction.

#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{BLOCK, Job, Line};

/// # Safety
///
/// The CPU must have AVX-512 VNNI, and `input` must hold every step of every patch.
#[target_feature(enable = "avx512f,avx512vnni")]
pub unsafe fn run(job: Job, output: &mut [[u8; BLOCK]]) {
    // A tile has as many sums as the registers hold, in a shape that wastes few at the layer's end.
    let (pixels, blocks) = (job.patches.len(), job.blocks.len());
    let by = |count: usize| blocks.is_multiple_of(count);
    // SAFETY: the caller vouches for `input`.
    unsafe {
        match pixels {
            ..5 if by(6) => tiles::<1, 6>(job, output),
            ..5 if by(4) => tiles::<1, 4>(job, output),
            ..5 => tiles::<1, 1>(job, output),
            5..9 if by(4) => tiles::<5, 4>(job, output),
            5..9 if by(3) => tiles::<5, 3>(job, output),
            5..9 if by(2) => tiles::<5, 2>(job, output),
            5..9 => tiles::<5, 1>(job, output),
            9 if by(6) => tiles::<3, 6>(job, output),
            _ if by(4) => tiles::<5, 4>(job, output),
            _ if by(2) => tiles::<9, 2>(job, output),
            9 if by(3) => tiles::<3, 3>(job, output),
            _ if by(3) => tiles::<7, 3>(job, output),
            _ => tiles::<9, 1>(job, output),
        }
    }
}

/// The last tile of a block overlaps the one before.
#[inline(never)]
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn tiles<const P: usize, const B: usize>(job: Job, output: &mut [[u8; BLOCK]]) {
    for block in (0..job.blocks.len()).step_by(B) {
        for pixel in (0..job.patches.len()).step_by(P) {
            // SAFETY: the caller vouches for `input`.
            unsafe { tile::<P, B>(job, pixel.min(job.patches.len() - P), block, output) };
        }
    }
}

/// `P` pixels from `pixel` on, by `B` blocks from `block` on.
#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
unsafe fn tile<const P: usize, const B: usize>(
    job: Job,
    pixel: usize,
    block: usize,
    output: &mut [[u8; BLOCK]],
) {
    let (patches, blocks) = (&job.patches[pixel..][..P], &job.blocks[block..][..B]);
    let (stride, zero) = (job.blocks.len(), _mm512_setzero_si512());
    let output = &mut output[pixel * stride + block..][..(P - 1) * stride + B];
    let mut lines: [&[Line]; B] = [&[]; B];
    for (lines, block) in lines.iter_mut().zip(blocks) {
        *lines = &block.lines[..job.steps.len()];
    }
    // SAFETY: the caller vouches for four bytes at every step of every patch, and `output` was cut
    // to the last sum's place. Each transmute is between plain numbers of one size.
    unsafe {
        let (mut starts, mut biases) = ([job.input.as_ptr(); P], [zero; B]);
        for (start, &patch) in starts.iter_mut().zip(patches) {
            *start = start.add(patch as usize);
        }
        for (biases, block) in biases.iter_mut().zip(blocks) {
            *biases = std::mem::transmute::<[i32; BLOCK], __m512i>(block.biases);
        }
        let mut sums = [biases; P];
        for (at, &step) in job.steps.iter().enumerate() {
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
        // Plain counted loops with no way to panic keep the sums in registers.
        #[allow(clippy::needless_range_loop)]
        for b in 0..B {
            let scales = std::mem::transmute::<[f32; BLOCK], __m512>(blocks[b].scales);
            for p in 0..P {
                let rounded =
                    _mm512_cvtps_epi32(_mm512_mul_ps(_mm512_cvtepi32_ps(sums[p][b]), scales));
                let bytes = _mm512_cvtsepi32_epi8(_mm512_max_epi32(rounded, zero));
                *output.get_unchecked_mut(p * stride + b) =
                    std::mem::transmute::<__m128i, [u8; BLOCK]>(bytes);
            }
        }
    }
}
