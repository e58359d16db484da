//! The part of a map that is worth computing, in square blocks.

use std::ops::Range;

/// For each row of blocks, its runs of columns, from left to right.
pub type Runs = [Vec<Range<usize>>];

#[derive(Clone, Copy)]
pub struct Area<'a> {
    runs: &'a Runs,
    /// A block's side in pixels of the map.
    side: usize,
}

impl<'a> Area<'a> {
    pub const WHOLE: Self = Self { runs: &[], side: 1 };

    /// The last row of blocks stands for any below it too.
    pub fn new(runs: &'a Runs, side: usize) -> Self {
        Self { runs, side }
    }

    /// The same part, of the map that a layer with this stride makes.
    pub fn after(self, stride: usize) -> Self {
        Self { side: self.side.div_ceil(stride), ..self }
    }

    /// Cuts some rows into strips, each with its columns within a map's `width`.
    pub fn strips(
        self,
        rows: Range<usize>,
        width: usize,
    ) -> impl Iterator<Item = (Range<usize>, Vec<Range<usize>>)> {
        let (Self { runs, side }, mut top) = (self, rows.start);
        std::iter::from_fn(move || {
            let block = (top / side).min(runs.len().saturating_sub(1));
            let other = (block + 1..runs.len()).find(|&next| runs[next] != runs[block]);
            let strip = top..other.map_or(rows.end, |next| rows.end.min(next * side));
            let within = |run: &Range<usize>| run.start * side..width.min(run.end * side);
            let columns = match runs.get(block) {
                Some(own) => own.iter().map(within).filter(|run| !run.is_empty()).collect(),
                None => std::iter::once(0..width).collect(),
            };
            top = strip.end;
            (!strip.is_empty()).then_some((strip, columns))
        })
    }
}
