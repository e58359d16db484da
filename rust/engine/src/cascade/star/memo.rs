//! The search for one part's best place, which computes no response twice.

use super::Term;
use super::component::Part;
use crate::features::hog::HogMap;
use crate::simd::{LANES, Simd};

/// The rows of responses that are computed together in the eigenspace.
const ROWS: usize = 3;

/// One part's responses, as far as they have been needed.
#[derive(Default)]
pub struct Memo {
    responses: Vec<i32>,
    /// A run of responses is known if its stamp is the current one, which is the highest.
    stamps: Vec<u8>,
    current: u8,
}

impl Memo {
    pub fn forget(&mut self, map: &HogMap) {
        let size = self.stamps.len().max(map.stride * (map.height + ROWS));
        self.responses.resize(size, 0);
        self.stamps.resize(size, 0);
        if self.current == u8::MAX {
            self.stamps.fill(0);
        }
        self.current = self.current % u8::MAX + 1;
    }

    /// Tries the rows and columns in which some displacement costs at most `budget`. Responses are
    /// computed `RUN` at a time: singly in full, and by the vector in the eigenspace.
    #[inline(always)]
    pub fn place<S: Simd, const RUN: usize>(
        &mut self,
        s: S,
        part: &Part,
        map: &HogMap,
        root: [usize; 2],
        budget: i32,
    ) -> Option<Term> {
        let deformation = &part.deformation;
        let [across, down] = &deformation.costs;
        let [left, top] = [0, 1].map(|i| 2 * root[i] + part.anchor[i]);
        let (columns, rows) =
            (deformation.affordable(0, budget)?, deformation.affordable(1, budget)?);
        let runs = (left + columns.start) / RUN..(left + columns.end - 1) / RUN + 1;
        let together = if RUN == 1 { 1 } else { ROWS };
        for y in ((top + rows.start) / together * together..top + rows.end).step_by(together) {
            let stamps =
                self.stamps[y * map.stride + runs.start..].first_chunk().expect("rows have room");
            let stamps = s.load_bytes(stamps);
            let mut unknown = s.lanes_above(s.splat(self.current.into()), stamps);
            unknown &= u16::MAX >> (LANES - runs.len());
            while unknown != 0 {
                self.compute::<S, RUN>(
                    s,
                    part,
                    map,
                    runs.start + unknown.trailing_zeros() as usize,
                    y,
                );
                unknown &= unknown - 1;
            }
        }
        // The lanes past the columns hold leftovers, and are not looked at.
        let (mut best, mut best_rows) = ([i32::MIN; LANES], [0; LANES]);
        for dy in rows {
            let row = self.responses[(top + dy) * map.stride + left..]
                .first_chunk()
                .expect("rows have room");
            relax(&mut best, &mut best_rows, row, down[dy], dy as i32);
        }
        // With the column in its low bits, the largest number names the best place.
        let ranked = |dx: usize| i64::from(best[dx] - across[dx]) * LANES as i64 + dx as i64;
        let dx = columns.map(ranked).max()?.rem_euclid(LANES as i64) as usize;
        let dy = best_rows[dx] as usize;
        let shift = [dx, dy].map(|index| index as i8 - deformation.reach as i8);
        Some(Term { score: best[dx] - across[dx], cost: across[dx] + down[dy], shift })
    }

    #[inline(always)]
    fn compute<S: Simd, const RUN: usize>(
        &mut self,
        s: S,
        part: &Part,
        map: &HogMap,
        run: usize,
        y: usize,
    ) {
        self.stamps[y * map.stride + run] = self.current;
        if RUN == 1 {
            self.responses[y * map.stride + run] = part.filter.respond(s, map, run, y);
            return;
        }
        for (y, row) in (y..).zip(&part.filter.respond_reduced::<S, ROWS>(s, map, run * RUN, y)) {
            let out = self.responses[y * map.stride + run * RUN..].first_chunk_mut::<LANES>();
            let mut wide = [0; LANES];
            for (wide, &response) in wide.iter_mut().zip(row) {
                *wide = part.filter.widened(response);
            }
            *out.expect("rows have room") = wide;
        }
    }
}

/// Keeps the best score of each column, and the first row that has it.
#[inline(always)]
fn relax(
    best: &mut [i32; LANES],
    rows: &mut [i32; LANES],
    responses: &[i32; LANES],
    cost: i32,
    row: i32,
) {
    for ((best, best_row), response) in best.iter_mut().zip(rows).zip(responses) {
        let score = response.wrapping_sub(cost);
        *best_row = if score > *best { row } else { *best_row };
        *best = score.max(*best);
    }
}
