//! The default detector. A small soft cascade proposes; then nets look at what is left, each look
//! giving a better score, box, pose and landmarks, and dropping more.

use serde::Deserialize;

use super::acf::{Scan, Scanner, ViewSpec};
use super::{Calibration, Face};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Styles;
use crate::image::{Image, Mipmap, Patch};
use crate::merge::{Candidate, Suppression};
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::{ChannelPyramid, FeatureSpec, SizeRange};
use crate::refine::crop::Crop;
use crate::refine::guess::{Guess, OUTPUTS};
use crate::refine::net::{Net, NetSpec};

/// The degrees of yaw that part the views, which annotation styles are fitted to. The first two
/// views are frontal.
const VIEW_LIMITS: [f32; 3] = [15.0, 35.0, 60.0];
pub const VIEWS: usize = VIEW_LIMITS.len() + 1;

/// The pieces that a thread's share of the guesses is cut into.
const BATCHES: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunnelSpec {
    pub(super) min_size: f32,
    pub(super) calibration: Calibration,
    proposer: ProposerSpec,
    nets: Vec<NetSpec>,
    /// A crop's side, in face heights.
    context: f32,
    looks: Vec<Look>,
    landmarks: bool,
    styles: [Styles; VIEWS],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProposerSpec {
    features: FeatureSpec,
    views: Vec<ViewSpec>,
    bands: Vec<f32>,
    suppression: Suppression,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Look {
    net: usize,
    mirrored: bool,
    /// Widens the crop, so that a repeated look sees something new.
    zoom: f32,
    /// A guess that scores this much already is left as it is.
    settled: f32,
    /// The shares of the earlier score, and of the earlier box and points, in the new ones.
    keep_score: f32,
    keep_shape: f32,
    threshold: f32,
    suppression: Suppression,
}

pub struct Funnel {
    proposer: Scanner,
    suppression: Suppression,
    pub nets: Vec<Net<OUTPUTS>>,
    context: f32,
    looks: Vec<Look>,
    landmarks: bool,
    styles: [Styles; VIEWS],
}

impl Funnel {
    pub fn load(file: &ModelFile, spec: FunnelSpec) -> Result<Self> {
        let FunnelSpec { proposer, nets, context, looks, landmarks, styles, .. } = spec;
        let ProposerSpec { features, views, bands, suppression } = proposer;
        ensure!(!features.channels.needs_color(), Model, "a proposer's channels must be grey");
        ensure!((1.0..=3.0).contains(&context), Model, "context must be 1 to 3");
        ensure!(nets.len().max(looks.len()) <= 8, Model, "a funnel has at most 8 nets and 8 looks");
        suppression.check()?;
        for look in &looks {
            look.suppression.check()?;
            ensure!((0.5..=2.0).contains(&look.zoom), Model, "a look's zoom must be 0.5 to 2");
            let shares =
                [look.keep_score, look.keep_shape].iter().all(|share| (0.0..=1.0).contains(share));
            ensure!(
                look.net < nets.len() && shares,
                Model,
                "a look names no net, or keeps too much"
            );
        }
        let net = |(i, net)| Net::load(file, &format!("net{i}"), net);
        let nets = nets.iter().enumerate().map(net).collect::<Result<_>>()?;
        let proposer = Scanner::load(file, features, &views, bands)?;
        Ok(Self { proposer, suppression, nets, context, looks, landmarks, styles })
    }

    pub fn styles(&self) -> Vec<Styles> {
        self.styles.iter().flat_map(|styles| [styles.clone(), styles.mirrored()]).collect()
    }

    pub fn landmark_count(&self) -> usize {
        if self.landmarks { 5 } else { 0 }
    }

    pub fn search(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let mut faces: Vec<Face> =
            self.guesses(image, sizes, exec)?.iter().map(|guess| self.describe(guess)).collect();
        // A look may have moved a box far from the size that was proposed.
        let heights = sizes.min / 1.5..=sizes.max * 1.2;
        faces.retain(|face| {
            heights.contains(&face.rect.height()) && !(frontal_only && face.view >= 4)
        });
        Ok(faces)
    }

    /// What is left after the last look, the best first.
    pub fn guesses(&self, image: &Image, sizes: SizeRange, exec: Exec) -> Result<Vec<Guess>> {
        let pyramid = ChannelPyramid::new(&self.proposer.features, image, sizes, exec)?;
        let propose = |Candidate { rect, score, view, .. }| Guess {
            center: rect.center().into(),
            size: [rect.width(), rect.height()],
            roll: self.proposer.views[view].spec.roll.to_radians(),
            score,
            ..Guess::default()
        };
        let proposals: Vec<Guess> =
            self.proposer.scan(&pyramid, Scan::default(), exec).into_iter().map(propose).collect();
        if let Some(first) = self.looks.first() {
            self.nets[first.net].prefetch(0, 1);
        }
        let mut guesses = stage("merge", || self.suppression.apply(&proposals));
        for (index, look) in self.looks.iter().enumerate() {
            let next = self.looks.get(index + 1).filter(|next| next.net != look.net);
            self.look(look, next, (image, &pyramid.mipmap), &mut guesses, exec);
            guesses.retain(|guess| guess.score >= look.threshold);
            guesses = stage("merge", || look.suppression.apply(&guesses));
        }
        Ok(guesses)
    }

    /// `next` is the look that follows, if it needs another net.
    fn look(
        &self,
        look: &Look,
        next: Option<&Look>,
        picture: (&Image, &Mipmap),
        guesses: &mut [Guess],
        exec: Exec,
    ) {
        let net = &self.nets[look.net];
        let exec = exec.at_most(guesses.len());
        let share = guesses.len().div_ceil(exec.threads);
        let tools = || (Crop::new(net.spec.side, net.spec.color), net.scratch(), 0..share);
        let batches = guesses.chunks_mut((share / BATCHES).clamp(1, 64)).collect();
        exec.map_with(batches, tools, |(crop, scratch, parts), batch| {
            for guess in batch.iter_mut().filter(|guess| guess.score < look.settled) {
                if let Some((next, part)) = next.zip(parts.next()) {
                    self.nets[next.net].prefetch(part, share);
                }
                let from = Guess { size: guess.size.map(|length| length * look.zoom), ..*guess };
                let map = from.frame(look.mirrored).square(self.context, crop.side);
                stage("crops", || crop.read(exec.isa, picture, &Patch::sharp(map)));
                let outputs = stage("nets", || {
                    net.run(exec.isa, scratch, |input| crop.standardize(exec.isa, input))
                });
                let seen = from.corrected(outputs, look.mirrored);
                let score = seen.score + look.keep_score * (guess.score - seen.score);
                *guess = Guess { score, ..seen.toward(guess, look.keep_shape) };
            }
        });
    }

    fn describe(&self, guess: &Guess) -> Face {
        let yaw = guess.yaw.to_degrees();
        Face {
            rect: guess.rect(),
            score: guess.score,
            view: 2 * VIEW_LIMITS.partition_point(|&limit| limit < yaw.abs())
                + usize::from(yaw < 0.0),
            landmarks: guess.points[..self.landmark_count()].to_vec(),
            yaw,
            roll: guess.roll.to_degrees(),
            parts: Vec::new(),
        }
    }
}
