//! The fast feature pyramid (Dollar et al., 2014).
//!
//! Channels are computed at a few scales. A level `r` times the size of a computed one is that one
//! resampled and multiplied by `r^-lambda`. Every tile has the same stride, so a tree's offsets
//! hold on every level.

use std::ops::Range;

use super::{FeatureSpec, Place, SizeRange, Tile};
use crate::error::Result;
use crate::exec::Exec;
use crate::features::channels::{self, MAX_VALUE};
use crate::geometry::Rect;
use crate::image::{Axis, Image, Mipmap, Planes, Resampler};
use crate::profile::stage;
use crate::simd::Isa;

pub const MAX_WINDOW_CELLS: usize = 64;
/// The most windows in a tile, across and down.
const TILE_WINDOWS: (usize, usize) = (192, 96);
/// With a little to spare, so that each row is a whole number of cache lines.
const TILE_WIDTH: usize = TILE_WINDOWS.0 + MAX_WINDOW_CELLS + 32;
pub const TILE_STRIDE: usize = Planes::stride_for(TILE_WIDTH);

/// The channels of a picture at one size: a set of planes for each scale of the spec.
pub struct Computed(Vec<Planes>);

impl Computed {
    pub fn of_each(spec: &FeatureSpec, pictures: &[&Planes], exec: Exec) -> Vec<Self> {
        let mut sets = channels::compute(&spec.channels, pictures, exec).into_iter();
        pictures
            .iter()
            .map(|_| Self(sets.by_ref().take(spec.channels.scales.len()).collect()))
            .collect()
    }

    pub fn sets(&self) -> &[Planes] {
        &self.0
    }

    /// A tile of the level that is `ratio` times this size and whose cell (0, 0) starts at the
    /// pixel `origin` of this size. The tile holds every cell of the windows `columns` by `rows`.
    pub fn render(
        &self,
        spec: &FeatureSpec,
        ratio: f64,
        origin: (f64, f64),
        (columns, rows): (Range<usize>, Range<usize>),
        isa: Isa,
    ) -> Planes {
        let (width, height) = (columns.len() + spec.cells().0 - 1, rows.len() + spec.cells().1 - 1);
        let mut tile =
            Planes::new(TILE_WIDTH, TILE_WINDOWS.1 + spec.cells().1, spec.channels.count() + 1)
                .top(height);
        for y in 0..rows.len() {
            tile.whole().row_mut(y, spec.channels.count())[..columns.len()].fill(0);
        }
        let per_scale = spec.channels.per_scale();
        let gains: Vec<f32> =
            spec.pyramid.lambdas.iter().map(|&l| (ratio as f32).powf(-l)).collect();
        for (i, (source, scale)) in self.0.iter().zip(&spec.channels.scales).enumerate() {
            let side = scale.subsampling as f64;
            let axis =
                |origin: f64| Axis::new(origin / side, spec.channels.cell() as f64 / side / ratio);
            let (xs, ys) = (axis(origin.0).skip(columns.start), axis(origin.1).skip(rows.start));
            let gains = &gains[i * per_scale..][..per_scale];
            Resampler::new(source, xs, ys, width).write(
                isa,
                gains,
                MAX_VALUE,
                &mut tile.whole(),
                i * per_scale,
            );
        }
        tile
    }
}

struct Level {
    /// The level's size as a multiple of the picture's, and of its computed level's.
    scale: f64,
    ratio: f64,
    computed: usize,
    /// The number of windows across and down.
    windows: (usize, usize),
}

pub struct ChannelPyramid<'a> {
    /// The picture that the channels were made from.
    pub mipmap: Mipmap,
    spec: &'a FeatureSpec,
    computed: Vec<Computed>,
    levels: Vec<Level>,
}

impl<'a> ChannelPyramid<'a> {
    pub fn new(spec: &'a FeatureSpec, image: &Image, sizes: SizeRange, exec: Exec) -> Result<Self> {
        let (width, height) = (image.width() as f64, image.height() as f64);
        let top = sizes.enlargement(spec.window.face_height, image)?;
        let (cell, cells, padding) = (spec.channels.cell() as f64, spec.cells(), spec.padding());
        let (mut levels, mut computed_scales) = (Vec::new(), Vec::new());
        for index in 0.. {
            let computed_index = spec.pyramid.computed_level(index);
            let [scale, computed_scale] =
                [index, computed_index].map(|i| top * spec.pyramid.shrinkage(i as f64));
            let count = |side: f64, padding: usize, window: usize| {
                ((side * scale / cell) as usize + 2 * padding + 1).saturating_sub(window)
            };
            let windows = (count(width, padding.0, cells.0), count(height, padding.1, cells.1));
            let too_small =
                width.min(height) * computed_scale < spec.channels.largest_cell().max(4) as f64;
            let past_max = index > 0 && spec.window.face_height / scale as f32 > sizes.max;
            if windows.0 == 0 || windows.1 == 0 || too_small || past_max {
                break;
            }
            let computed = computed_index / (spec.pyramid.approximated + 1);
            computed_scales.resize(computed + 1, computed_scale);
            levels.push(Level { scale, ratio: scale / computed_scale, computed, windows });
        }
        let color = spec.channels.needs_color();
        let mipmap = stage("planes", || Mipmap::new(image.to_planes(color, exec), exec));
        let compute = |pictures: &[&Planes]| Computed::of_each(spec, pictures, exec);
        let computed = stage("channels", || mipmap.with_scales(&computed_scales, 1, exec, compute));
        Ok(Self { mipmap, spec, computed, levels })
    }

    /// Tiles that hold each window once, the finest level's first.
    pub fn tiles(&self) -> Vec<Tile> {
        let mut tiles = Vec::new();
        for (level, Level { windows: (across, down), .. }) in self.levels.iter().enumerate() {
            let height = down.div_ceil(down.div_ceil(TILE_WINDOWS.1));
            for top in (0..*down).step_by(height) {
                for left in (0..*across).step_by(TILE_WINDOWS.0) {
                    let columns = left..(left + TILE_WINDOWS.0).min(*across);
                    tiles.push(Tile { level, columns, rows: top..(top + height).min(*down) });
                }
            }
        }
        tiles
    }

    pub fn contains(&self, place: Place) -> bool {
        self.levels.get(place.level).is_some_and(|l| place.x < l.windows.0 && place.y < l.windows.1)
    }

    pub fn render(&self, tile: &Tile, isa: Isa) -> Planes {
        let (level, padding) = (&self.levels[tile.level], self.spec.padding());
        let before = |cells: usize| -((cells * self.spec.channels.cell()) as f64) / level.ratio;
        let (origin, windows) =
            ((before(padding.0), before(padding.1)), (tile.columns.clone(), tile.rows.clone()));
        self.computed[level.computed].render(self.spec, level.ratio, origin, windows, isa)
    }

    /// The square, as high as the face, at the centre of a window; in the picture's pixels.
    pub fn face_square(&self, place: Place) -> Rect {
        let (scale, padding, cells) =
            (self.levels[place.level].scale as f32, self.spec.padding(), self.spec.cells());
        let center = |at: usize, padding: usize, window: usize| {
            (at as f32 - padding as f32 + window as f32 / 2.0) * self.spec.channels.cell() as f32
                / scale
        };
        let side = self.spec.window.face_height / scale;
        Rect::centered(
            center(place.x, padding.0, cells.0),
            center(place.y, padding.1, cells.1),
            side,
            side,
        )
    }
}
