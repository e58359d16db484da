//! A rectangle of HOG cells, in full and in the eigenspace.

use std::ops::Range;

use super::{MIDDLE, PLANES};
use crate::simd::LANES;

/// 18 signed orientations, 9 unsigned, 4 energies, and a flag for a cell outside the picture.
pub const VALUES: usize = 32;

/// The most rows of places that a filter scores together in the eigenspace. So many follow a map's
/// last row, with arbitrary contents.
pub const SPARE_ROWS: usize = 6;

/// Values are below 128, and 300 stands for 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(32))]
pub struct Cell(pub [u8; VALUES]);

impl Cell {
    pub const OUTSIDE: Self = {
        let mut values = [0; VALUES];
        values[VALUES - 1] = 127;
        Self(values)
    };
}

#[derive(Default)]
pub struct HogMap {
    pub width: usize,
    pub height: usize,
    /// The length of a row, with room for two vectors after it.
    pub stride: usize,
    pub cells: Vec<Cell>,
    /// By row, plane and column. A value holds two coordinates of its cell, but in the last plane
    /// the last coordinate of its cell and of the next.
    pub reduced: Vec<i16>,
}

impl HogMap {
    /// Gives the map a new size and arbitrary contents.
    pub fn reshape(&mut self, width: usize, height: usize) {
        (self.width, self.height, self.stride) = (width, height, width + 2 * LANES);
        let size = self.cells.len().max(self.stride * (height + SPARE_ROWS));
        self.cells.resize(size, Cell::OUTSIDE);
        self.reduced.resize(size * PLANES, 0);
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[Cell] {
        &self.cells[y * self.stride..][..self.width]
    }

    /// Marks the cells of a row that are not `inside` the picture, and pairs its last coordinates.
    #[inline(always)]
    pub(super) fn finish_row(&mut self, y: usize, inside: Range<usize>) {
        let planes = &mut self.reduced[y * PLANES * self.stride..][..PLANES * self.stride];
        for run in [0..inside.start, inside.end..self.width] {
            self.cells[y * self.stride..][run.clone()].fill(Cell::OUTSIDE);
            for plane in planes.chunks_exact_mut(self.stride) {
                plane[run.clone()].fill(MIDDLE << 8 | MIDDLE);
            }
        }
        let last = &mut planes[(PLANES - 1) * self.stride..][..=self.width.next_multiple_of(LANES)];
        for x in 0..last.len() - 1 {
            last[x] = last[x] & 127 | (last[x + 1] & 127) << 8;
        }
    }
}
