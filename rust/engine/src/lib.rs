//! The detection engine. A picture passes through [`image`]; then [`channels`] and [`pyramid`], or
//! [`hog`]; then [`cascade`] and [`net`], or a mixture of parts; then [`merge`] and [`landmarks`].
//! [`acf`], [`funnel`] and [`cdpm`] compose those stages, [`detector`] is the front of all three,
//! [`model`] reads their files, and [`train`] holds the inner loops of training.

pub mod acf;
pub mod cascade;
pub mod cdpm;
pub mod channels;
pub mod detector;
pub mod error;
pub mod exec;
pub mod funnel;
pub mod geometry;
pub mod hog;
pub mod image;
pub mod landmarks;
pub mod merge;
pub mod model;
pub mod net;
pub mod profile;
pub mod pyramid;
pub mod simd;
pub mod train;
