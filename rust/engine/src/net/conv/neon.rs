//! One pixel by sixteen channels at a time, with no instruction beyond those of every aarch64.

#[allow(clippy::wildcard_imports)]
use std::arch::aarch64::*;

use super::{BLOCK, Job};

/// # Safety
///
/// `input` must hold every step of every patch.
pub unsafe fn run(job: Job, output: &mut [[u8; BLOCK]]) {
    for (index, block) in job.blocks.iter().enumerate() {
        for (&patch, output) in
            job.patches.iter().zip(output[index..].iter_mut().step_by(job.blocks.len()))
        {
            // SAFETY: NEON is part of aarch64, the caller vouches for four bytes at every step, and
            // the other loads and the store stay inside the arrays that they are given.
            unsafe {
                // Two channels in each vector, and two lanes for each channel.
                let mut sums = [vdupq_n_s32(0); 8];
                for (line, &step) in block.lines.iter().zip(job.steps) {
                    let four = job
                        .input
                        .as_ptr()
                        .add((patch + step) as usize)
                        .cast::<i32>()
                        .read_unaligned();
                    let values = vreinterpretq_s8_s32(vdupq_n_s32(four));
                    for i in 0..4 {
                        let weights = vld1q_s8(line.0.as_ptr().add(4 * i).cast());
                        sums[2 * i] = vpadalq_s16(
                            sums[2 * i],
                            vmull_s8(vget_low_s8(weights), vget_low_s8(values)),
                        );
                        sums[2 * i + 1] =
                            vpadalq_s16(sums[2 * i + 1], vmull_high_s8(weights, values));
                    }
                }
                let words = [0, 1, 2, 3].map(|i| {
                    let sum = vaddq_s32(
                        vpaddq_s32(sums[2 * i], sums[2 * i + 1]),
                        vld1q_s32(block.biases.as_ptr().add(4 * i)),
                    );
                    vqmovn_s32(vcvtnq_s32_f32(vmulq_f32(
                        vcvtq_f32_s32(sum),
                        vld1q_f32(block.scales.as_ptr().add(4 * i)),
                    )))
                });
                let [low, high] = [0, 2].map(|i| vqmovn_s16(vcombine_s16(words[i], words[i + 1])));
                vst1q_s8(
                    output.as_mut_ptr().cast(),
                    vmaxq_s8(vcombine_s8(low, high), vdupq_n_s8(0)),
                );
            }
        }
    }
}
