//! Where the first level is worth searching. It has three quarters of all pixels, and most of them
//! show sky, walls and clothes. Its faces are too small to be told apart on the second level, but
//! one more layer can tell there where some may be.

use std::ops::Range;

use super::gate::Gate;
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::model::ModelFile;
use crate::net::{Area, Conv, Map, load_layers};

/// The side of the blocks that are chosen, in places of the second level.
pub const BLOCK: usize = 2;

pub struct Focus {
    layer: Conv,
    gate: Gate,
    least: f32,
}

impl Focus {
    /// For maps of `depth` channels, whose border is `reach` wide.
    pub fn load(file: &ModelFile, depth: usize, reach: usize, least: f32) -> Result<Self> {
        let layer = load_layers(file, "focus", depth, &[BLOCK])?.remove(0);
        ensure!(layer.kernel() == 2 * reach + 1, Model, "the focus must see as far as the head");
        Ok(Self { gate: Gate::load(file, "focus.gate", layer.channels())?, layer, least })
    }

    /// For each row of blocks, the runs of them that are to be searched.
    pub fn runs(&self, second: &Map, exec: Exec) -> Vec<Vec<Range<usize>>> {
        let blocks =
            Map::through(std::slice::from_ref(second), &self.layer, Area::WHOLE, 0, exec).remove(0);
        let of_row = |y: usize| {
            let mut runs: Vec<Range<usize>> = Vec::new();
            for (x, _) in
                self.gate.passes(blocks.row(y), self.least).enumerate().filter(|own| own.1)
            {
                match runs.last_mut() {
                    Some(run) if run.end == x => run.end += 1,
                    _ => runs.push(x..x + 1),
                }
            }
            runs
        };
        (0..blocks.height).map(of_row).collect()
    }
}
