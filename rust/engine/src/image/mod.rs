//! Pictures: the caller's interleaved pixels, our planar copies, and changes of size.

mod mipmap;
mod planes;
mod resample;
pub(crate) mod ring;
mod warp;

pub use mipmap::Mipmap;
pub use planes::{Band, Planes};
pub use resample::{Axis, Resampler};
pub use warp::{Patch, Warper};

use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::simd::{Isa, dispatch, prefetch};

/// The most pixels in a picture, also after it is enlarged to find small faces.
pub const MAX_PIXELS: usize = 250_000_000;
/// The longest side of a picture that is searched. Rows are padded, so a narrow picture needs far
/// more memory than its pixels.
pub const MAX_SIDE: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Gray,
    Rgb,
    Bgr,
}

/// Borrowed 8-bit pixels, row after row.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    pixels: &'a [u8],
    width: usize,
    height: usize,
    layout: Layout,
}

impl<'a> Image<'a> {
    pub fn new(pixels: &'a [u8], width: usize, height: usize, layout: Layout) -> Result<Self> {
        let area = width.saturating_mul(height);
        ensure!(area <= MAX_PIXELS, Input, "{width} x {height} is over 250 megapixels");
        ensure!(area > 0, Input, "the picture is empty");
        let image = Self { pixels, width, height, layout };
        let bytes = area * image.depth();
        ensure!(pixels.len() == bytes, Input, "expected {bytes} bytes, not {}", pixels.len());
        Ok(image)
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    fn depth(&self) -> usize {
        if self.layout == Layout::Gray { 1 } else { 3 }
    }

    /// A pixel's three bytes in their own order, or its grey three times.
    #[inline(always)]
    pub fn pixel(&self, x: usize, y: usize) -> [u8; 3] {
        match self.layout {
            Layout::Gray => [self.pixels[y * self.width + x]; 3],
            Layout::Rgb | Layout::Bgr => self.pixels.as_chunks().0[y * self.width + x],
        }
    }

    /// Replaces each pixel's number, counted row by row, with the same bytes and any fourth.
    #[inline(always)]
    pub fn look_up(&self, numbers: &mut [u32]) {
        let colored = if self.layout == Layout::Gray { &[] } else { self.pixels };
        for number in numbers {
            let at = *number as usize;
            *number = if let Some(bytes) = colored.get(3 * at..3 * at + 4) {
                u32::from_le_bytes(bytes.try_into().expect("these are four bytes"))
            } else {
                let [a, b, c] = self.pixel(at, 0);
                u32::from_le_bytes([a, b, c, 0])
            };
        }
    }

    /// Writes the same bytes of every pixel, with 255 as a fourth.
    pub fn write_padded(&self, isa: Isa, out: &mut [[u8; 4]]) {
        dispatch!(isa, _simd => if self.layout == Layout::Gray {
            for (out, &gray) in out.iter_mut().zip(self.pixels) {
                *out = [gray, gray, gray, 255];
            }
        } else {
            for (out, &[a, b, c]) in out.iter_mut().zip(self.pixels.as_chunks().0) {
                *out = [a, b, c, 255];
            }
        });
    }

    /// Calls `read` with a part that holds all of `region` that lies in the picture, and with its
    /// top left corner. The part's edges lie on a `grid`, or on the picture's. It has one in `step`
    /// of the rows and columns.
    pub fn with_part<R>(
        &self,
        region: &Rect,
        grid: usize,
        step: usize,
        read: impl FnOnce(&Image, [f32; 2]) -> R,
    ) -> R {
        let span = |low: f32, high: f32, length: usize| {
            let start = (low as usize).min(length - 1) / grid * grid;
            start..((high as usize).min(length).max(start) + 1).next_multiple_of(grid).min(length)
        };
        let (columns, rows) =
            (span(region.x0, region.x1, self.width), span(region.y0, region.y1, self.height));
        if step == 1 && 2 * columns.len() * rows.len() > self.width * self.height {
            return read(self, [0.0; 2]);
        }
        let row = |y: usize| {
            &self.pixels[(y * self.width + columns.start) * self.depth()..]
                [..columns.len() * self.depth()]
        };
        let (width, height) = (columns.len().div_ceil(step), rows.len().div_ceil(step));
        let mut pixels = vec![0; width * height * self.depth()];
        for (out, y) in
            pixels.chunks_exact_mut(width * self.depth()).zip(rows.clone().step_by(step))
        {
            match (step, self.layout) {
                (1, _) => out.copy_from_slice(row(y)),
                (_, Layout::Gray) => thin::<1>(row(y), step, out),
                _ => thin::<3>(row(y), step, out),
            }
        }
        let corner = [columns.start, rows.start].map(|at| at as f32 - (step - 1) as f32 / 2.0);
        read(&Image { pixels: &pixels, width, height, layout: self.layout }, corner)
    }

    /// Red, green and blue planes if `color`, and otherwise one grey plane.
    pub fn to_planes(&self, color: bool, exec: Exec) -> Planes {
        let mut planes = Planes::new(self.width, self.height, if color { 3 } else { 1 });
        Planes::fill(std::slice::from_mut(&mut planes), exec, 6, |_, mut band| {
            dispatch!(exec.isa, _simd => for y in band.rows() {
                self.split_row(y, &mut band);
            });
        });
        planes
    }

    #[inline(always)]
    fn split_row(&self, y: usize, band: &mut Band) {
        let bytes = self.width * self.depth();
        let source = &self.pixels[y * bytes..][..bytes];
        prefetch(self.pixels.get((y + 2) * bytes..(y + 3) * bytes).unwrap_or_default());
        let pixels = source.as_chunks::<3>().0;
        let mut rows = band.planes_mut(y);
        match (self.layout, rows.next(), rows.next(), rows.next()) {
            (Layout::Gray, first, second, third) => {
                for row in [first, second, third].into_iter().flatten() {
                    row[..bytes].copy_from_slice(source);
                }
            }
            (Layout::Rgb, Some(r), Some(g), Some(b)) | (Layout::Bgr, Some(b), Some(g), Some(r)) => {
                for (((pixel, r), g), b) in pixels.iter().zip(r).zip(g).zip(b) {
                    [*r, *g, *b] = *pixel;
                }
            }
            (_, gray, ..) => {
                for (&[r, g, b], gray) in pixels.iter().zip(gray.unwrap_or_default()) {
                    let mean = |a: u8, b: u8| ((u16::from(a) + u16::from(b) + 1) >> 1) as u8;
                    *gray = mean(mean(r, b), g);
                }
            }
        }
    }
}

fn thin<const DEPTH: usize>(row: &[u8], step: usize, out: &mut [u8]) {
    let pixels = row.as_chunks::<DEPTH>().0.iter().step_by(step);
    out.as_chunks_mut().0.iter_mut().zip(pixels).for_each(|(out, pixel)| *out = *pixel);
}
