//! A root or part filter, and its convolution with HOG cells.

use crate::features::hog::{Basis, HogMap, MIDDLE, PLANES, REDUCED, STEP, VALUES};
use crate::simd::{Isa, LANES, Simd, dispatch, weight_pair};

/// A model's weights in the eigenspace are so many times the projections of its full ones.
const GAIN: f32 = 4.0;
/// About the farthest that a cell lies from the mean cell, in steps.
const FARTHEST: f32 = 40.0;
/// The most that a response in the eigenspace is multiplied by, so that no score overflows.
const LARGEST_UNIT: f32 = 128.0;

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Weights([i8; VALUES]);

/// Two weights in every lane.
#[repr(C, align(32))]
struct Spread([i16; LANES]);

/// Compiles the body apart for a part's usual side and for a root's, so that its loop unrolls.
macro_rules! unrolled {
    ($side:expr, $of_root:literal, $length:ident => $body:expr) => {
        match $side {
            6 => {
                let $length = 6;
                $body
            }
            $of_root => {
                let $length = $of_root;
                $body
            }
            $length => $body,
        }
    };
}

pub struct Filter {
    /// The kernels trust these to match the weights.
    columns: usize,
    rows: usize,
    full: Vec<Weights>,
    /// The columns of values in the eigenspace that it reads, each as its plane and its place.
    strips: Vec<(usize, usize)>,
    /// By strip and row.
    reduced: Vec<Spread>,
    /// What a sum starts at, so that mean cells bring it to 0.
    start: i16,
    /// From such a sum to the units of a full response.
    unit: i32,
    offset: i32,
}

impl Filter {
    /// Both sets of weights lie by row, column and value.
    pub fn new(columns: usize, full: &[i8], reduced: &[i16], basis: &Basis) -> Self {
        let rows = full.len() / VALUES / columns;
        assert!(rows > 0 && full.len() == rows * columns * VALUES);
        let cells: Vec<[f32; REDUCED]> =
            reduced.as_chunks().0.iter().map(|cell| cell.map(|w| f32::from(w) / GAIN)).collect();
        let dot =
            |a: &[f32; REDUCED], b: &[f32; REDUCED]| (0..REDUCED).map(|k| a[k] * b[k]).sum::<f32>();
        // The finest unit in which each weight fits a byte, and any response 16 bits.
        let reach = FARTHEST * cells.iter().map(|cell| dot(cell, cell).sqrt()).sum::<f32>();
        let least =
            cells.as_flattened().iter().fold(reach / 32768.0, |most, w| most.max(w.abs() / 127.0));
        let unit = (least * f32::from(STEP)).ceil().clamp(1.0, LARGEST_UNIT);
        let weight = |x: usize, y: usize, k: usize| {
            if x < columns {
                (cells[y * columns + x][k] * f32::from(STEP) / unit).round() as i8
            } else {
                0
            }
        };
        let (mut strips, mut pairs) = (Vec::new(), Vec::new());
        for plane in 0..PLANES {
            let last = plane + 1 == PLANES;
            for x in (0..columns).step_by(if last { 2 } else { 1 }) {
                let (k, (next_x, next_k)) =
                    (2 * plane, if last { (x + 1, 2 * plane) } else { (x, 2 * plane + 1) });
                strips.push((plane, x));
                pairs.extend((0..rows).map(|y| [weight(x, y, k), weight(next_x, y, next_k)]));
            }
        }
        let total: i32 = pairs.as_flattened().iter().copied().map(i32::from).sum();
        let offset: f32 = cells.iter().map(|cell| dot(cell, &basis.mean)).sum();
        Self {
            columns,
            rows,
            full: full.as_chunks().0.iter().copied().map(Weights).collect(),
            strips,
            reduced: pairs.into_iter().map(|pair| Spread([weight_pair(pair); LANES])).collect(),
            start: (-total * i32::from(MIDDLE)) as i16,
            unit: unit as i32,
            offset: offset.clamp(-32768.0 * LARGEST_UNIT, 32768.0 * LARGEST_UNIT) as i32,
        }
    }

    /// A response in the eigenspace, in the units of a full one.
    #[inline(always)]
    pub fn widened(&self, response: i16) -> i32 {
        i32::from(response) * self.unit + self.offset
    }

    /// The highest response in the eigenspace that is less than `least` once widened.
    pub fn highest_below(&self, least: i64) -> i16 {
        let highest = (least - i64::from(self.offset) - 1).div_euclid(self.unit.into());
        highest.clamp(i16::MIN.into(), i16::MAX.into()) as i16
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The dot product with the cells from (`x`, `y`) on.
    #[inline(always)]
    pub fn respond<S: Simd>(&self, s: S, map: &HogMap, x: usize, y: usize) -> i32 {
        unrolled!(self.columns, 8, columns => self.full_response(s, map, x, y, columns))
    }

    #[inline(always)]
    fn full_response<S: Simd>(
        &self,
        s: S,
        map: &HogMap,
        x: usize,
        y: usize,
        columns: usize,
    ) -> i32 {
        let mut sums = s.no_sums();
        for (dy, weights) in self.full.chunks_exact(columns).enumerate() {
            let cells = &map.cells[(y + dy) * map.stride + x..][..columns];
            for (cell, weights) in cells.iter().zip(weights) {
                sums = s.dot(sums, &cell.0, &weights.0);
            }
        }
        s.total(sums)
    }

    /// The response at every place where the filter fits, row by row.
    pub fn convolve(&self, map: &HogMap, isa: Isa) -> Vec<i32> {
        let (width, height) = (map.width + 1 - self.columns, map.height + 1 - self.rows);
        let mut responses = vec![0; width * height];
        dispatch!(isa, s => for (y, row) in responses.chunks_exact_mut(width).enumerate() {
            for (x, response) in row.iter_mut().enumerate() {
                *response = self.respond(s, map, x, y);
            }
        });
        responses
    }

    /// The responses in the eigenspace at 16 places from (`x`, `y`) on, in each of `N` rows.
    #[inline(always)]
    pub fn respond_reduced<S: Simd, const N: usize>(
        &self,
        s: S,
        map: &HogMap,
        x: usize,
        y: usize,
    ) -> [[i16; LANES]; N] {
        unrolled!(self.rows, 10, rows => self.reduced_responses(s, map, x, y, rows))
    }

    #[inline(always)]
    fn reduced_responses<S: Simd, const N: usize>(
        &self,
        s: S,
        map: &HogMap,
        x: usize,
        y: usize,
        rows: usize,
    ) -> [[i16; LANES]; N] {
        let lines = (rows + N - 1) * PLANES;
        let length =
            (lines - 1).saturating_mul(map.stride).saturating_add(self.columns + LANES - 1);
        let values = &map.reduced[y * PLANES * map.stride + x..][..length];
        let mut sums = [s.splat(self.start); N];
        for (&(plane, dx), weights) in self.strips.iter().zip(self.reduced.chunks_exact(rows)) {
            // SAFETY: `dy` is below `rows + N - 1` and `plane` below `PLANES`, so the line is below
            // `lines`. With `dx` below `columns`, 16 values from there on are within `length`.
            let row = |dy: usize| unsafe {
                &*values.as_ptr().add(plane * map.stride + dx).add(dy * PLANES * map.stride).cast()
            };
            // A row is loaded once, and serves each sum in turn.
            let mut window = [s.splat(0); N];
            for (dy, own) in window[1..].iter_mut().enumerate() {
                *own = s.load(row(dy));
            }
            for (dy, weight) in weights.iter().enumerate() {
                let weight = s.load(&weight.0);
                for i in 0..N {
                    window[i] = if i + 1 < N { window[i + 1] } else { s.load(row(dy + i)) };
                    sums[i] = s.accumulate(sums[i], s.dot_pairs(window[i], weight));
                }
            }
        }
        let mut responses = [[0; LANES]; N];
        for (sum, row) in sums.into_iter().zip(&mut responses) {
            s.store(sum, row);
        }
        responses
    }
}
