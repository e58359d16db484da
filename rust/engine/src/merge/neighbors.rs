//! Finds the boxes that may touch a box, so that merging is not quadratic in a crowd.

use crate::geometry::Rect;

/// Boxes sorted by size class, then by the grid row and column of their top left corner. The
/// grid's pitch is the class's largest side.
pub struct Neighbors {
    entries: Vec<((u32, i32, i32), usize)>,
    classes: Vec<u32>,
}

fn size_class(side: f32) -> u32 {
    (side as u32).clamp(1, 1 << 29).ilog2() + 1
}

fn grid(coordinate: f32, class: u32) -> i32 {
    (coordinate.floor() as i32) >> class
}

impl Neighbors {
    pub fn new(rects: impl Iterator<Item = Rect>) -> Self {
        let key = |rect: Rect| {
            let class = size_class(rect.width().max(rect.height()));
            (class, grid(rect.y0, class), grid(rect.x0, class))
        };
        let mut entries: Vec<_> = rects.map(key).zip(0..).collect();
        entries.sort_unstable();
        let mut classes: Vec<u32> = entries.iter().map(|(key, _)| key.0).collect();
        classes.dedup();
        Self { entries, classes }
    }

    /// Calls `visit` with the index of every box that overlaps `rect`, and of some that do not.
    /// Boxes too small or too large for an intersection over union of `least` may be left out.
    pub fn around(&self, rect: &Rect, least: f32, mut visit: impl FnMut(usize)) {
        let side = rect.width().max(rect.height());
        let alike = size_class(0.99 * side * least)..=size_class(1.01 * side / least);
        for &class in self.classes.iter().filter(|class| alike.contains(class)) {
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
