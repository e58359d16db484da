//! Sixteen windows at a time.

#[allow(clippy::wildcard_imports)]
use std::arch::aarch64::*;

use super::{GROUP, Tree, WINDOWS};

const BITS: [u16; 8] = [1, 2, 4, 8, 16, 32, 64, 128];

/// # Safety
///
/// `windows` must reach 32 bytes past every offset.
pub unsafe fn run(trees: &[Tree], windows: &[u8], wanted: u32, scores: &mut [i16; WINDOWS]) -> u32 {
    let mut survivors = 0;
    for (half, scores) in scores.as_chunks_mut::<16>().0.iter_mut().enumerate() {
        let wanted = wanted >> (16 * half) & 0xffff;
        // SAFETY: NEON is part of aarch64, the caller vouches for 32 bytes at every offset, and the
        // other loads and the store cover exactly the arrays that they are given.
        let alive = unsafe {
            let bits = vld1q_u16(BITS.as_ptr());
            let mut alive =
                [0, 8].map(|first| vandq_u16(bits, vdupq_n_u16((wanted >> first) as u16)));
            let mut totals = [vdupq_n_s16(0); 2];
            for group in trees.chunks(GROUP) {
                if vmaxvq_u16(vorrq_u16(alive[0], alive[1])) == 0 {
                    break;
                }
                for tree in group {
                    let answer = |node: usize| {
                        let load = |offset: u32| {
                            vld1q_s8(windows.as_ptr().add(offset as usize + 16 * half).cast())
                        };
                        let [a, b] = tree.offsets[node].map(load);
                        vcgtq_s8(vsubq_s8(a, b), vdupq_n_s8(tree.thresholds[node][0]))
                    };
                    let leaves = tree.leaves.map(|leaf| vdupq_n_s8(leaf));
                    let left = vbslq_s8(answer(1), leaves[1], leaves[0]);
                    let values =
                        vbslq_s8(answer(0), vbslq_s8(answer(2), leaves[3], leaves[2]), left);
                    totals = [
                        vaddw_s8(totals[0], vget_low_s8(values)),
                        vaddw_high_s8(totals[1], values),
                    ];
                    let rejection = vdupq_n_s16(tree.rejection[0]);
                    alive = [0, 1].map(|i| vandq_u16(alive[i], vcgeq_s16(totals[i], rejection)));
                }
            }
            vst1q_s16_x2(scores.as_mut_ptr(), int16x8x2_t(totals[0], totals[1]));
            u32::from(vaddvq_u16(alive[0])) | u32::from(vaddvq_u16(alive[1])) << 8
        };
        survivors |= alive << (16 * half);
    }
    survivors
}
