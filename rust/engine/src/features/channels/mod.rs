//! Aggregate channel features (Yang et al., section 3.1): smooth, compute the channels, pool them
//! into cells, and smooth again.
//!
//! The stages run row by row, each pulling what it needs from the one before. Colour conversion
//! and gradient normalisation come after pooling, where there are fewer values.

mod color;
mod gradient;
mod pool;
mod smooth;
mod spec;

pub use spec::{ChannelSpec, ColorSpace, Pooling, Scale};

use crate::exec::Exec;
use crate::image::ring::Ring;
use crate::image::{Band, Planes};
use crate::simd::{LANES, Simd, dispatch, vectors, vectors_mut};
use gradient::BINS;
use pool::Pooler;
use smooth::Smoother;

/// The largest value of a channel. Seven bits compare alike as signed and as unsigned bytes.
pub const MAX_VALUE: u8 = 127;

/// Added to the local mean magnitude, so that flat regions stay flat: 2 grey levels a pixel.
const MAGNITUDE_FLOOR: i16 = 64;

/// For each picture, the channels of each of the spec's scales. A picture has three planes if the
/// spec needs colour and otherwise one, and holds at least one cell. Pixels past the last whole cell
/// are dropped.
pub fn compute(spec: &ChannelSpec, pictures: &[&Planes], exec: Exec) -> Vec<Planes> {
    let job = |i: usize| (pictures[i / spec.scales.len()], spec.scales[i % spec.scales.len()]);
    let empty = |(picture, Scale { subsampling: side, .. }): (&Planes, Scale)| {
        Planes::new(picture.width() / side, picture.height() / side, spec.per_scale())
    };
    let mut channels: Vec<_> =
        (0..pictures.len() * spec.scales.len()).map(job).map(empty).collect();
    Planes::fill(&mut channels, exec, 1, |i, mut band| {
        let (picture, scale) = job(i);
        let mut stages = Stages::new(spec, scale, picture);
        dispatch!(exec.isa, simd => stages.fill(simd, &mut band));
    });
    channels
}

struct Stages<'a> {
    spec: &'a ChannelSpec,
    scale: Scale,
    picture: &'a Planes,
    /// Width and height in cells.
    size: (usize, usize),
    pixel_smoother: Smoother,
    cell_smoother: Smoother,
    pooler: Pooler,
    /// Smoothed pixels, and the same in the gradients' colour space if that is another.
    pixels: Ring,
    converted: Option<Ring>,
    gradients: Ring,
    /// Pooled colours, and pooled gradients before normalisation.
    colors: Ring,
    votes: Ring,
    /// The channels before the last smoothing, with two fractional bits.
    cells: Ring,
    scratch: Ring,
}

impl<'a> Stages<'a> {
    fn new(spec: &'a ChannelSpec, scale: Scale, picture: &'a Planes) -> Self {
        let (side, width, planes) = (scale.subsampling, picture.width(), picture.count());
        let size = (width / side, picture.height() / side);
        let converts = planes == 3 && !matches!(spec.gradient, ColorSpace::None | ColorSpace::Rgb);
        Self {
            spec,
            scale,
            picture,
            size,
            pixel_smoother: Smoother::new(width, picture.height()),
            cell_smoother: Smoother::new(size.0, size.1),
            pooler: Pooler::new(spec.pooling, side, size.0),
            pixels: Ring::new(width, planes, side + 2),
            converted: converts.then(|| Ring::new(width, planes, side + 2)),
            gradients: Ring::new(width, 1 + BINS, side),
            colors: Ring::new(size.0, planes, spec.normalization + 1),
            votes: Ring::new(size.0, 1 + BINS, 2 * spec.normalization + 1),
            cells: Ring::new(size.0, spec.per_scale(), 2 * scale.post_smoothing + 1),
            scratch: Ring::new(size.0, 1, 1),
        }
    }

    #[inline(always)]
    fn fill<S: Simd>(&mut self, s: S, band: &mut Band) {
        let (side, last_cell) = (self.scale.subsampling, self.size.1 - 1);
        let mut next_cells = band.rows().start.saturating_sub(self.scale.post_smoothing);
        let mut next_pooled = next_cells.saturating_sub(self.spec.normalization);
        let mut next_pixels = (next_pooled * side).saturating_sub(1);
        for y in band.rows() {
            while next_cells <= last_cell.min(y + self.scale.post_smoothing) {
                while next_pooled <= last_cell.min(next_cells + self.spec.normalization) {
                    while next_pixels < self.picture.height().min((next_pooled + 1) * side + 1) {
                        self.smooth_pixels(s, next_pixels);
                        next_pixels += 1;
                    }
                    self.pool_colors(s, next_pooled);
                    self.pool_gradients(s, next_pooled);
                    next_pooled += 1;
                }
                self.normalize(s, next_cells);
                next_cells += 1;
            }
            self.smooth_cells(s, y, band);
        }
    }

    #[inline(always)]
    fn smooth_pixels<S: Simd>(&mut self, s: S, y: usize) {
        let (picture, radius, width) =
            (self.picture, self.scale.pre_smoothing, self.picture.width());
        for plane in 0..picture.count() {
            let out = self.pixels.row_mut(y, plane);
            self.pixel_smoother.row(s, radius, y, |y| picture.row(y, plane), out);
        }
        if let Some(converted) = &mut self.converted {
            for plane in 0..3 {
                converted.row_mut(y, plane).copy_from_slice(self.pixels.row(y, plane));
            }
            color::convert(self.spec.gradient, converted, y, width);
        }
        for plane in 0..self.spec.gradient.planes() {
            self.converted.as_mut().unwrap_or(&mut self.pixels).extend(y, plane, width);
        }
    }

    #[inline(always)]
    fn pool_colors<S: Simd>(&mut self, s: S, y: usize) {
        if self.spec.color == ColorSpace::None {
            return;
        }
        for plane in 0..self.picture.count() {
            let top = y * self.scale.subsampling;
            self.pooler.row(s, &self.pixels, plane, top, self.colors.row_mut(y, plane));
        }
        if self.picture.count() == 3 {
            color::convert(self.spec.color, &mut self.colors, y, self.size.0);
        }
    }

    #[inline(always)]
    fn pool_gradients<S: Simd>(&mut self, s: S, y: usize) {
        if self.spec.gradient == ColorSpace::None {
            return;
        }
        let pixels = self.converted.as_ref().unwrap_or(&self.pixels);
        let (top, width) = (y * self.scale.subsampling, self.picture.width());
        for row in top..top + self.scale.subsampling {
            let rows = [row.saturating_sub(1), row, (row + 1).min(self.picture.height() - 1)];
            let out = self.gradients.rows_mut(row);
            if self.spec.gradient == ColorSpace::Gray {
                gradient::row::<S, 1>(s, pixels, rows, width, out);
            } else {
                gradient::row::<S, 3>(s, pixels, rows, width, out);
            }
        }
        for plane in 0..=BINS {
            self.pooler.row(s, &self.gradients, plane, top, self.votes.row_mut(y, plane));
        }
    }

    /// Brings all channels to one range. A gradient as strong as its surroundings becomes 64.
    #[inline(always)]
    fn normalize<S: Simd>(&mut self, s: S, y: usize) {
        let (count, colors) = (self.size.0.div_ceil(LANES), self.spec.color.planes());
        for plane in 0..colors {
            let from = vectors(self.colors.row(y, plane), count);
            for (from, to) in from.iter().zip(vectors_mut(self.cells.row_mut(y, plane), count)) {
                s.store(s.shr::<3>(s.load(from)), to);
            }
        }
        if self.spec.gradient == ColorSpace::None {
            return;
        }
        let (votes, gains) = (&self.votes, self.scratch.row_mut(0, 0));
        self.cell_smoother.row(s, self.spec.normalization, y, |y| votes.row(y, 0), gains);
        let gains = vectors_mut(gains, count);
        for gain in gains.iter_mut() {
            let level = s.add(s.load(gain), s.splat(MAGNITUDE_FLOOR));
            s.store(s.divide_into(f32::from(i16::MAX) * f32::from(MAGNITUDE_FLOOR), level), gain);
        }
        let first = usize::from(!self.spec.magnitude);
        for channel in colors..self.spec.per_scale() {
            let from = vectors(votes.row(y, first + channel - colors), count);
            let to = vectors_mut(self.cells.row_mut(y, channel), count);
            for ((from, gain), to) in from.iter().zip(&*gains).zip(to) {
                s.store(s.mul_q15(s.shl::<2>(s.load(from)), s.load(gain)), to);
            }
        }
    }

    #[inline(always)]
    fn smooth_cells<S: Simd>(&mut self, s: S, y: usize, band: &mut Band) {
        let count = self.size.0.div_ceil(LANES);
        for (channel, out) in band.planes_mut(y).enumerate() {
            let (cells, smoothed) = (&self.cells, self.scratch.row_mut(0, 0));
            self.cell_smoother.row(
                s,
                self.scale.post_smoothing,
                y,
                |y| cells.row(y, channel),
                smoothed,
            );
            for (from, to) in vectors(smoothed, count).iter().zip(vectors_mut(out, count)) {
                s.store_bytes(s.min(s.shr::<2>(s.load(from)), s.splat(MAX_VALUE.into())), to);
            }
        }
    }
}
