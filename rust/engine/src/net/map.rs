//! A layer's values over a whole picture, inside a border as wide as their reader needs.

use std::ops::Range;

use super::Conv;
use crate::exec::Exec;
use crate::image::Planes;

pub struct Map {
    /// One plane, with each pixel's channels side by side.
    values: Planes,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    border: usize,
}

impl Map {
    /// A map of each size, with `outside` all around it. `write` is given a map's index, some of
    /// its rows, and the memory of each. A thread's share is cut into so many `pieces`.
    pub fn filled(
        sizes: &[(usize, usize)],
        (depth, border, outside): (usize, usize, u8),
        exec: Exec,
        pieces: usize,
        write: impl Fn(usize, Range<usize>, &mut dyn Iterator<Item = &mut [u8]>) + Sync,
    ) -> Vec<Self> {
        let new = |&(width, height): &(usize, usize)| {
            Planes::new((width + 2 * border) * depth, height + 2 * border, 1)
        };
        let mut all: Vec<Planes> = sizes.iter().map(new).collect();
        Planes::fill(&mut all, exec, pieces, |i, mut band| {
            let ((width, height), rows) = (sizes[i], band.rows());
            let mut inner = Vec::with_capacity(rows.len());
            for (y, row) in rows.clone().zip(band.rows_mut()) {
                if (border..border + height).contains(&y) {
                    let (left, rest) = row.split_at_mut(border * depth);
                    let (own, right) = rest.split_at_mut(width * depth);
                    left.fill(outside);
                    right.fill(outside);
                    inner.push(own);
                } else {
                    row.fill(outside);
                }
            }
            let first = rows.start.saturating_sub(border);
            write(i, first..first + inner.len(), &mut inner.into_iter());
        });
        let map = |(values, &(width, height))| Self { values, width, height, depth, border };
        all.into_iter().zip(sizes).map(map).collect()
    }

    /// What a layer makes of maps whose border is half its kernel.
    pub fn through(maps: &[Self], layer: &Conv, border: usize, exec: Exec) -> Vec<Self> {
        let stride = layer.stride();
        let sizes: Vec<_> = maps
            .iter()
            .map(|map| (map.width.div_ceil(stride), map.height.div_ceil(stride)))
            .collect();
        Self::filled(&sizes, (layer.channels(), border, 0), exec, 8, |i, rows, out| {
            let from = &maps[i];
            let plan =
                layer.plan(from.values.stride(), (0..sizes[i].0).map(|x| x * stride * from.depth));
            for (y, out) in rows.zip(out) {
                layer.run(exec.isa, &plan, from.values.from_row(y * stride), out);
            }
        })
    }

    /// A row without its border.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &[u8] {
        &self.values.row(y + self.border, 0)[self.border * self.depth..][..self.width * self.depth]
    }

    /// Copies the square around a pixel that reaches as far as the border is wide.
    pub fn copy_around(&self, (x, y): (usize, usize), out: &mut [u8]) {
        for (y, out) in (y..).zip(out.chunks_exact_mut((2 * self.border + 1) * self.depth)) {
            out.copy_from_slice(&self.values.row(y, 0)[x * self.depth..][..out.len()]);
        }
    }
}
