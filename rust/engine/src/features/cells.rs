//! What a dense net sees: a picture in cells of 4 x 4 pixels, each at a standard brightness and
//! contrast for its surroundings. So a face in shadow looks much as it does in the sun.
//!
//! A cell is its 16 grey levels, two tints that treat red and blue alike, and the brightness and
//! contrast that were taken out. All have 7 bits.

use std::ops::Range;

use crate::image::Planes;
use crate::refine::crop::{DEVIATION, MEAN, tint_gain, tints};
use crate::simd::{Isa, dispatch};

/// A cell's side in pixels, and its number of values.
pub const CELL: usize = 4;
pub const DEPTH: usize = CELL * CELL + 4;

/// How many cells on each side count as a cell's surroundings.
const REACH: usize = 2;
const SPAN: usize = 2 * REACH + 1;

/// Added to the deviation, in grey levels and as a share of the mean, so that flat regions stay flat.
const FLOORS: (f32, f32) = (1.5, 0.03);

/// The pixel of a cell whose colour stands for all of it, across and down.
pub const COLOR_PLACE: f64 = 1.0;

/// Writes some rows and columns of the cells of `gray`, a row into each slice of `out`. `colors`
/// fills in the colour of each of those cells of a row, in the low three bytes.
pub fn compute<'a>(
    isa: Isa,
    gray: &Planes,
    part: [Range<usize>; 2],
    colors: impl FnMut(usize, &mut [u32]),
    out: impl Iterator<Item = &'a mut [u8]>,
) {
    dispatch!(isa, _simd => write(gray, part, colors, out));
}

#[inline(always)]
fn write<'a>(
    gray: &Planes,
    [rows, columns]: [Range<usize>; 2],
    mut colors: impl FnMut(usize, &mut [u32]),
    out: impl Iterator<Item = &'a mut [u8]>,
) {
    let (width, height) = (columns.len(), gray.height() / CELL);
    let words = |y: usize| gray.row(y, 0).as_chunks::<CELL>().0;
    // The columns with their surroundings, as far as the picture has them. Its edge repeats.
    let seen = columns.start.saturating_sub(REACH)..(columns.end + REACH).min(gray.width() / CELL);
    let (lacking, wide) = (seen.start + REACH - columns.start, width + 2 * REACH);
    let (mut numbers, mut planes) =
        (vec![0_i32; (2 * SPAN + 4) * wide], vec![0_u32; (CELL + 1) * width]);
    // The sums and the sums of squares of the last rows of cells, and those of all these rows.
    let (own, rest) = numbers.split_at_mut(2 * SPAN * wide);
    let (totals, rest) = rest.split_at_mut(2 * wide);
    let (gains, offsets) = rest.split_at_mut(wide);
    let mut measured = rows.start;
    for (y, out) in rows.zip(out) {
        while measured < y + SPAN {
            let top = CELL * measured.saturating_sub(REACH).min(height - 1);
            let (sums, squares) = own[measured % SPAN * 2 * wide..][..2 * wide].split_at_mut(wide);
            let rows = std::array::from_fn(|i| &words(top + i)[seen.clone()]);
            measure(rows, &mut sums[lacking..], &mut squares[lacking..]);
            measured += 1;
        }
        totals.fill(0);
        for row in own.chunks_exact(2 * wide) {
            totals.iter_mut().zip(row).for_each(|(total, value)| *total += value);
        }
        for moment in totals.chunks_exact_mut(wide) {
            let (first, last) = (moment[lacking], moment[lacking + seen.len() - 1]);
            moment[..lacking].fill(first);
            moment[lacking + seen.len()..].fill(last);
        }
        let (levels, extras) = planes.split_at_mut(CELL * width);
        colors(y, extras);
        describe(totals, gains, offsets, extras);
        for (i, levels) in levels.chunks_exact_mut(width).enumerate() {
            standardize(&words(CELL * y + i)[columns.clone()], gains, offsets, levels);
        }
        let [a, b, c, d, e] = std::array::from_fn(|i| &planes[i * width..][..width]);
        for (x, cell) in out.as_chunks_mut::<DEPTH>().0[..width].iter_mut().enumerate() {
            for (bytes, word) in
                cell.as_chunks_mut().0.iter_mut().zip([a[x], b[x], c[x], d[x], e[x]])
            {
                *bytes = word.to_le_bytes();
            }
        }
    }
}

#[inline(always)]
fn measure(rows: [&[[u8; CELL]]; CELL], sums: &mut [i32], squares: &mut [i32]) {
    sums.fill(0);
    squares.fill(0);
    for row in rows {
        for ((&word, sum), squares) in row.iter().zip(&mut *sums).zip(&mut *squares) {
            for shift in [0, 8, 16, 24] {
                let value = (u32::from_le_bytes(word) >> shift & 255) as i32;
                (*sum, *squares) = (*sum + value, *squares + value * value);
            }
        }
    }
}

/// Finds each cell's gain and offset in 1024ths, and turns its colour into its last four values.
#[inline(always)]
fn describe(totals: &[i32], gains: &mut [i32], offsets: &mut [i32], colors: &mut [u32]) {
    const SHARE: f32 = 1.0 / (SPAN * CELL).pow(2) as f32;
    let wide = colors.len() + 2 * REACH;
    let [sums, squares] = [0, 1].map(|i| &totals[i * wide..][..wide]);
    for (x, ((gain, offset), color)) in gains.iter_mut().zip(offsets).zip(colors).enumerate() {
        let mean = sums[x..x + SPAN].iter().sum::<i32>() as f32 * SHARE;
        let variance = squares[x..x + SPAN].iter().sum::<i32>() as f32 * SHARE - mean * mean;
        let deviation = variance.abs().sqrt() + FLOORS.0 + FLOORS.1 * mean;
        // SAFETY: the mean is from 0 to 255 and the deviation from 1 to 140, so all values are small.
        let whole = |value: f32| unsafe { value.to_int_unchecked::<i32>() };
        let factor = 1.25 * DEVIATION / deviation;
        *gain = whole(factor * 1024.0);
        *offset = whole((f32::from(MEAN) + 0.5 - mean * factor) * 1024.0);
        let [first, second] = tints(*color, whole(tint_gain(mean) * 1024.0));
        let [brightness, contrast] = [7.0 * mean.sqrt(), 10.0 * deviation.sqrt()].map(whole);
        *color = first | second << 8 | (brightness as u32) << 16 | (contrast as u32) << 24;
    }
}

#[inline(always)]
fn standardize(words: &[[u8; CELL]], gains: &[i32], offsets: &[i32], out: &mut [u32]) {
    for (((&word, gain), offset), out) in words.iter().zip(gains).zip(offsets).zip(out) {
        *out = 0;
        for shift in [0, 8, 16, 24] {
            let value = (u32::from_le_bytes(word) >> shift & 255) as i32;
            *out |= (((value * gain + offset) >> 10).clamp(0, 127) as u32) << shift;
        }
    }
}
