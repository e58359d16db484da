//! The detection engine, in the order that a picture passes through it:
//! [`image`], [`channels`], [`pyramid`], [`cascade`], [`merge`]. [`acf`] composes those stages into
//! a detector, [`model`] reads it from a file, and [`train`] holds the inner loops of training.

pub mod acf;
pub mod cascade;
pub mod channels;
pub mod error;
pub mod exec;
pub mod geometry;
pub mod image;
pub mod merge;
pub mod model;
pub mod pyramid;
pub mod simd;
pub mod train;
