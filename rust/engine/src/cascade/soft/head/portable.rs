//! One window after another.

use super::{Tree, WINDOWS};

pub fn run(trees: &[Tree], windows: &[u8], wanted: u32, scores: &mut [i16; WINDOWS]) -> u32 {
    let mut alive = 0;
    for (lane, score) in scores.iter_mut().enumerate().filter(|(lane, _)| wanted >> lane & 1 == 1) {
        *score = 0;
        let survives = trees.iter().all(|tree| {
            let answer = |node: usize| {
                let [a, b] = tree.offsets[node].map(|offset| windows[offset as usize + lane]);
                usize::from(a.wrapping_sub(b).cast_signed() > tree.thresholds[node][0])
            };
            let side = answer(0);
            *score += i16::from(tree.leaves[2 * side + answer(1 + side)]);
            *score >= tree.rejection[0]
        });
        alive |= u32::from(survives) << lane;
    }
    alive
}
