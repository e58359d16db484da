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

/// Writes `rows` of the cells of `gray`, one into each slice of `out`. `colors` fills in the colour
/// of each cell of a row, in the low three bytes.
pub fn compute<'a>(
    isa: Isa,
    gray: &Planes,
    rows: Range<usize>,
    colors: impl FnMut(usize, &mut [u32]),
    out: impl Iterator<Item = &'a mut [u8]>,
) {
    dispatch!(isa, _simd => write(gray, rows, colors, out));
}

#[inline(always)]
fn write<'a>(
    gray: &Planes,
    rows: Range<usize>,
    mut colors: impl FnMut(usize, &mut [u32]),
    out: impl Iterator<Item = &'a mut [u8]>,
) {
    let (width, height) = (gray.width() / CELL, gray.height() / CELL);
    let words = |y: usize| &gray.row(y, 0).as_chunks::<CELL>().0[..width];
    // The sums and the sums of squares of the last rows of cells. The edge repeats.
    let mut own = vec![[vec![0_i32; width], vec![0_i32; width]]; SPAN];
    let mut columns = [vec![0_i32; width + 2 * REACH], vec![0_i32; width + 2 * REACH]];
    let [mut gains, mut offsets] = [vec![0_i32; width], vec![0_i32; width]];
    let mut planes = [(); CELL + 1].map(|()| vec![0_u32; width]);
    let mut measured = rows.start;
    for (y, out) in rows.zip(out) {
        while measured < y + SPAN {
            let top = CELL * measured.saturating_sub(REACH).min(height - 1);
            let [sums, squares] = &mut own[measured % SPAN];
            measure([words(top), words(top + 1), words(top + 2), words(top + 3)], sums, squares);
            measured += 1;
        }
        for (moment, column) in columns.iter_mut().enumerate() {
            let inner = &mut column[REACH..REACH + width];
            inner.fill(0);
            for row in &own {
                inner.iter_mut().zip(&row[moment]).for_each(|(total, value)| *total += value);
            }
            let (first, last) = (inner[0], inner[width - 1]);
            column[..REACH].fill(first);
            column[REACH + width..].fill(last);
        }
        let [levels @ .., extras] = &mut planes;
        colors(y, extras);
        describe(&columns, &mut gains, &mut offsets, extras);
        for (i, levels) in levels.iter_mut().enumerate() {
            standardize(words(CELL * y + i), &gains, &offsets, levels);
        }
        let [a, b, c, d, e] = planes.each_ref().map(|plane| &plane[..width]);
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
fn describe(columns: &[Vec<i32>; 2], gains: &mut [i32], offsets: &mut [i32], colors: &mut [u32]) {
    const SHARE: f32 = 1.0 / (SPAN * CELL).pow(2) as f32;
    let width = colors.len();
    let [sums, squares] = [0, 1].map(|i| &columns[i][..width + 2 * REACH]);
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
