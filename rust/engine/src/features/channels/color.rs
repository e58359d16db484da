//! Colour spaces. Inputs and outputs run from 0 to [`FULL`].
//!
//! Only `f32` operations that IEEE 754 rounds exactly are used, so every CPU gives the same values.

use super::spec::ColorSpace;
use crate::image::ring::Ring;
use crate::simd::{LANES, at_least, at_most, vectors_mut};

/// A byte's range with four fractional bits.
const FULL: f32 = 255.0 * 16.0;

/// Converts row `y` of a ring's first three planes from RGB, in place. Grey goes to the first.
#[inline(always)]
pub fn convert(space: ColorSpace, ring: &mut Ring, y: usize, width: usize) {
    match space {
        ColorSpace::None | ColorSpace::Rgb => {}
        ColorSpace::Gray => each_pixel(ring.rows_mut(y), width, gray),
        ColorSpace::Hsv => each_pixel(ring.rows_mut(y), width, hsv),
        ColorSpace::Luv => each_pixel(ring.rows_mut(y), width, luv),
    }
}

#[inline(always)]
fn each_pixel([r, g, b]: [&mut [i16]; 3], width: usize, map: impl Fn(f32, f32, f32) -> [f32; 3]) {
    // Adding 1.5 * 2^23 leaves the rounded value in the low bits, and vectorises where a cast won't.
    let fixed =
        |value: f32| (at_most(at_least(value, 0.0), 1.0) * FULL + 12_582_912.0).to_bits() as i16;
    let unit = |value: i16| f32::from(value) * (1.0 / FULL);
    let count = width.div_ceil(LANES);
    let [r, g, b] = [r, g, b].map(|row| vectors_mut::<_, LANES>(row, count));
    for ((r, g), b) in r.iter_mut().zip(g).zip(b) {
        let mut mapped = [[0; LANES]; 3];
        for i in 0..LANES {
            let [first, second, third] = map(unit(r[i]), unit(g[i]), unit(b[i]));
            (mapped[0][i], mapped[1][i], mapped[2][i]) =
                (fixed(first), fixed(second), fixed(third));
        }
        [*r, *g, *b] = mapped;
    }
}

#[inline(always)]
fn gray(r: f32, g: f32, b: f32) -> [f32; 3] {
    [0.25 * (r + b) + 0.5 * g; 3]
}

/// Hue starts at cyan, so that the seam does not run through skin tones.
#[inline(always)]
fn hsv(r: f32, g: f32, b: f32) -> [f32; 3] {
    let value = at_least(at_least(r, g), b);
    let chroma = value - at_most(at_most(r, g), b);
    let (sector, lean) = if r >= value {
        (3.0, g - b)
    } else if g >= value {
        (5.0, b - r)
    } else {
        (1.0, r - g)
    };
    [(sector + lean / (chroma + 1e-6)) / 6.0, chroma / (value + 1e-6), value]
}

/// CIE L*u*v* of the stored values, with no gamma decoding. u* keeps -32 to 64 and v* keeps
/// -48 to 48: only vivid colours lie outside, and skin gets the finer steps.
#[inline(always)]
fn luv(r: f32, g: f32, b: f32) -> [f32; 3] {
    let x = 0.4124 * r + 0.3576 * g + 0.1805 * b;
    let y = 0.2126 * r + 0.7152 * g + 0.0722 * b;
    let z = 0.0193 * r + 0.1192 * g + 0.9505 * b;
    // The cube root as a quadratic in the fourth root, within 0.003.
    let square_root = y.sqrt();
    let cube_root = 0.7487 * square_root.sqrt() + 0.3028 * square_root - 0.0515;
    let l = if y > 0.008_856 { 116.0 * cube_root - 16.0 } else { 903.3 * y };
    let inverse = 1.0 / (x + 15.0 * y + 3.0 * z + 1e-9);
    let u = 13.0 * l * (4.0 * x * inverse - 0.197_84);
    let v = 13.0 * l * (9.0 * y * inverse - 0.468_34);
    [l * 0.01, (u + 32.0) * (1.0 / 96.0), (v + 48.0) * (1.0 / 96.0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(got: [f32; 3], expected: [f32; 3]) {
        assert!(
            got.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.005),
            "{got:?} {expected:?}"
        );
    }

    #[test]
    fn luv_matches_the_cie_definition() {
        assert_close(luv(1.0, 1.0, 1.0), [1.0, 1.0 / 3.0, 0.5]);
        assert_close(luv(0.184, 0.184, 0.184), [0.5, 1.0 / 3.0, 0.5]);
        let [l, u, v] = luv(1.0, 0.0, 0.0);
        assert_close([l, (u * 96.0 - 32.0) / 175.0, (v * 96.0 - 48.0) / 37.75], [0.5324, 1.0, 1.0]);
    }

    #[test]
    fn hsv_places_the_primaries() {
        assert_close(hsv(1.0, 0.0, 0.0), [0.5, 1.0, 1.0]);
        assert_close(hsv(0.25, 0.5, 0.25), [5.0 / 6.0, 0.5, 0.5]);
        assert_close(hsv(0.0, 0.0, 1.0), [1.0 / 6.0, 1.0, 1.0]);
    }
}
