//! Each stage of the engine against a slow, obvious twin, on every instruction set of this CPU.

mod boost;
mod cascade;
mod channels;
mod exec;
mod hog;
mod merge;
mod models;
mod net;
mod parts;
mod pyramid;
mod support;
mod warp;
