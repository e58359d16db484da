//! What a window is described by: aggregate channels for the trees, HOG for the filters, and
//! standardised cells for a dense net.

pub mod cells;
pub mod channels;
pub mod hog;
