//! Votes become cells by repeated halving, each with the bilinear weights 1, 3, 3, 1.

use super::BINS;
use crate::image::ring::{APRON, Ring};
use crate::simd::{LANES, Simd, vectors, vectors_mut};

/// Writes row `y` of `half`, `width` cells long, from the rows `2y - 1` to `2y + 2` of `from`.
/// The first and last row and column lack a neighbour, and mean nothing.
#[inline(always)]
pub fn halve<S: Simd>(s: S, from: &Ring, y: usize, width: usize, sums: &mut Ring, half: &mut Ring) {
    let (count, eighth) = (width.div_ceil(LANES), s.splat(4096));
    for bin in 0..BINS {
        let [a, b, c, d] =
            [3, 0, 1, 2].map(|i| vectors::<_, LANES>(from.row(2 * y + i, bin), 2 * count));
        for (i, sum) in vectors_mut(sums.row_mut(0, bin), 2 * count).iter_mut().enumerate() {
            let (outer, inner) =
                (s.add(s.load(&a[i]), s.load(&d[i])), s.add(s.load(&b[i]), s.load(&c[i])));
            s.store(s.mul_q15(s.add(s.add(outer, inner), s.add(inner, inner)), eighth), sum);
        }
    }
    for bin in 0..BINS {
        let [left, middle, right] = [APRON - 1, APRON, APRON + 1].map(|x| {
            &vectors::<_, LANES>(&sums.padded(0, bin)[x..], 2 * count).as_chunks::<2>().0[..count]
        });
        for (i, out) in vectors_mut(half.row_mut(y, bin), count).iter_mut().enumerate() {
            let mut smooth = [s.splat(0); 2];
            for (j, smooth) in smooth.iter_mut().enumerate() {
                let sides = s.add(s.load(&left[i][j]), s.load(&right[i][j]));
                *smooth = s.add(sides, s.shl::<1>(s.load(&middle[i][j])));
            }
            s.store(s.mul_q15(s.pair_sums(smooth[0], smooth[1]), eighth), out);
        }
    }
}
