//! Changes the exposure and colour of a training patch.

use fastrand::Rng;

use crate::image::Planes;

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
