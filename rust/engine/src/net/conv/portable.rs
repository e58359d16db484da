//! One pixel after another.

use super::{BLOCK, Job, STEP};

pub fn run(job: Job, output: &mut [[u8; BLOCK]]) {
    for (&patch, output) in job.patches.iter().zip(output.chunks_exact_mut(job.blocks.len())) {
        for (block, output) in job.blocks.iter().zip(output) {
            let mut sums = block.biases;
            for (line, &step) in block.lines.iter().zip(job.steps) {
                let values = &job.input[(patch + step) as usize..][..STEP];
                for (sum, weights) in sums.iter_mut().zip(line.0) {
                    *sum += (0..STEP)
                        .map(|i| i32::from(weights[i]) * i32::from(values[i]))
                        .sum::<i32>();
                }
            }
            for ((output, sum), scale) in output.iter_mut().zip(sums).zip(block.scales) {
                *output = (sum as f32 * scale).round_ties_even().clamp(0.0, 127.0) as u8;
            }
        }
    }
}
