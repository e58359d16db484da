//! Nets that look at the crop of each guess, once or several times, and correct it.

use serde::Deserialize;

use super::crop::{Crop, CropSpec};
use super::guess::{Guess, OUTPUTS};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::image::{Image, Mipmap, Patch};
use crate::merge::{Suppression, company};
use crate::model::ModelFile;
use crate::net::{Net, load_layers};
use crate::profile::stage;

/// The most crops that go through a net together.
pub const BATCH: usize = 6;

/// Under this height, what looks like a face is more often chance: there are far more such places,
/// and each has little detail.
const SMALL: f32 = 40.0;
/// The score that a face with no detail at all would get.
const UNSURE: f32 = -1.0;
/// The most that company alone can make of a guess.
const LIKELY: f32 = 2.0;
/// The company that a lone guess is taken to have.
const ALONE: f32 = 0.05;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetSpec {
    crop: CropSpec,
    /// One for each convolution.
    strides: Vec<usize>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Look {
    net: usize,
    mirrored: bool,
    /// Widens the crop, so that a repeated look sees something new.
    zoom: f32,
    /// A guess is left as it is if it scores this much already, or less than `faint`.
    settled: f32,
    faint: f32,
    /// So is one that is less high than this, in pixels.
    from_size: f32,
    /// The shares of the earlier score, and of the earlier box and points, in the new ones.
    keep_score: f32,
    keep_shape: f32,
    /// Afterwards, a guess under `SMALL` pixels loses this much for each halving of its height.
    small_cost: f32,
    /// It is also drawn toward `UNSURE`, with this pull for each halving.
    small_doubt: f32,
    threshold: f32,
    suppression: Suppression,
    /// Last, a guess is drawn up toward `LIKELY`, with this pull for each doubling of its [`company`].
    company: f32,
}

pub struct Refiner {
    pub nets: Vec<(CropSpec, Net<OUTPUTS, BATCH>)>,
    /// A crop's side in face heights, but for its bulge.
    context: f32,
    looks: Vec<Look>,
}

impl Refiner {
    pub fn load(
        file: &ModelFile,
        nets: &[NetSpec],
        context: f32,
        looks: Vec<Look>,
    ) -> Result<Self> {
        ensure!((1.0..=3.0).contains(&context), Model, "context must be 1 to 3");
        ensure!(nets.len().max(looks.len()) <= 8, Model, "a funnel has at most 8 nets and 8 looks");
        for look in &looks {
            look.suppression.check()?;
            ensure!((0.5..=2.0).contains(&look.zoom), Model, "a look's zoom must be 0.5 to 2");
            ensure!(
                [look.small_cost, look.small_doubt, look.company]
                    .iter()
                    .all(|own| (0.0..=10.0).contains(own)),
                Model,
                "small_cost, small_doubt and company must be 0 to 10"
            );
            let shares =
                [look.keep_score, look.keep_shape].iter().all(|share| (0.0..=1.0).contains(share));
            ensure!(
                look.net < nets.len() && shares,
                Model,
                "a look names no net, or keeps too much"
            );
        }
        let net = |(i, NetSpec { crop, strides }): (usize, &NetSpec)| {
            crop.check()?;
            let prefix = format!("net{i}");
            let layers = load_layers(file, &prefix, crop.depth(), strides)?;
            Ok((*crop, Net::load(file, &prefix, layers, crop.side)?))
        };
        Ok(Self { nets: nets.iter().enumerate().map(net).collect::<Result<_>>()?, context, looks })
    }

    /// What is left of some guesses after the last look, the best first.
    pub fn sift(
        &self,
        picture: (&Image, &Mipmap),
        mut guesses: Vec<Guess>,
        exec: Exec,
    ) -> Vec<Guess> {
        for look in &self.looks {
            self.look(look, picture, &mut guesses, exec);
            for guess in guesses.iter_mut().filter(|guess| guess.size[1] < SMALL) {
                let halvings = (SMALL / guess.size[1].max(1.0)).log2();
                guess.score -= look.small_cost * halvings;
                guess.score = drawn(guess.score, UNSURE, look.small_doubt * halvings);
            }
            guesses.retain(|guess| guess.score >= look.threshold);
            guesses = stage("merge", || look.suppression.apply(&guesses));
            if look.company > 0.0 {
                let others = stage("merge", || company(&guesses));
                for (guess, others) in guesses.iter_mut().zip(others) {
                    let pull = look.company * (1.0 + others / ALONE).log2();
                    guess.score = guess.score.max(drawn(guess.score, LIKELY, pull));
                }
                guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
            }
        }
        guesses
    }

    /// The side of the widest crop that `correct` reads, in face heights.
    pub fn extent(&self) -> f32 {
        self.context * (1.0 + self.nets.iter().fold(0.0, |most, (crop, _)| crop.bulge.max(most)))
    }

    /// Corrects and scores guesses by one look, and drops none. The net is the last that looks at
    /// guesses of any size, since one that is kept for some is too slow for all.
    pub fn correct(
        &self,
        picture: (&Image, &Mipmap),
        guesses: &mut [Guess],
        mirrored: bool,
        exec: Exec,
    ) {
        let rank = |look: &&Look| look.from_size <= 0.0;
        let Some(&last) = self.looks.iter().max_by_key(rank) else { return };
        let fresh = Look {
            mirrored,
            zoom: 1.0,
            settled: f32::INFINITY,
            faint: f32::NEG_INFINITY,
            from_size: 0.0,
            keep_score: 0.0,
            keep_shape: 0.0,
            ..last
        };
        self.look(&fresh, picture, guesses, exec);
    }

    fn look(&self, look: &Look, picture: (&Image, &Mipmap), guesses: &mut [Guess], exec: Exec) {
        let (spec, net) = &self.nets[look.net];
        let mut open: Vec<&mut Guess> = guesses
            .iter_mut()
            .filter(|guess| (look.faint..look.settled).contains(&guess.score))
            .filter(|guess| guess.size[1] >= look.from_size)
            .collect();
        let batches = exec.batches(&mut open, BATCH);
        let size = batches.first().map_or(0, |largest| largest.len());
        let tools = || (Crop::new(spec), net.scratch(size));
        let zoomed =
            |guess: &Guess| Guess { size: guess.size.map(|length| length * look.zoom), ..*guess };
        exec.map_with(batches, tools, |(crop, scratch), batch| {
            stage("crops", || {
                for (guess, slot) in batch.iter().zip(net.slots(scratch)) {
                    let map = zoomed(guess).frame(look.mirrored).square(self.context, spec.side);
                    crop.read(exec.isa, picture, Patch::sharp(map));
                    crop.standardize(exec.isa, slot);
                }
            });
            let outputs = stage("nets", || net.run(exec.isa, scratch, batch.len()));
            for (guess, outputs) in batch.iter_mut().zip(outputs) {
                let seen = zoomed(guess).corrected(outputs, look.mirrored);
                let score = seen.score + look.keep_score * (guess.score - seen.score);
                **guess = Guess { score, ..seen.toward(guess, look.keep_shape) };
            }
        });
    }
}

/// A pull of 1 takes a score half of the way to its goal, and a pull of 2 two thirds.
fn drawn(score: f32, goal: f32, pull: f32) -> f32 {
    score + (goal - score) * pull / (1.0 + pull)
}
