//! The HOG pyramid. A tile's cells are computed when it is scanned,
//! those for the roots and those for the parts, at twice the resolution, from the same pixels.
//! The level an octave above reads those pixels too, if its cells are twice as large.

use std::cell::RefCell;
use std::ops::Range;

use serde::Deserialize;

use super::{SizeRange, Tile};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::features::hog::{self, Basis, HogMap, MARGIN, Target};
use crate::geometry::Rect;
use crate::image::{Axis, Image, Mipmap, Planes, Resampler};
use crate::profile::stage;
use crate::simd::Isa;

/// The most root positions in a tile, across and down.
const TILE: usize = 160;
/// The side in pixels of a root's cell on the smallest faces, and the most on any.
const SMALLEST_CELL: usize = 4;
const LARGEST_CELL: usize = 8;

/// Sizes are in cells of the roots, but for those of the parts.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Geometry {
    pub columns: usize,
    pub rows: usize,
    pub face_rows: f32,
    pub parts: usize,
    pub part_side: usize,
    /// How far a part may move from its anchor.
    pub reach: usize,
    /// How far a root may overhang the picture.
    pub padding: usize,
    /// The side in pixels of a root's cell, wherever faces are large enough: 4 or 8.
    pub cell: usize,
    pub color: bool,
    pub levels_per_octave: usize,
}

impl Geometry {
    pub fn check(&self) -> Result<()> {
        let shorter = self.columns.min(self.rows);
        ensure!(
            shorter >= 3
                && self.columns.max(self.rows) <= 20
                && (self.rows as f32 / 2.0..=self.rows as f32 * 1.5).contains(&self.face_rows),
            Model,
            "a root's sides must be 3 to 20 cells, and face_rows 0.5 to 1.5 times its rows"
        );
        ensure!(
            self.parts <= 32
                && (2..=shorter.min(6) * 2).contains(&self.part_side)
                && self.reach <= 7,
            Model,
            "there may be 32 parts, of 2 to 12 cells, that fit the root and reach up to 7 cells"
        );
        ensure!(
            self.padding < shorter
                && [SMALLEST_CELL, LARGEST_CELL].contains(&self.cell)
                && (1..=32).contains(&self.levels_per_octave),
            Model,
            "padding must be less than the root, cell 4 or 8, and levels_per_octave 1 to 32"
        );
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Level {
    /// The side of a root's cell in the picture's pixels, and in the level's.
    pitch: f64,
    cell: usize,
    /// The picture's width and height in those cells.
    size: [usize; 2],
}

/// A tile's cells. The first of `roots` is the corner of the tile's first window, and `parts`
/// start the parts' reach before it.
#[derive(Default)]
pub struct Features {
    pub roots: HogMap,
    pub parts: HogMap,
}

pub struct HogPyramid<'a> {
    geometry: &'a Geometry,
    mipmap: Mipmap,
    levels: Vec<Level>,
}

impl<'a> HogPyramid<'a> {
    pub fn new(
        geometry: &'a Geometry,
        image: &Image,
        sizes: SizeRange,
        exec: Exec,
    ) -> Result<Self> {
        sizes.enlargement(geometry.face_rows * SMALLEST_CELL as f32, image)?;
        let mut levels = Vec::new();
        for index in 0.. {
            // Levels an octave apart differ by exactly 2.
            let count = geometry.levels_per_octave;
            let face = f64::from(sizes.min)
                * ((index % count) as f64 / count as f64).exp2()
                * ((index / count) as f64).exp2();
            let pitch = face / f64::from(geometry.face_rows);
            let size =
                [image.width(), image.height()].map(|side| (side as f64 / pitch).round() as usize);
            let fits =
                |cells: usize, root: usize| cells > 0 && cells + 2 * geometry.padding >= root;
            let past_max = index > 0 && face as f32 > sizes.max;
            if past_max || !fits(size[0], geometry.columns) || !fits(size[1], geometry.rows) {
                break;
            }
            let cell = if pitch >= geometry.cell as f64 { geometry.cell } else { SMALLEST_CELL };
            levels.push(Level { pitch, cell, size });
        }
        let mipmap = stage("planes", || Mipmap::new(image.to_planes(geometry.color, exec), exec));
        Ok(Self { geometry, mipmap, levels })
    }

    pub fn level_count(&self) -> usize {
        self.levels.len()
    }

    /// The number of root positions on a level, across and down.
    pub fn windows(&self, level: usize) -> [usize; 2] {
        let (Geometry { columns, rows, padding, .. }, size) =
            (self.geometry, self.levels[level].size);
        [size[0] + 2 * padding + 1 - columns, size[1] + 2 * padding + 1 - rows]
    }

    /// Tiles that hold each root position once, the finest first. Those of a group share their
    /// pixels, which are those of its last.
    pub fn groups(&self) -> Vec<Vec<Tile>> {
        let mut groups = Vec::new();
        for level in 0..self.levels.len() {
            let octave = self.geometry.levels_per_octave;
            let shares = |fine: usize| {
                self.levels.get(fine + octave).is_some_and(|own| own.cell > self.levels[fine].cell)
            };
            if shares(level) {
                let tiles = self.tiles(level + octave, TILE / 2);
                groups.extend(
                    tiles.map(|tile| self.under(&tile, level).into_iter().chain([tile]).collect()),
                );
            } else if !level.checked_sub(octave).is_some_and(shares) {
                groups.extend(self.tiles(level, TILE).map(|tile| vec![tile]));
            }
        }
        groups
    }

    fn tiles(&self, level: usize, side: usize) -> impl Iterator<Item = Tile> {
        let runs = move |count: usize| {
            let length = count.div_ceil(count.div_ceil(side));
            (0..count).step_by(length).map(move |start| start..count.min(start + length))
        };
        let [across, down] = self.windows(level);
        runs(down).flat_map(move |rows| {
            runs(across).map(move |columns| Tile { level, columns, rows: rows.clone() })
        })
    }

    /// The root positions of `level`, an octave below a tile, that start where the tile's do.
    fn under(&self, tile: &Tile, level: usize) -> Option<Tile> {
        let (above, below) = (self.windows(tile.level), self.windows(level));
        let [columns, rows] = [(0, &tile.columns), (1, &tile.rows)].map(|(i, run)| {
            let edge = |at: usize| {
                let place = (2 * at).saturating_sub(self.geometry.padding).min(below[i]);
                if at == above[i] { below[i] } else { place }
            };
            edge(run.start)..edge(run.end)
        });
        (!columns.is_empty() && !rows.is_empty()).then_some(Tile { level, columns, rows })
    }

    /// The root window at a position, in the picture's pixels.
    pub fn window(&self, level: usize, x: usize, y: usize) -> Rect {
        let (Geometry { columns, rows, padding, .. }, pitch) =
            (self.geometry, self.levels[level].pitch);
        [x, y, x + columns, y + rows]
            .map(|at| ((at as f64 - *padding as f64) * pitch) as f32)
            .into()
    }

    /// Calls `read` with each tile of a group, or with any one tile, and with its cells. They live
    /// in memory that the thread keeps.
    pub fn with_features(
        &self,
        group: &[Tile],
        basis: &Basis,
        isa: Isa,
        mut read: impl FnMut(&Tile, &Features),
    ) {
        thread_local!(static KEPT: RefCell<[Features; 2]> = RefCell::default());
        let mut features = KEPT.take();
        stage("hog", || self.render(group, basis, isa, &mut features));
        group.iter().zip(&features).for_each(|(tile, features)| read(tile, features));
        KEPT.set(features);
    }

    /// The cells that a tile's roots cover, across and down.
    fn root_cells(&self, tile: &Tile) -> [Range<isize>; 2] {
        let Geometry { columns, rows, padding, .. } = *self.geometry;
        [(&tile.columns, columns), (&tile.rows, rows)].map(|(windows, root)| {
            let start = windows.start as isize - padding as isize;
            start..start + (windows.len() + root - 1) as isize
        })
    }

    fn render(&self, group: &[Tile], basis: &Basis, isa: Isa, features: &mut [Features]) {
        let Some(last) = group.last() else { return };
        let (geometry, level) = (self.geometry, &self.levels[last.level]);
        let margin = MARGIN.max((geometry.reach + MARGIN).div_ceil(2)) as isize;
        let region = [0, 1].map(|i| {
            let (roots, end) = (&self.root_cells(last)[i], (level.size[i] + MARGIN) as isize);
            let cells =
                [(roots.start - margin).max(-(MARGIN as isize)), (roots.end + margin).min(end)];
            let [start, end] = cells.map(|at| at * level.cell as isize);
            start..end
        });
        let mut targets = Vec::new();
        for (tile, features) in group.iter().zip(features) {
            let (Level { cell, size, .. }, reach) =
                (self.levels[tile.level], geometry.reach as isize);
            let corner = region.each_ref().map(|pixels| pixels.start);
            let roots = self.root_cells(tile);
            let parts = roots.clone().map(|cells| 2 * cells.start - reach..2 * cells.end + reach);
            targets.push(target(&mut features.roots, &roots, (cell, size), corner));
            if geometry.parts > 0 {
                targets.push(target(
                    &mut features.parts,
                    &parts,
                    (cell / 2, size.map(|n| 2 * n)),
                    corner,
                ));
            }
        }
        hog::compute(&self.pixels(level, &region, isa), &mut targets, basis, isa);
    }

    /// A region of the level's pixels, with a border of one.
    fn pixels(&self, level: &Level, region: &[Range<isize>; 2], isa: Isa) -> Planes {
        const BEFORE: isize = (MARGIN * LARGEST_CELL) as isize;
        let scale = level.cell as f64 / level.pitch;
        let (source, own_scale) = self.mipmap.at_least(scale);
        let step = own_scale / scale;
        let axis = Axis::new(-((BEFORE + 1) as f64) * step, step);
        let [xs, ys] = [0, 1].map(|i| axis.skip((region[i].start + BEFORE) as usize));
        let [width, height] = [0, 1].map(|i| region[i].len() + 2);
        let mut pixels = Planes::new(width, height, source.count());
        let gains = &[1.0; 3][..source.count()];
        Resampler::new(source, xs, ys, width).write(isa, gains, 255, &mut pixels.whole(), 0);
        pixels
    }
}

/// Shapes `map` for the `wanted` cells, of a picture that is `size` cells of `cell` pixels large.
/// The pixels at hand start at `corner`.
fn target<'a>(
    map: &'a mut HogMap,
    wanted: &[Range<isize>; 2],
    (cell, size): (usize, [usize; 2]),
    corner: [isize; 2],
) -> Target<'a> {
    map.reshape(wanted[0].len(), wanted[1].len());
    let [(columns, left), (rows, top)] = [0, 1].map(|i| {
        let (start, end) = (wanted[i].start.max(0), wanted[i].end.min(size[i] as isize));
        let inside = (start - wanted[i].start) as usize..(end - wanted[i].start) as usize;
        (inside, (start - corner[i] / cell as isize) as usize)
    });
    Target { map, halvings: cell.ilog2() as usize, columns, rows, first: (left, top) }
}
