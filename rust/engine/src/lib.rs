//! The detection engine of facefast.
//!
//! ```
//! use facefast_engine::{Detector, Exec, Image, Layout, Options};
//!
//! // This file also holds the variants "fast" and "accurate".
//! let file = std::fs::read("../../python/facefast/models/default.safetensors")?;
//! let detector = Detector::from_bytes(&file, Some("fast"))?;
//!
//! // The bytes after this file's header are 48 x 56 grey levels.
//! let pgm = std::fs::read("tests/face.pgm")?;
//! let picture = Image::new(&pgm[pgm.len() - 48 * 56..], 48, 56, Layout::Gray)?;
//! let options = Options { threshold: 0.1, ..detector.options() };
//! let faces = detector.detect(&picture, &options, Exec::parallel())?;
//! assert_eq!(faces.len(), 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A picture passes through [`image`], [`pyramid`], [`features`], [`cascade`], [`merge`] and
//! [`refine`]. [`detector`] composes those stages for each kind of model, [`net`] runs their nets,
//! [`model`] reads their files, [`track`] follows faces through a video, and [`train`] holds the
//! inner loops of training.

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
pub mod track;
pub mod train;

pub use detector::{Detector, Face, Options};
pub use error::Error;
pub use exec::Exec;
pub use image::{Image, Layout};
