//! Changes the exposure and colour of training pixels.

use fastrand::Rng;

use crate::simd::{at_least, at_most};

#[derive(Clone, Copy, Debug)]
pub struct Tone {
    /// Multiplies red, green and blue.
    pub gains: [f32; 3],
    /// Bends the mid-tones: up if positive, down if negative. From -1 to 1.
    pub curve: f32,
    /// 0 is grey, and 1 leaves colours as they are.
    pub saturation: f32,
    /// Grey levels added everywhere, as in a faded print.
    pub haze: f32,
    /// The largest noise added, in grey levels.
    pub noise: f32,
}

impl Tone {
    /// Changes a run of pixels, given as one plane or three. `light` is each pixel's own gain.
    #[inline(always)]
    pub fn apply(&self, planes: &mut [&mut [u8]], light: &[f32], rng: &mut Rng) {
        let (length, count) = (light.len(), planes.len());
        let mut values = vec![0.0_f32; length * count];
        let mut base = vec![self.haze; length];
        for ((plane, values), gain) in
            planes.iter().zip(values.chunks_exact_mut(length)).zip(self.gains)
        {
            for (((&byte, value), base), light) in
                plane.iter().zip(values).zip(&mut base).zip(light)
            {
                let level = f32::from(byte);
                *value = light * gain * level * (1.0 + self.curve * (1.0 - level * (1.0 / 255.0)));
                *base += *value * ((1.0 - self.saturation) / count as f32);
            }
        }
        let mut noise = vec![0_u8; length];
        rng.fill(&mut noise);
        for (plane, values) in planes.iter_mut().zip(values.chunks_exact(length)) {
            for (((byte, value), base), &noise) in
                plane.iter_mut().zip(values).zip(&base).zip(&noise)
            {
                let noise = f32::from(noise as i8) * (self.noise / 128.0);
                let level =
                    at_most(at_least(self.saturation * value + base + noise + 0.5, 0.0), 255.0);
                // SAFETY: the level is from 0 to 255. Unlike `as`, this is done in vectors.
                *byte = unsafe { level.to_int_unchecked::<i32>() } as u8;
            }
        }
    }
}
