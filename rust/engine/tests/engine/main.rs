//! Each stage of the engine against a slow, obvious twin, on every instruction set of this CPU.

mod boost;
mod cascade;
mod channels;
mod merge;
mod net;
mod pyramid;
mod support;
