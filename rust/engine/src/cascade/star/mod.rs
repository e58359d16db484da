//! The star cascade (Felzenszwalb, Girshick and `McAllester`, 2010).
//!
//! A hypothesis is a root position. Each stage adds one filter's term to its score, in the
//! eigenspace at first and later in full, and drops it if the total is too low. A part is only
//! tried at displacements that the total so far can pay for.

mod component;
mod deformation;
pub mod dense;
mod filter;
mod memo;

pub use component::{Component, ComponentSpec};
pub use deformation::Deformation;
pub use filter::Filter;

use std::cell::RefCell;

use crate::features::hog::SPARE_ROWS;
use crate::pyramid::Features;
use crate::simd::{Isa, LANES, Simd, dispatch};
use memo::Memo;

/// Which weights a stage uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Reduced,
    /// A root that was trained to stand alone (Orozco et al., section 2.2). It rejects far more
    /// than the true one, which leaves much to its parts, and costs less than placing one part.
    Tailored,
    Full,
}

#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// 0 is the root, and the parts follow.
    pub filter: usize,
    pub form: Form,
}

impl Stage {
    pub fn full(filter: usize) -> Self {
        Self { filter, form: Form::Full }
    }

    /// Every filter in the eigenspace, and then every filter in full.
    pub fn order(parts: usize, tailored_root: bool) -> Vec<Self> {
        let pass = |form| (0..=parts).map(move |filter| Self { filter, form });
        let mut stages: Vec<_> = pass(Form::Reduced).chain(pass(Form::Full)).collect();
        if tailored_root {
            stages.insert(1, Self { filter: 0, form: Form::Tailored });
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
        let (root, map) = (&self.component.first_root, &self.features.roots);
        let (across, down) = (map.width + 1 - root.columns(), map.height + 1 - root.rows());
        let below = root.highest_below(i64::from(least) - i64::from(self.component.spec.bias));
        dispatch!(self.isa, s => for top in (0..down).step_by(SPARE_ROWS) {
            for left in (0..across).step_by(LANES) {
                let responses = root.respond_reduced::<_, SPARE_ROWS>(s, map, left, top);
                for (y, row) in (top..down).zip(&responses) {
                    let mut passed = s.lanes_above(s.load(row), s.splat(below));
                    passed &= u16::MAX >> (left + LANES).saturating_sub(across);
                    while passed != 0 {
                        let lane = passed.trailing_zeros() as usize;
                        self.propose(left + lane, y, root.widened(row[lane]));
                        passed &= passed - 1;
                    }
                }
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
            dispatch!(self.isa, s => if stage.form == Form::Reduced {
                self.advance_with::<_, LANES>(s, stage, limits, memo);
            } else {
                self.advance_with::<_, 1>(s, stage, limits, memo);
            });
        });
    }

    #[inline(always)]
    fn advance_with<S: Simd, const RUN: usize>(
        &mut self,
        s: S,
        Stage { filter, form }: Stage,
        limits: Limits,
        memo: &mut Memo,
    ) {
        let (component, Features { roots, parts }, mut kept) = (self.component, self.features, 0);
        let root = if form == Form::Full { &component.root } else { &component.first_root };
        for i in 0..self.alive.len() {
            let Hypothesis { x, y, score, first } = self.alive[i];
            let rest = score - self.terms[first + filter].score;
            let term = if filter > 0 {
                let budget = rest.saturating_sub(limits.deformation);
                memo.place::<S, RUN>(s, &component.parts[filter - 1], parts, [x, y], budget)
            } else if RUN == 1 {
                Some(Term { score: root.respond(s, roots, x, y), ..Term::default() })
            } else {
                let [[response, ..]] = root.respond_reduced(s, roots, x, y);
                Some(Term { score: root.widened(response), ..Term::default() })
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
