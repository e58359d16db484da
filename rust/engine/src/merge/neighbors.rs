//! Finds the boxes that overlap a box, so that merging is not quadratic in a crowd.

use crate::geometry::Rect;
use crate::simd::{at_least, at_most};

/// Boxes up to two to this power share one class: a few hundred are compared faster than sorted out.
const SMALLEST_CLASS: u32 = 7;

/// The boxes that are compared at once.
const RUN: usize = 16;

/// Boxes sorted by size class, then by the grid row and column of their top left corner. The
/// grid's pitch is the class's largest side.
pub struct Neighbors {
    entries: Vec<(u64, usize)>,
    classes: Vec<u32>,
    /// The entries' left, top, right and bottom edges, and a run to spare.
    edges: [Vec<f32>; 4],
}

fn size_class(side: f32) -> u32 {
    ((side as u32).clamp(1, 1 << 29).ilog2() + 1).max(SMALLEST_CLASS)
}

fn grid(coordinate: f32, class: u32) -> i32 {
    (coordinate.clamp(-1e8, 1e8) as i32) >> class
}

/// One number that sorts by class, row and column.
fn key(class: u32, row: i32, column: i32) -> u64 {
    let field = |at: i32| (at.clamp(-(1 << 27), 1 << 27) + (1 << 27)) as u64;
    u64::from(class) << 58 | field(row) << 29 | field(column)
}

impl Neighbors {
    pub fn new(rects: &[Rect]) -> Self {
        let place = |rect: &Rect| {
            let class = size_class(rect.longer_side());
            key(class, grid(rect.y0, class), grid(rect.x0, class))
        };
        let mut entries: Vec<_> = rects.iter().map(place).zip(0..).collect();
        entries.sort_unstable();
        let mut classes: Vec<u32> = entries.iter().map(|(key, _)| (key >> 58) as u32).collect();
        classes.dedup();
        let edge = |side: usize| {
            let own = entries.iter().map(|&(_, index)| <[f32; 4]>::from(rects[index])[side]);
            own.chain([0.0; RUN]).collect()
        };
        let edges = std::array::from_fn(edge);
        Self { entries, classes, edges }
    }

    /// Calls `visit` with the index of every box that shares with `rect` more than `least` of the
    /// larger's area, and perhaps of some that come close. A `least` of 0 finds all that overlap.
    pub fn around(&self, rect: &Rect, least: f32, mut visit: impl FnMut(usize)) {
        let (side, least) = (rect.longer_side(), 0.99 * least);
        let alike = size_class(side * least)..=size_class(side / least);
        for &class in self.classes.iter().filter(|class| alike.contains(class)) {
            let (left, right) = (grid(rect.x0, class) - 1, grid(rect.x1, class));
            for row in grid(rect.y0, class) - 1..=grid(rect.y1, class) {
                let after = |column| {
                    self.entries.partition_point(|(own, _)| *own < key(class, row, column))
                };
                let (start, end) = (after(left), after(right + 1));
                for first in (start..end).step_by(RUN) {
                    let mut near =
                        self.sharing(first, rect, least) & !(!0 << (end - first).min(RUN));
                    while near != 0 {
                        visit(self.entries[first + near.trailing_zeros() as usize].1);
                        near &= near - 1;
                    }
                }
            }
        }
    }

    /// A bit for each entry of a run, with no branch, so that it is done in vectors.
    #[inline]
    fn sharing(&self, first: usize, rect: &Rect, least: f32) -> u32 {
        let [x0, y0, x1, y1] = self.edges.each_ref().map(|edges| &edges[first..][..RUN]);
        let mut bits = 0;
        for i in 0..RUN {
            let width = at_least(at_most(x1[i], rect.x1) - at_least(x0[i], rect.x0), 0.0);
            let shared = width * (at_most(y1[i], rect.y1) - at_least(y0[i], rect.y0));
            let larger = at_least((x1[i] - x0[i]) * (y1[i] - y0[i]), rect.area());
            bits |= u32::from(shared > least * larger) << i;
        }
        bits
    }
}
