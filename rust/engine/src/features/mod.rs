//! What a window is described by: aggregate channels for the trees, and HOG for the filters.

pub mod channels;
pub mod hog;
