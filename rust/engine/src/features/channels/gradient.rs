//! Gradient magnitude and six unsigned orientation bins, with no square root or arc tangent.
//!
//! For a gradient of length `m` at angle `t`, let `q[k] = 2 m |sin(t - 30k degrees)|`, which is a
//! linear form in `gx` and `gy`. The largest `q[k] / 2` is `m` to within 3.5%. And since
//! `sin(30 degrees)` is one half, `max(m - q[k], 0)` falls from `m` to 0 between bin `k` and its
//! neighbours: it is the vote with linear interpolation between orientations.

use crate::image::ring::{APRON, Ring};
use crate::simd::{LANES, Simd, vectors, vectors_mut};

pub const BINS: usize = 6;

/// Reads the rows above, at and below a row of `N` planes. Writes the magnitude and the bins.
#[inline(always)]
pub fn row<S: Simd, const N: usize>(
    s: S,
    pixels: &Ring,
    [above, y, below]: [usize; 3],
    width: usize,
    out: [&mut [i16]; 1 + BINS],
) {
    let count = width.div_ceil(LANES);
    let mut neighbors: [[&[[i16; LANES]]; 4]; N] = [[&[]; 4]; N];
    for (plane, rows) in neighbors.iter_mut().enumerate() {
        *rows = [
            vectors(&pixels.padded(y, plane)[APRON - 1..], count),
            vectors(&pixels.padded(y, plane)[APRON + 1..], count),
            vectors(pixels.row(above, plane), count),
            vectors(pixels.row(below, plane), count),
        ];
    }
    let [magnitudes, mut bins @ ..] = out.map(|row| vectors_mut::<_, LANES>(row, count));
    let root_three_less_one = s.splat(23_988);
    for i in 0..count {
        let (mut gx, mut gy, mut strongest) = (s.splat(0), s.splat(0), s.splat(-1));
        for [left, right, up, down] in neighbors {
            let dx = s.sub(s.load(&right[i]), s.load(&left[i]));
            let dy = s.sub(s.load(&down[i]), s.load(&up[i]));
            let strength = s.add(s.abs(dx), s.abs(dy));
            gx = if N == 1 { dx } else { s.select_gt(strength, strongest, dx, gx) };
            gy = if N == 1 { dy } else { s.select_gt(strength, strongest, dy, gy) };
            strongest = s.max(strength, strongest);
        }
        let gx3 = s.add(gx, s.mul_q15(gx, root_three_less_one));
        let gy3 = s.add(gy, s.mul_q15(gy, root_three_less_one));
        let q = [
            s.abs(s.add(gy, gy)),
            s.abs(s.sub(gx, gy3)),
            s.abs(s.sub(gx3, gy)),
            s.abs(s.add(gx, gx)),
            s.abs(s.add(gx3, gy)),
            s.abs(s.add(gx, gy3)),
        ];
        let largest = s.max(s.max(s.max(q[0], q[1]), s.max(q[2], q[3])), s.max(q[4], q[5]));
        let magnitude = s.shr::<1>(largest);
        s.store(magnitude, &mut magnitudes[i]);
        for (bin, q) in bins.iter_mut().zip(q) {
            s.store(s.excess(magnitude, q), &mut bin[i]);
        }
    }
}
