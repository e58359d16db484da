//! The even and the odd windows keep their totals in a vector each.

use std::arch::asm;
#[allow(clippy::wildcard_imports)]
use std::arch::x86_64::*;

use super::{GROUP, Tree, WINDOWS};

const EVEN: u32 = 0x5555_5555;

/// # Safety
///
/// The CPU must have AVX2, and `windows` must reach 32 bytes past every offset.
#[target_feature(enable = "avx2")]
pub unsafe fn run(trees: &[Tree], windows: &[u8], wanted: u32, scores: &mut [i16; WINDOWS]) -> u32 {
    let picks = [_mm256_set1_epi16(1), _mm256_set1_epi16(1 << 8)];
    let mut totals = [_mm256_setzero_si256(); 2];
    let mut dead = totals;
    let mut step = |tree: &Tree| {
        let answer = |node: usize| {
            // SAFETY: the caller vouches for 32 bytes at every offset.
            let load = |offset: u32| unsafe {
                _mm256_loadu_si256(windows.as_ptr().add(offset as usize).cast())
            };
            let difference =
                _mm256_sub_epi8(load(tree.offsets[node][0]), load(tree.offsets[node][1]));
            let threshold = i32::from_ne_bytes(tree.thresholds[node].map(i8::cast_unsigned));
            _mm256_cmpgt_epi8(difference, _mm256_set1_epi32(threshold))
        };
        let side = answer(0);
        let mut second = _mm256_blendv_epi8(answer(1), answer(2), side);
        // SAFETY: this is no instruction. It hides that the lanes are masks, or the compiler would
        // find a longer way to the leaf.
        unsafe { asm!("/* {0} */", inout(ymm_reg) second, options(pure, nomem, nostack)) };
        let leaf = _mm256_sub_epi8(_mm256_and_si256(side, _mm256_set1_epi8(2)), second);
        // SAFETY: these are four bytes each, and any four bytes are an `i32`.
        let (leaves, rejection) = unsafe {
            (
                std::mem::transmute::<[i8; 4], i32>(tree.leaves),
                std::mem::transmute::<[i16; 2], i32>(tree.rejection),
            )
        };
        let values = _mm256_shuffle_epi8(_mm256_set1_epi32(leaves), leaf);
        for half in 0..2 {
            totals[half] =
                _mm256_add_epi16(totals[half], _mm256_maddubs_epi16(picks[half], values));
            dead[half] = _mm256_or_si256(
                dead[half],
                _mm256_cmpgt_epi16(_mm256_set1_epi32(rejection), totals[half]),
            );
        }
        (_mm256_movemask_epi8(dead[0]) as u32 & EVEN)
            | (_mm256_movemask_epi8(dead[1]) as u32 & !EVEN)
    };
    let (groups, rest) = trees.as_chunks::<GROUP>();
    let mut rejected = 0;
    for group in groups {
        for tree in group {
            rejected = step(tree);
        }
        if wanted & !rejected == 0 {
            return 0;
        }
    }
    for tree in rest {
        rejected = step(tree);
    }
    // SAFETY: two vectors are 32 lanes of 16 bits, and any bits are an `i16`.
    let totals = unsafe { std::mem::transmute::<[__m256i; 2], [[i16; 16]; 2]>(totals) };
    *scores = std::array::from_fn(|lane| totals[lane % 2][lane / 2]);
    wanted & !rejected
}
