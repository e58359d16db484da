//! Cuts a turned, stretched and recoloured patch out of a picture.

use fastrand::Rng;

use crate::geometry::Affine;
use crate::image::{Mipmap, Planes};

/// `blur` 1 keeps the patch as sharp as a pyramid level; 2 takes it from a copy half as large.
pub fn warp(mipmap: &Mipmap, map: &Affine, blur: f32, width: usize, height: usize) -> Planes {
    let step = map.down[0].hypot(map.down[1]);
    let (source, scale) = mipmap.at_least(f64::from(1.0 / (step * blur)));
    let mut patch = Planes::new(width, height, source.count());
    let mut band = patch.whole();
    let (stride, pitch, data) =
        (source.stride(), source.stride() * source.count(), source.from_row(0));
    let mut taps = vec![(0, 0, 0, 0); width];
    for y in 0..height {
        let axis = |i: usize, length: usize| {
            let start = map.origin[i] + 0.5 * map.across[i] + (y as f32 + 0.5) * map.down[i];
            let [start, step] = [start * scale as f32 - 0.5, map.across[i] * scale as f32]
                .map(|v| (v * 65536.0) as i64);
            move |x: usize| {
                ((start + x as i64 * step) >> 8).clamp(0, (length as i64 - 1) << 8) as usize
            }
        };
        let (us, vs) = (axis(0, source.width()), axis(1, source.height()));
        for (x, tap) in taps.iter_mut().enumerate() {
            let (u, v) = (us(x), vs(x));
            let above = (v >> 8) * pitch + (u >> 8);
            *tap = (
                above,
                above + if v & 255 > 0 { pitch } else { 0 },
                (u & 255) as u32,
                (v & 255) as u32,
            );
        }
        for (plane, out) in band.planes_mut(y).enumerate() {
            let data = &data[plane * stride..];
            for (&(above, below, fx, fy), out) in taps.iter().zip(out) {
                let blend =
                    |at: usize| u32::from(data[at]) * (256 - fx) + u32::from(data[at + 1]) * fx;
                *out = ((blend(above) * (256 - fy) + blend(below) * fy + (1 << 15)) >> 16) as u8;
            }
        }
    }
    patch
}

/// A change of exposure and colour.
#[derive(Clone, Copy, Debug)]
pub struct Tone {
    /// Multiplies red, green and blue.
    pub gains: [f32; 3],
    /// Bends the mid-tones: up if positive, down if negative. From -1 to 1.
    pub curve: f32,
    /// 0 is grey, and 1 leaves colours as they are.
    pub saturation: f32,
    /// The largest noise added, in grey levels.
    pub noise: f32,
}

impl Tone {
    pub fn apply(&self, patch: &mut Planes, rng: &mut Rng) {
        let (width, count) = (patch.width(), patch.count());
        let mut band = patch.whole();
        let mut values = vec![0.0_f32; width * count];
        let mut base = vec![0.0_f32; width];
        let mut noise = vec![0_u8; width];
        for y in band.rows() {
            base.fill(0.0);
            for ((row, values), gain) in
                band.planes_mut(y).zip(values.chunks_exact_mut(width)).zip(self.gains)
            {
                for ((&byte, value), base) in row.iter().zip(values).zip(&mut base) {
                    let level = f32::from(byte);
                    *value = gain * level * (1.0 + self.curve * (1.0 - level * (1.0 / 255.0)));
                    *base += *value * ((1.0 - self.saturation) / count as f32);
                }
            }
            rng.fill(&mut noise);
            for (row, values) in band.planes_mut(y).zip(values.chunks_exact(width)) {
                for (((byte, value), base), &noise) in
                    row.iter_mut().zip(values).zip(&base).zip(&noise)
                {
                    let noise = f32::from(noise as i8) * (self.noise / 128.0);
                    *byte = (self.saturation * value + base + noise + 0.5) as u8;
                }
            }
        }
    }
}
