//! A layer's values over a whole picture, inside a border as wide as their reader needs.

use std::ops::Range;

use super::{Area, Conv};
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
    /// A map of each size, with `outside` all around an `area` of it. `write` is given a map's
    /// index, some rows and columns, and their memory by row. A thread's share is cut into so many
    /// `pieces`.
    pub fn filled(
        (sizes, area): (&[(usize, usize)], Area),
        (depth, border, outside): (usize, usize, u8),
        exec: Exec,
        pieces: usize,
        write: impl Fn(usize, [Range<usize>; 2], &mut dyn Iterator<Item = &mut [u8]>) + Sync,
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
                    inner.push(row);
                } else {
                    row.fill(outside);
                }
            }
            let (first, at) = (rows.start.saturating_sub(border), |x: usize| (border + x) * depth);
            for (rows, runs) in area.strips(first..first + inner.len(), width) {
                let (strip, mut done) = (&mut inner[rows.start - first..rows.end - first], 0);
                for columns in runs {
                    let own = at(columns.start)..at(columns.end);
                    for row in &mut *strip {
                        row[done..own.start].fill(outside);
                    }
                    let mut out = strip.iter_mut().map(|row| &mut row[own.clone()]);
                    write(i, [rows.clone(), columns], &mut out);
                    done = own.end;
                }
                for row in strip {
                    row[done..].fill(outside);
                }
            }
        });
        let map = |(values, &(width, height))| Self { values, width, height, depth, border };
        all.into_iter().zip(sizes).map(map).collect()
    }

    /// What a layer makes of maps whose border is half its kernel, in an `area` of its output.
    pub fn through(
        maps: &[Self],
        layer: &Conv,
        area: Area,
        border: usize,
        exec: Exec,
    ) -> Vec<Self> {
        let (stride, step) = (layer.stride(), layer.stride() * layer.depth());
        let sizes: Vec<_> = maps
            .iter()
            .map(|map| (map.width.div_ceil(stride), map.height.div_ceil(stride)))
            .collect();
        let plan = |(map, &(width, _)): (&Self, &(usize, usize))| {
            layer.plan(map.values.stride(), (0..width).map(|x| x * step))
        };
        let (plans, values): (Vec<_>, _) =
            (maps.iter().zip(&sizes).map(plan).collect(), (layer.channels(), border, 0));
        Self::filled((&sizes, area), values, exec, 8, |i, [rows, columns], out| {
            for (y, out) in rows.zip(out) {
                let input = &maps[i].values.from_row(y * stride)[columns.start * step..];
                layer.run(exec.isa, &plans[i], input, out);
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
