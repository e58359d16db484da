//! Cuts a turned and scaled patch out of a picture, with bilinear sampling in fixed point.

use super::Mipmap;
use crate::geometry::{Affine, Rect};
use crate::simd::{Isa, at_least, at_most, dispatch};

/// The pixels that are located, then fetched, then blended, each in a tight loop.
const RUN: usize = 1024;
const LANES: usize = 8;

/// Twice the furthest that a patch reaches from its corner, in pixels of the copy that is read.
const REACH: f32 = 8192.0;

/// Keeps its working memory from one patch to the next.
#[repr(C, align(64))]
pub struct Warper {
    /// The two pixels above, and the two below.
    pairs: [[u16; RUN]; 2],
    offsets: [u32; RUN + LANES],
    /// Across in the low byte, and down in the high one.
    fractions: [u16; RUN + LANES],
    /// How far each column lies from the first, along each axis of the picture.
    columns: [Vec<i32>; 2],
}

/// Where a patch lies.
#[derive(Clone, Copy)]
pub struct Patch {
    /// From the patch's pixels to the picture's.
    pub map: Affine,
    /// 1 keeps the patch as sharp as a pyramid level; 2 takes it from a copy half as large.
    pub blur: f32,
    /// Past these, and past the picture, the edge repeats.
    pub bounds: Rect,
    /// Makes a square patch reach further by this share, with its middle as fine as before and its
    /// rim coarser.
    pub bulge: f32,
}

impl Patch {
    pub fn sharp(map: Affine) -> Self {
        Self { map, blur: 1.0, bounds: Rect::EVERYWHERE, bulge: 0.0 }
    }

    /// How far the bulge moves a place outward, in a square of `side` pixels.
    #[inline(always)]
    pub fn outward(&self, place: f32, side: usize) -> f32 {
        let (half, scale) = (side as f32 / 2.0, self.bulge * 4.0 / (side * side) as f32);
        scale * (place - half) * (place - half) * (place - half)
    }
}

/// Places along one axis in 65,536ths of a pixel, from a base that keeps them small.
#[derive(Clone, Copy)]
struct Line {
    base: usize,
    start: i32,
    across: i32,
    down: i32,
    low: i32,
    high: i32,
}

impl Line {
    fn new(patch: &Patch, axis: usize, scale: f32, length: usize) -> Self {
        let (Patch { map, bounds, .. }, fixed) = (patch, |value: f32| (value * 65536.0) as i32);
        let start = (map.origin[axis] + 0.5 * (map.across[axis] + map.down[axis])) * scale - 0.5;
        let [low, high] = [[bounds.x0, bounds.x1], [bounds.y0, bounds.y1]][axis];
        let [low, high] =
            [low * scale, high * scale - 1.0].map(|edge| edge.clamp(0.0, (length - 1) as f32));
        let base = (start - REACH / 2.0).clamp(low, high.max(low)).floor();
        let [across, down] =
            [map.across[axis], map.down[axis]].map(|step| fixed((step * scale).clamp(-64.0, 64.0)));
        let [start, low, high] =
            [start, low, high.max(low)].map(|value| fixed((value - base).clamp(-REACH, REACH)));
        Self { base: base as usize, start, across, down, low: low.max(0), high }
    }

    /// How far pixel `i` of a row or a column lies from the first, at `step` a pixel.
    #[inline(always)]
    fn distance(patch: &Patch, width: usize, i: i32, step: i32) -> i32 {
        let more = at_most(at_least(patch.outward(i as f32 + 0.5, width) * step as f32, -1e9), 1e9);
        // SAFETY: the value fits. Unlike `as`, this is done in vectors.
        i.wrapping_mul(step).wrapping_add(unsafe { more.to_int_unchecked() })
    }

    #[inline(always)]
    fn clamp(self, place: i32) -> u32 {
        place.min(self.high).max(self.low) as u32
    }
}

impl Warper {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            offsets: [0; RUN + LANES],
            fractions: [0; RUN + LANES],
            pairs: [[0; RUN]; 2],
            columns: Default::default(),
        })
    }

    /// Fills `out`, whose rows are `width` long, from one plane of a picture.
    pub fn read(
        &mut self,
        isa: Isa,
        (picture, plane): (&Mipmap, usize),
        patch: &Patch,
        width: usize,
        out: &mut [u8],
    ) {
        let (source, scale) = picture.at_least(f64::from(1.0 / (patch.map.step() * patch.blur)));
        let us = Line::new(patch, 0, scale as f32, source.width());
        let vs = Line::new(patch, 1, scale as f32, source.height());
        let pitch = source.stride() * source.count();
        let above = &source.from_row(vs.base)[plane * source.stride() + us.base..];
        let mut at = (0, 0);
        dispatch!(isa, _simd => {
            for (columns, line) in self.columns.iter_mut().zip([us, vs]) {
                columns.resize(width + LANES, 0);
                for (x, column) in (0..).zip(columns) {
                    *column = Line::distance(patch, width, x, line.across);
                }
            }
            for out in out.chunks_mut(RUN) {
                at = self.locate(patch, [us, vs], pitch as u32, at, out.len());
                self.fetch(above, &above[pitch..], out.len());
                self.blend(out);
            }
        });
    }

    /// Places `count` pixels, from column `x` of row `y` on. Returns where the next one is.
    #[inline(always)]
    fn locate(
        &mut self,
        patch: &Patch,
        [us, vs]: [Line; 2],
        pitch: u32,
        (mut x, mut y): (usize, i32),
        count: usize,
    ) -> (usize, i32) {
        let (mut done, width) = (0, self.columns[0].len() - LANES);
        while done < count {
            let length = (width - x).min(count - done);
            let u = us.start.wrapping_add(Line::distance(patch, width, y, us.down));
            let v = vs.start.wrapping_add(Line::distance(patch, width, y, vs.down));
            let columns = self.columns[0][x..]
                .as_chunks::<LANES>()
                .0
                .iter()
                .zip(self.columns[1][x..].as_chunks::<LANES>().0);
            // Whole vectors: the next row overwrites the places past this one's end.
            for (first, (right, lower)) in (done..done + length).step_by(LANES).zip(columns) {
                let (mut offsets, mut fractions) = ([0; LANES], [0; LANES]);
                for i in 0..LANES {
                    let (across, down) =
                        (us.clamp(u.wrapping_add(right[i])), vs.clamp(v.wrapping_add(lower[i])));
                    offsets[i] = (down >> 16).wrapping_mul(pitch).wrapping_add(across >> 16);
                    fractions[i] = (across >> 8 & 0xff | down & 0xff00) as u16;
                }
                self.offsets[first..][..LANES].copy_from_slice(&offsets);
                self.fractions[first..][..LANES].copy_from_slice(&fractions);
            }
            done += length;
            (x, y) = if x + length == width { (0, y + 1) } else { (x + length, y) };
        }
        (x, y)
    }

    #[inline(always)]
    fn fetch(&mut self, above: &[u8], below: &[u8], count: usize) {
        let last = (above.len().min(below.len()) - 2).min(u32::MAX as usize) as u32;
        for offset in &mut self.offsets[..count] {
            *offset = last.min(*offset);
        }
        let [upper, lower] = &mut self.pairs;
        for ((&at, upper), lower) in self.offsets[..count].iter().zip(upper).zip(lower) {
            // SAFETY: no offset is past `last`, where two bytes remain in both slices.
            let read = |row: &[u8]| unsafe {
                row.as_ptr().add(at as usize).cast::<u16>().read_unaligned()
            };
            (*upper, *lower) = (u16::from_le(read(above)), u16::from_le(read(below)));
        }
    }

    #[inline(always)]
    fn blend(&self, out: &mut [u8]) {
        let mix = |a: u16, b: u16, f: u16| (a * (256 - f) + b * f + 128) >> 8;
        let [upper, lower] = &self.pairs;
        for (((out, &upper), &lower), &fractions) in
            out.iter_mut().zip(upper).zip(lower).zip(&self.fractions)
        {
            let across = |pair: u16| mix(pair & 255, pair >> 8, fractions & 255);
            *out = mix(across(upper), across(lower), fractions >> 8) as u8;
        }
    }
}
