//! Finds the boxes that may touch a box, so that merging is not quadratic in a crowd.

use crate::geometry::Rect;

/// Boxes sorted by size class, then by the grid row and column of their top left corner. The
/// grid's pitch is the class's largest side.
pub struct Neighbors {
    entries: Vec<((u32, i32, i32), usize)>,
    classes: Vec<u32>,
}

fn grid(coordinate: f32, class: u32) -> i32 {
    (coordinate.floor() as i32) >> class
}

impl Neighbors {
    pub fn new(rects: impl Iterator<Item = Rect>) -> Self {
        let key = |rect: Rect| {
            let class = (rect.width().max(rect.height()) as u32).clamp(1, 1 << 29).ilog2() + 1;
            (class, grid(rect.y0, class), grid(rect.x0, class))
        };
        let mut entries: Vec<_> = rects.map(key).zip(0..).collect();
        entries.sort_unstable();
        let mut classes: Vec<u32> = entries.iter().map(|(key, _)| key.0).collect();
        classes.dedup();
        Self { entries, classes }
    }

    /// Calls `visit` with the index of every box that overlaps `rect`, and of some that do not.
    pub fn around(&self, rect: &Rect, mut visit: impl FnMut(usize)) {
        for &class in &self.classes {
            let (left, right) = (grid(rect.x0, class) - 1, grid(rect.x1, class));
            for row in grid(rect.y0, class) - 1..=grid(rect.y1, class) {
                let first = self.entries.partition_point(|(key, _)| *key < (class, row, left));
                let run =
                    self.entries[first..].iter().take_while(|(key, _)| *key <= (class, row, right));
                run.for_each(|&(_, index)| visit(index));
            }
        }
    }
}
