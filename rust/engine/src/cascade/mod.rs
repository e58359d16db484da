//! Scoring that gives up on a window early: by boosted trees, or by a root and its parts.

pub mod soft;
pub mod star;
