//! Finds the boxes that may touch a box, so that merging is not quadratic in a crowd.

use crate::geometry::Rect;

/// Boxes sorted by size class, then by the grid row and column of their top left corner. The
/// grid's pitch is the class's largest side.
pub struct Neighbors {
    entries: Vec<(u64, usize)>,
    classes: Vec<u32>,
}

fn size_class(side: f32) -> u32 {
    (side as u32).clamp(1, 1 << 29).ilog2() + 1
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
    pub fn new(rects: impl Iterator<Item = Rect>) -> Self {
        let place = |rect: Rect| {
            let class = size_class(rect.width().max(rect.height()));
            key(class, grid(rect.y0, class), grid(rect.x0, class))
        };
        let mut entries: Vec<_> = rects.map(place).zip(0..).collect();
        entries.sort_unstable();
        let mut classes: Vec<u32> = entries.iter().map(|(key, _)| (key >> 58) as u32).collect();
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
                let (start, end) = (key(class, row, left), key(class, row, right));
                let first = self.entries.partition_point(|(key, _)| *key < start);
                let run = self.entries[first..].iter().take_while(|(key, _)| *key <= end);
                run.for_each(|&(_, index)| visit(index));
            }
        }
    }
}
