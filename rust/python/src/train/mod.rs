//! The inner loops of training, for each kind of model.

pub mod acf;
pub mod cdpm;
pub mod funnel;
pub mod landmarks;
