//! Bilinear resampling of byte planes, in fixed point. Past an edge, the edge repeats.

use super::{Band, Planes};
use crate::simd::{Isa, LANES, Simd, Taps, dispatch, vectors_mut};

const ONE: f64 = (1u64 << 24) as f64;

/// Where evenly spaced outputs fall along one axis of the source.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    first_center: i64,
    step: i64,
}

impl Axis {
    /// Output `i` covers `origin + i * step` to `origin + (i + 1) * step`, with a step up to 2.
    pub fn new(origin: f64, step: f64) -> Self {
        let step = step.min(2.0);
        let first_center = ((origin + step / 2.0 - 0.5) * ONE).round() as i64;
        Self { first_center, step: (step * ONE).round() as i64 }
    }

    /// The same outputs, from number `count` on.
    pub fn skip(self, count: usize) -> Self {
        Self { first_center: self.first_center + count as i64 * self.step, ..self }
    }

    /// The source sample at or before output `i`, and the weight of the next one in 64ths.
    #[inline(always)]
    fn locate(self, i: usize, length: usize) -> (usize, u8) {
        let position = (self.skip(i).first_center + (1 << 17)) >> 18;
        let position = position.clamp(0, (length as i64 - 1) * 64);
        ((position >> 6) as usize, (position & 63) as u8)
    }
}

/// Sixteen neighbouring outputs of a row.
struct Block {
    starts: [usize; 2],
    taps: Taps,
}

pub struct Resampler<'a> {
    source: &'a Planes,
    blocks: Vec<Block>,
    ys: Axis,
}

impl<'a> Resampler<'a> {
    /// Prepares to write rows that are `width` outputs long. The source must not be empty.
    pub fn new(source: &'a Planes, xs: Axis, ys: Axis, width: usize) -> Self {
        let block = |first: usize| {
            let starts = [first, first + 8].map(|x| xs.locate(x, source.width()).0);
            let mut taps = Taps::default();
            for i in 0..LANES {
                let (x, weight) = xs.locate(first + i, source.width());
                let position = (x - starts[i / 8]) as u8;
                taps.positions[2 * i..][..2].copy_from_slice(&[position, position + 1]);
                taps.weights[2 * i..][..2].copy_from_slice(&[64 - weight, weight]);
            }
            Block { starts, taps }
        };
        Self { source, blocks: (0..width).step_by(LANES).map(block).collect(), ys }
    }

    /// Fills `band`, from its plane `first_plane` on. Each plane is multiplied by its gain, which
    /// must be below 2, and held to `ceiling`.
    pub fn write(&self, isa: Isa, gains: &[f32], ceiling: u8, band: &mut Band, first_plane: usize) {
        dispatch!(isa, simd => self.blend(simd, gains, ceiling, band, first_plane));
    }

    #[inline(always)]
    fn blend<S: Simd>(
        &self,
        s: S,
        gains: &[f32],
        ceiling: u8,
        band: &mut Band,
        first_plane: usize,
    ) {
        let (source, blocks, ys) = (self.source, &self.blocks[..], self.ys);
        let (half, ceiling) = (s.splat(16), s.splat(ceiling.into()));
        let gains: Vec<i16> = gains.iter().map(|gain| (gain * 256.0) as i16).collect();
        for y in band.rows() {
            let (above, weight) = ys.locate(y, source.height());
            let rows = source.planes(above).zip(source.planes(above + usize::from(weight > 0)));
            for (((above, below), out), gain) in
                rows.zip(band.planes_mut(y).skip(first_plane)).zip(&gains)
            {
                let (upper, lower) =
                    (s.splat(i16::from(64 - weight) * gain), s.splat(i16::from(weight) * gain));
                let outputs = blocks.iter().zip(vectors_mut(out, blocks.len()));
                let finish = |sum: S::V, out| {
                    s.store_bytes(s.min(s.shr::<5>(s.add(sum, half)), ceiling), out);
                };
                if weight == 0 {
                    for (block, out) in outputs {
                        finish(s.mul_q15(block.read(s, above), upper), out);
                    }
                    continue;
                }
                for (block, out) in outputs {
                    finish(
                        s.add(
                            s.mul_q15(block.read(s, above), upper),
                            s.mul_q15(block.read(s, below), lower),
                        ),
                        out,
                    );
                }
            }
        }
    }
}

impl Block {
    #[inline(always)]
    fn read<S: Simd>(&self, s: S, row: &[u8]) -> S::V {
        let [low, high] = self.starts;
        // SAFETY: `locate` keeps each start below the source's width, and `row` is a row of that
        // source, which has more than 16 bytes of slack.
        let (low, high) =
            unsafe { (&*row.as_ptr().add(low).cast(), &*row.as_ptr().add(high).cast()) };
        s.load_taps(low, high, &self.taps)
    }
}
