//! Closer looks at the few windows that a cascade lets through: nets that correct a guess from its
//! crop, and trees that fit 68 points.

pub mod crop;
pub mod guess;
pub mod landmarks;
pub mod looks;
