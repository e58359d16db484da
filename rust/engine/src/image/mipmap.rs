//! A picture and its repeated halvings, from which any size is one bilinear step away.

use super::{Axis, Planes, Resampler};
use crate::exec::Exec;
use crate::simd::{LANES, Simd, dispatch, vectors, vectors_mut};

pub struct Mipmap {
    octaves: Vec<Planes>,
}

impl Mipmap {
    pub fn new(picture: Planes, exec: Exec) -> Self {
        let mut octaves = vec![picture];
        while let Some(last) = octaves.last().filter(|p| p.width().min(p.height()) >= 8) {
            octaves.push(halve(last, exec));
        }
        Self { octaves }
    }

    pub fn full_size(&self) -> &Planes {
        &self.octaves[0]
    }

    /// The smallest copy that is at least `scale` times the picture's size, and its own scale.
    pub fn at_least(&self, scale: f64) -> (&Planes, f64) {
        let scales = std::iter::successors(Some(1.0), |larger| Some(larger / 2.0));
        let copies = self.octaves.iter().zip(scales);
        copies.take_while(|(_, own)| *own >= scale).last().unwrap_or((&self.octaves[0], 1.0))
    }

    /// Calls `read` with the picture at each of `scales` times its size, which must be at least 4 x 4.
    /// The edges repeat until the sides are a `multiple`.
    pub fn with_scales<R>(
        &self,
        scales: &[f64],
        multiple: usize,
        exec: Exec,
        read: impl FnOnce(&[&Planes]) -> R,
    ) -> R {
        let full = self.full_size();
        let stored = |scale: f64| {
            let fits = |copy: &Planes| {
                [copy.width(), copy.height()].iter().all(|n| n.is_multiple_of(multiple))
            };
            Some(self.at_least(scale))
                .filter(|(copy, own)| own.total_cmp(&scale).is_eq() && fits(copy))
        };
        let (mut resamplers, mut resized) = (Vec::new(), Vec::new());
        for &scale in scales.iter().filter(|&&scale| stored(scale).is_none()) {
            let (source, own_scale) = self.at_least(scale);
            let [width, height] = [full.width(), full.height()]
                .map(|n| ((n as f64 * scale) as usize).next_multiple_of(multiple));
            let axis = Axis::new(0.0, own_scale / scale);
            resamplers.push(Resampler::new(source, axis, axis, width));
            resized.push(Planes::new(width, height, full.count()));
        }
        let gains = vec![1.0; full.count()];
        Planes::fill(&mut resized, exec, 2, |i, mut band| {
            resamplers[i].write(exec.isa, &gains, 255, &mut band, 0);
        });
        let mut resized = resized.iter();
        let picture = |&scale: &f64| stored(scale).map(|(own, _)| own).or_else(|| resized.next());
        read(&scales.iter().filter_map(picture).collect::<Vec<_>>())
    }
}

/// The means of 2 x 2 blocks. An odd last row or column is dropped.
fn halve(source: &Planes, exec: Exec) -> Planes {
    let mut half = Planes::new(source.width() / 2, source.height() / 2, source.count());
    let count = half.width().div_ceil(LANES);
    Planes::fill(std::slice::from_mut(&mut half), exec, 2, |_, mut band| {
        dispatch!(exec.isa, s => for y in band.rows() {
            for (plane, out) in band.planes_mut(y).enumerate() {
                let above = vectors(source.row(2 * y, plane), count);
                let below = vectors(source.row(2 * y + 1, plane), count);
                for ((above, below), out) in above.iter().zip(below).zip(vectors_mut(out, count)) {
                    let sum = s.add(s.load_byte_pairs(above), s.load_byte_pairs(below));
                    s.store_bytes(s.shr::<2>(s.add(sum, s.splat(2))), out);
                }
            }
        });
    });
    half
}
