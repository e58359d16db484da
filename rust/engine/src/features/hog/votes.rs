//! Each pixel's vote for 18 signed orientations, shared between the nearest two.
//!
//! For a gradient of length `m` at angle `t`, `q[k] = m |sin(t - 20k degrees)| / sin(20 degrees)`
//! is a linear form in `gx` and `gy`, and `max(m - q[k], 0)` falls from `m` to 0 between bin `k`
//! and its neighbours. The largest `q[k]` gives `m` to within 1%.

use super::ORIENTATIONS;
use crate::image::Planes;
use crate::simd::{LANES, Simd, vectors};

/// The sines and cosines of 0 to 80 degrees, over `4 sin(20 degrees)`, in 15 bits.
const SINES: [i16; 5] = [0, 8192, 15_396, 20_743, 23_588];
const COSINES: [i16; 5] = [23_952, 22_507, 18_348, 11_976, 4159];
/// From the largest `q[k]` to `m`.
const TO_MAGNITUDE: i16 = 11_264;

/// The left, right, upper and lower neighbours of a row's pixels, in each of `N` planes.
pub struct Row<'a, const N: usize>([[&'a [[u8; LANES]]; 4]; N]);

impl<'a, const N: usize> Row<'a, N> {
    /// The pixels from (2, `y` + 1) on, in `count` vectors.
    #[inline(always)]
    pub fn new(pixels: &'a Planes, y: usize, count: usize) -> Self {
        let mut neighbors: [[&[[u8; LANES]]; 4]; N] = [[&[]; 4]; N];
        for (plane, rows) in neighbors.iter_mut().enumerate() {
            for (row, (down, across)) in rows.iter_mut().zip([(1, 1), (1, 3), (0, 2), (2, 2)]) {
                *row = vectors(&pixels.row(y + down, plane)[across..], count);
            }
        }
        Self(neighbors)
    }

    /// The votes of vector `i`, in eighths of a grey level, from the plane of strongest gradient.
    #[inline(always)]
    pub fn votes<S: Simd>(&self, s: S, i: usize) -> Votes<S> {
        let (zero, all) = (s.splat(0), s.splat(i16::MAX));
        let (mut gx, mut gy, mut strongest) = (zero, zero, s.splat(-1));
        for [left, right, up, down] in self.0 {
            let dx = s.sub(s.load_bytes(&right[i]), s.load_bytes(&left[i]));
            let dy = s.sub(s.load_bytes(&down[i]), s.load_bytes(&up[i]));
            let strength = s.add(s.abs(dx), s.abs(dy));
            gx = if N == 1 { dx } else { s.select_gt(strength, strongest, dx, gx) };
            gy = if N == 1 { dy } else { s.select_gt(strength, strongest, dy, gy) };
            strongest = s.max(strength, strongest);
        }
        let (gx, gy) = (s.shl::<5>(gx), s.shl::<5>(gy));
        let mut q = [s.abs(s.mul_q15(gy, s.splat(COSINES[0]))); ORIENTATIONS];
        let mut largest = q[0];
        for k in 1..5 {
            let (a, b) = (s.mul_q15(gx, s.splat(SINES[k])), s.mul_q15(gy, s.splat(COSINES[k])));
            (q[k], q[ORIENTATIONS - k]) = (s.abs(s.sub(a, b)), s.abs(s.add(a, b)));
            largest = s.max(largest, s.max(q[k], q[ORIENTATIONS - k]));
        }
        let magnitude = s.mul_q15(largest, s.splat(TO_MAGNITUDE));
        // A vote is within 20 degrees of its bin, so the sign of one component gives its side.
        let right = s.select_gt(gx, zero, all, zero);
        let (down, left) = (s.select_gt(gy, zero, all, zero), s.sub(all, right));
        Votes { magnitude, q, sides: [right, down, left] }
    }
}

#[derive(Clone, Copy)]
pub struct Votes<S: Simd> {
    magnitude: S::V,
    q: [S::V; ORIENTATIONS],
    /// Where the gradient points right, down and left.
    sides: [S::V; 3],
}

impl<S: Simd> Votes<S> {
    /// The votes for orientation `k`, without and with those for its opposite.
    #[inline(always)]
    pub fn of(&self, s: S, k: usize) -> [S::V; 2] {
        let vote = s.excess(self.magnitude, self.q[k]);
        [s.min(vote, self.sides[(k + 1) / 4]), vote]
    }
}
