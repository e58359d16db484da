//! The detection engine. A picture passes through [`image`], [`pyramid`], [`features`], [`cascade`],
//! [`merge`] and [`refine`]. [`detector`] composes those stages for each kind of model, [`net`] runs their nets, [`model`]
//! reads their files, and [`train`] holds the inner loops of training.

pub mod cascade;
pub mod detector;
pub mod error;
pub mod exec;
pub mod features;
pub mod geometry;
pub mod image;
pub mod merge;
pub mod model;
pub mod net;
pub mod profile;
pub mod pyramid;
pub mod refine;
pub mod simd;
pub mod train;
