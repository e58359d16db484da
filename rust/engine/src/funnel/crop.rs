//! What a net sees: an upright square around a face, at a standard brightness and contrast.
//!
//! A pixel is a grey level and, for a net that sees colour, two tints that treat red and blue
//! alike. So channel order cannot matter.

use crate::geometry::{Affine, Rect};
use crate::image::{Image, Mipmap};
use crate::net::MAX_SIDE;
use crate::simd::{Isa, dispatch};

/// The level that a crop's mean grey, or no tint, becomes; and the levels in a standard deviation.
pub const MEAN: u8 = 64;
pub const DEVIATION: f32 = 20.0;

/// Added to the variance and to the mean, so that flat and dark regions stay flat.
const VARIANCE_FLOOR: f32 = 30.0;
const MEAN_FLOOR: f32 = 24.0;

pub struct Crop {
    pub side: usize,
    pub gray: Vec<u8>,
    /// Empty for a net that sees no colour.
    pub colors: Vec<[u8; 3]>,
}

impl Crop {
    pub fn new(side: usize, color: bool) -> Self {
        Self {
            side,
            gray: vec![0; side * side],
            colors: vec![[0; 3]; if color { side * side } else { 0 }],
        }
    }

    /// Reads the square that `map` places. `gray` is the grey copy of `image`.
    pub fn read(
        &mut self,
        isa: Isa,
        (image, gray): (&Image, &Mipmap),
        map: &Affine,
        blur: f32,
        bounds: &Rect,
    ) {
        dispatch!(isa, _simd => {
            sample(gray, map, blur, bounds, self.side, &mut self.gray);
            sample_colors(image, map, bounds, self.side, &mut self.colors);
        });
    }

    /// Writes the net's input, in 7 bits, standardised by the middle, where the face is.
    pub fn standardize(&self, isa: Isa, input: &mut [u8]) {
        dispatch!(isa, _simd => {
            let middle = self.side / 4..self.side - self.side / 4;
            let (mut sum, mut squares) = (0_u32, 0_u32);
            for y in middle.clone() {
                for &value in &self.gray[y * self.side..][middle.clone()] {
                    (sum, squares) = (sum + u32::from(value), squares + u32::from(value).pow(2));
                }
            }
            let count = middle.len().pow(2) as f32;
            let mean = sum as f32 / count;
            let gain = DEVIATION / (squares as f32 / count - mean * mean + VARIANCE_FLOOR).sqrt();
            let level = |gain: f32, zero: f32| {
                let [gain, offset] = [gain, f32::from(MEAN) + 0.5 - zero * gain].map(|v| (v * 1024.0) as i32);
                move |value: i32| ((value * gain + offset) >> 10).clamp(0, 127) as u8
            };
            let (gray, tint) = (level(gain, mean), level(72.0 / (mean + MEAN_FLOOR), 0.0));
            if self.colors.is_empty() {
                for (input, &value) in input.iter_mut().zip(&self.gray) {
                    *input = gray(value.into());
                }
            }
            for ((input, &value), color) in input.as_chunks_mut().0.iter_mut().zip(&self.gray).zip(&self.colors) {
                let [r, g, b] = color.map(i32::from);
                *input = [gray(value.into()), tint((r - b).abs()), tint(2 * g - r - b)];
            }
        });
    }
}

/// Fills a square with the picture's grey, as `map` places it. Past `bounds`, and past
/// the picture, the edge repeats. A `blur` of 2 reads a copy half as large as a sharp crop needs.
#[inline(always)]
fn sample(mipmap: &Mipmap, map: &Affine, blur: f32, bounds: &Rect, side: usize, out: &mut [u8]) {
    let (source, scale) = mipmap.at_least(f64::from(1.0 / (map.step() * blur)));
    let (scale, stride, data) =
        (scale as f32, source.stride() * source.count(), source.from_row(0));
    // An axis gives each pixel's position in 256ths, from an origin that keeps them small.
    let axis = |i: usize, [low, high]: [f32; 2], length: usize| {
        let start = (map.origin[i] + 0.5 * (map.across[i] + map.down[i])) * scale - 0.5;
        let [low, high] =
            [low * scale, high * scale - 1.0].map(|edge| edge.clamp(0.0, (length - 1) as f32));
        let base = (start - 1024.0).clamp(low, high.max(low)).floor();
        let fixed = |value: f32| (value.clamp(-8192.0, 8192.0) * 65536.0) as i32;
        let [across, down] =
            [map.across[i], map.down[i]].map(|step| fixed((step * scale).clamp(-64.0, 64.0)));
        let [start, low, high] = [start, low, high].map(|value| fixed(value - base));
        let place = move |x: usize, y: usize| {
            (start + x as i32 * across + y as i32 * down).min(high).max(low).max(0) >> 8
        };
        (base as usize, place)
    };
    let (left, us) = axis(0, [bounds.x0, bounds.x1], source.width());
    let (top, vs) = axis(1, [bounds.y0, bounds.y1], source.height());
    let data = &data[top * stride + left..];
    let last = (data.len() - 2).min(i32::MAX as usize) as u32;
    // Whole vectors: the places past a row's end are as good as any.
    let (length, stride) = (side.next_multiple_of(8).min(MAX_SIDE), stride as u32);
    let (mut places, mut offsets) = ([[0; MAX_SIDE]; 2], [[0; MAX_SIDE]; 2]);
    let mut corners = [[0_u16; MAX_SIDE]; 2];
    for (y, row) in out.chunks_exact_mut(side).enumerate() {
        for x in 0..length {
            let (u, v) = (us(x, y) as u32, vs(x, y) as u32);
            let above = (v >> 8).wrapping_mul(stride).wrapping_add(u >> 8);
            let below = above.wrapping_add(if v & 255 > 0 { stride } else { 0 });
            (places[0][x], places[1][x]) = (u as u16, v as u16);
            (offsets[0][x], offsets[1][x]) = (above.min(last), below.min(last));
        }
        for (corners, offsets) in corners.iter_mut().zip(&offsets) {
            for (corner, &at) in corners.iter_mut().zip(offsets).take(length) {
                // SAFETY: no offset is past `last`, where two bytes remain.
                *corner = u16::from_le(unsafe {
                    data.as_ptr().add(at as usize).cast::<u16>().read_unaligned()
                });
            }
        }
        for (x, out) in row.iter_mut().enumerate().take(MAX_SIDE) {
            let [fx, fy] = [places[0][x], places[1][x]].map(|place| place & 255);
            let blend = |a: u16, b: u16, f: u16| (a * (256 - f) + b * f + 128) >> 8;
            let [above, below] =
                [corners[0][x], corners[1][x]].map(|pair| blend(pair & 255, pair >> 8, fx));
            *out = blend(above, below, fy) as u8;
        }
    }
}

/// Colour changes slowly, so the nearest pixel of the picture does for four of the crop.
#[inline(always)]
fn sample_colors(image: &Image, map: &Affine, bounds: &Rect, side: usize, out: &mut [[u8; 3]]) {
    let limits = [(bounds.x0, bounds.x1, image.width()), (bounds.y0, bounds.y1, image.height())];
    for (y, rows) in out.chunks_exact_mut(2 * side).enumerate() {
        let mut places = [[0_u32; MAX_SIDE / 2]; 2];
        for (axis, (places, (low, high, length))) in places.iter_mut().zip(limits).enumerate() {
            let last = high.min(length as f32 - 1.0).max(0.0);
            let first = low.max(0.0).min(last);
            for (x, place) in (0_i32..).zip(&mut places[..(side / 2).next_multiple_of(8)]) {
                let at = map.origin[axis]
                    + (2 * x + 1) as f32 * map.across[axis]
                    + (2 * y + 1) as f32 * map.down[axis];
                let at = if at > first { at } else { first };
                // SAFETY: the value is from `first` to `last`, which lie within a side's length.
                let at: i32 = unsafe { (if at < last { at } else { last }).to_int_unchecked() };
                *place = (at as u32).min(length as u32 - 1);
            }
        }
        let (above, below) = rows.split_at_mut(side);
        for ((pair, &x), &y) in above.as_chunks_mut().0.iter_mut().zip(&places[0]).zip(&places[1]) {
            *pair = [image.pixel(x as usize, y as usize); 2];
        }
        below.copy_from_slice(above);
    }
}
