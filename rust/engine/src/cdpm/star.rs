//! The star cascade (Felzenszwalb, Girshick and `McAllester`, 2010).
//!
//! A hypothesis is a root position. Each stage adds one filter's term to its score, in the
//! eigenspace at first and later in full, and drops it if the total is too low. A part is only
//! tried at displacements that the total so far can pay for, and no response is computed twice.

use std::cell::RefCell;

use super::component::{Component, Part};
use super::filter::REDUCED_UNIT;
use super::pyramid::Features;
use crate::hog::HogMap;
use crate::simd::{Isa, LANES, Simd, dispatch};

#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// 0 is the root, and the parts follow.
    pub filter: usize,
    pub full: bool,
}

impl Stage {
    /// Every filter in the eigenspace, and then every filter in full. A full root costs less than
    /// the search for one part, so `early_root` moves it up to second place.
    pub fn order(parts: usize, early_root: bool) -> Vec<Self> {
        let pass = |full| (0..=parts).map(move |filter| Self { filter, full });
        let mut stages: Vec<_> = pass(false).chain(pass(true)).collect();
        if early_root {
            stages[1..=parts + 1].rotate_right(1);
        }
        stages
    }
}

/// The least that a hypothesis must score: without the stage's filter but with its deformation
/// cost, and with both.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub deformation: i32,
    pub hypothesis: i32,
}

impl Limits {
    pub const NONE: Self = Self { deformation: i32::MIN, hypothesis: i32::MIN };
}

#[derive(Clone, Copy, Debug)]
pub struct Hypothesis {
    pub x: usize,
    pub y: usize,
    pub score: i32,
    /// Where its terms start.
    first: usize,
}

/// One filter's share of a score.
#[derive(Clone, Copy, Debug, Default)]
pub struct Term {
    pub score: i32,
    pub cost: i32,
    pub shift: [i8; 2],
}

/// One component's hypotheses on one tile.
pub struct Star<'a> {
    pub component: &'a Component,
    pub alive: Vec<Hypothesis>,
    features: &'a Features,
    terms: Vec<Term>,
    isa: Isa,
}

impl<'a> Star<'a> {
    pub fn new(component: &'a Component, features: &'a Features, isa: Isa) -> Self {
        Self { component, features, alive: Vec::new(), terms: Vec::new(), isa }
    }

    /// Adds a hypothesis whose root has scored `root` so far.
    pub fn propose(&mut self, x: usize, y: usize, root: i32) {
        let (first, score) = (self.terms.len(), self.component.spec.bias + root);
        self.terms.resize(first + 1 + self.component.parts.len(), Term::default());
        self.terms[first].score = root;
        self.alive.push(Hypothesis { x, y, score, first });
    }

    /// The root's term, and then each part's.
    pub fn terms(&self, hypothesis: &Hypothesis) -> &[Term] {
        &self.terms[hypothesis.first..][..=self.component.parts.len()]
    }

    pub fn shifts(&self, hypothesis: &Hypothesis) -> impl Iterator<Item = [i8; 2]> {
        self.terms(hypothesis)[1..].iter().map(|term| term.shift)
    }

    /// The first stage, at every root position.
    pub fn scan(&mut self, least: i32) {
        const ROWS: usize = 4;
        let (root, map) = (&self.component.root, &self.features.roots);
        let (across, down) = (map.width + 1 - root.columns, map.height + 1 - root.rows);
        let least = (i64::from(least) - i64::from(self.component.spec.bias) - 1)
            .div_euclid(REDUCED_UNIT.into());
        let below = least.clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        let (whole, isa) = (down / ROWS * ROWS, self.isa);
        let mut keep = |x: usize, y: usize, responses: &[[i16; LANES]]| {
            for (dy, row) in responses.iter().enumerate() {
                if row.iter().fold(false, |any, &response| any | (response > below)) {
                    for (x, &response) in (x..across).zip(row).filter(|(_, r)| **r > below) {
                        self.propose(x, y + dy, i32::from(response) * REDUCED_UNIT);
                    }
                }
            }
        };
        dispatch!(isa, s => for x in (0..across).step_by(LANES) {
            for y in (0..whole).step_by(ROWS) {
                keep(x, y, &root.respond_reduced::<_, ROWS>(s, map, x, y));
            }
            for y in whole..down {
                keep(x, y, &root.respond_reduced::<_, 1>(s, map, x, y));
            }
        });
    }

    /// Gives each hypothesis the stage's term in place of the filter's earlier one.
    pub fn advance(&mut self, stage: Stage, limits: Limits) {
        thread_local!(static MEMO: RefCell<Memo> = RefCell::default());
        if self.alive.is_empty() {
            return;
        }
        MEMO.with_borrow_mut(|memo| {
            memo.forget(&self.features.parts);
            dispatch!(self.isa, s => if stage.full {
                self.advance_with::<_, 1>(s, stage.filter, limits, memo);
            } else {
                self.advance_with::<_, LANES>(s, stage.filter, limits, memo);
            });
        });
    }

    /// Responses are computed `RUN` at a time: singly in full, and by the vector otherwise.
    #[inline(always)]
    fn advance_with<S: Simd, const RUN: usize>(
        &mut self,
        s: S,
        filter: usize,
        limits: Limits,
        memo: &mut Memo,
    ) {
        let (component, Features { roots, parts }, mut kept) = (self.component, self.features, 0);
        for i in 0..self.alive.len() {
            let Hypothesis { x, y, score, first } = self.alive[i];
            let rest = score - self.terms[first + filter].score;
            let term = if filter > 0 {
                let budget = rest.saturating_sub(limits.deformation);
                memo.place::<S, RUN>(s, &component.parts[filter - 1], parts, [x, y], budget)
            } else if RUN == 1 {
                Some(Term { score: component.root.respond(s, roots, x, y), ..Term::default() })
            } else {
                let [[response, ..]] = component.root.respond_reduced(s, roots, x, y);
                Some(Term { score: i32::from(response) * REDUCED_UNIT, ..Term::default() })
            };
            if let Some(term) = term.filter(|term| rest + term.score >= limits.hypothesis) {
                self.terms[first + filter] = term;
                self.alive[kept] = Hypothesis { x, y, score: rest + term.score, first };
                kept += 1;
            }
        }
        self.alive.truncate(kept);
    }
}

/// One part's responses, as far as they have been needed.
#[derive(Default)]
struct Memo {
    responses: Vec<i32>,
    /// A run of responses is known if its stamp is the current one.
    stamps: Vec<u8>,
    current: u8,
}

impl Memo {
    fn forget(&mut self, map: &HogMap) {
        let size = self.stamps.len().max(map.stride * map.height);
        self.responses.resize(size, 0);
        self.stamps.resize(size, 0);
        if self.current == u8::MAX {
            self.stamps.fill(0);
        }
        self.current = self.current % u8::MAX + 1;
    }

    /// The best place for a part, among those that cost at most `budget`.
    #[inline(always)]
    fn place<S: Simd, const RUN: usize>(
        &mut self,
        s: S,
        part: &Part,
        map: &HogMap,
        root: [usize; 2],
        budget: i32,
    ) -> Option<Term> {
        let [across, down] = &part.deformation.0;
        let [left, top] = [0, 1].map(|i| 2 * root[i] + part.anchor[i]);
        let (mut best, mut at) = (i32::MIN, (0, 0));
        for (dy, &row_cost) in down.iter().enumerate() {
            let affordable = |cost: &i32| row_cost + cost <= budget;
            let Some(first) = across.iter().position(affordable) else { continue };
            let last = across.iter().rposition(affordable).unwrap_or(first);
            let (y, start) = (top + dy, (top + dy) * map.stride);
            for run in (left + first) / RUN..=(left + last) / RUN {
                if std::mem::replace(&mut self.stamps[start + run], self.current) == self.current {
                    continue;
                }
                let out = &mut self.responses[start + run * RUN..][..RUN];
                if RUN == 1 {
                    out[0] = part.filter.respond(s, map, run, y);
                } else {
                    let [row] = part.filter.respond_reduced(s, map, run * RUN, y);
                    for (out, response) in out.iter_mut().zip(row) {
                        *out = i32::from(response) * REDUCED_UNIT;
                    }
                }
            }
            let responses = &self.responses[start + left..][..across.len()];
            for dx in first..=last {
                let score = responses[dx] - across[dx] - row_cost;
                (best, at) = if score > best { (score, (dx, dy)) } else { (best, at) };
            }
        }
        let shift = [at.0, at.1].map(|index| index as i8 - (across.len() / 2) as i8);
        (best > i32::MIN).then(|| Term { score: best, cost: across[at.0] + down[at.1], shift })
    }
}
