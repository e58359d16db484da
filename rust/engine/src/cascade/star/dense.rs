//! Equation 1 of Orozco et al. at every root position: the root's response, the bias, and each
//! part's best response less its deformation cost.

use super::component::Component;
use crate::pyramid::Features;
use crate::simd::Isa;

/// The scores of a tile's root positions, row by row.
pub fn scores(component: &Component, features: &Features, isa: Isa) -> Vec<i32> {
    let mut scores = component.root.convolve(&features.roots, isa);
    let across = features.roots.width + 1 - component.root.columns();
    for score in &mut scores {
        *score += component.spec.bias;
    }
    for part in &component.parts {
        let width = features.parts.width + 1 - part.filter.columns();
        let responses = part.filter.convolve(&features.parts, isa);
        let best = part.deformation.transform(&responses, width, isa);
        let (width, [left, top]) = (width - 2 * part.deformation.reach, part.anchor);
        for (y, row) in scores.chunks_exact_mut(across).enumerate() {
            let anchors = best[(2 * y + top) * width + left..].iter().step_by(2);
            row.iter_mut().zip(anchors).for_each(|(score, best)| *score += best);
        }
    }
    scores
}
