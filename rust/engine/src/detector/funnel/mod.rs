//! The default detector. A cheap pass over the picture proposes; then nets look at each proposal,
//! each look giving a better score, box, pose and landmarks, and dropping more.

mod dense;
mod focus;
mod gate;
mod proposer;

use serde::Deserialize;

use super::{Calibration, Face};
use crate::error::Result;
use crate::exec::Exec;
use crate::geometry::{Rect, Styles};
use crate::image::{Image, Mipmap};
use crate::merge::Suppression;
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::SizeRange;
use crate::refine::guess::Guess;
use crate::refine::looks::{Look, NetSpec, Refiner};
use proposer::{Proposer, ProposerSpec};

/// The degrees of yaw that part the views, which annotation styles are fitted to. The first two
/// views are frontal.
const VIEW_LIMITS: [f32; 3] = [15.0, 35.0, 60.0];
pub const VIEWS: usize = VIEW_LIMITS.len() + 1;

/// How far from the centre of a given box the nets may look, in units of its longer side.
const REACH: f32 = 1.75;

/// A usual face's width over its height.
const ASPECT: f32 = 0.78;
/// A followed face is thinned out to between this height and twice this.
const FOLLOWED_HEIGHT: f32 = 48.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FunnelSpec {
    pub(super) min_size: f32,
    pub(super) calibration: Calibration,
    proposer: ProposerSpec,
    suppression: Suppression,
    nets: Vec<NetSpec>,
    context: f32,
    looks: Vec<Look>,
    gives: Gives,
    styles: [Styles; VIEWS],
}

/// The outputs that the training photos had labels for.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gives {
    landmarks: bool,
    pitch: bool,
    occlusion: bool,
}

pub struct Funnel {
    proposer: Proposer,
    suppression: Suppression,
    pub refiner: Refiner,
    gives: Gives,
    styles: [Styles; VIEWS],
}

impl Funnel {
    pub fn load(file: &ModelFile, spec: FunnelSpec) -> Result<Self> {
        let FunnelSpec { proposer, suppression, nets, context, looks, gives, styles, .. } = spec;
        suppression.check()?;
        let refiner = Refiner::load(file, &nets, context, looks)?;
        Ok(Self { proposer: Proposer::load(file, proposer)?, suppression, refiner, gives, styles })
    }

    pub fn styles(&self) -> Vec<Styles> {
        self.styles.iter().flat_map(|styles| [styles.clone(), styles.mirrored()]).collect()
    }

    pub fn landmark_count(&self) -> usize {
        if self.gives.landmarks { 5 } else { 0 }
    }

    /// The nets look only at the proposals that are `wanted`.
    pub fn search_where(
        &self,
        image: &Image,
        sizes: SizeRange,
        frontal_only: bool,
        wanted: &dyn Fn(&Rect) -> bool,
        exec: Exec,
    ) -> Result<Vec<Face>> {
        let guesses = self.sifted(image, sizes, wanted, exec)?;
        let mut faces: Vec<Face> = guesses.iter().map(|guess| self.describe(guess)).collect();
        // A look may have moved a box far from the size that was proposed.
        let heights = sizes.min / 1.5..=sizes.max * 1.2;
        faces.retain(|face| {
            heights.contains(&face.rect.height()) && !(frontal_only && face.view >= 4)
        });
        Ok(faces)
    }

    /// What is left after the last look, the best first.
    pub fn guesses(&self, image: &Image, sizes: SizeRange, exec: Exec) -> Result<Vec<Guess>> {
        self.sifted(image, sizes, &|_| true, exec)
    }

    fn sifted(
        &self,
        image: &Image,
        sizes: SizeRange,
        wanted: &dyn Fn(&Rect) -> bool,
        exec: Exec,
    ) -> Result<Vec<Guess>> {
        let (proposals, gray) = self.proposer.propose(image, sizes, exec)?;
        let mut guesses = stage("merge", || self.suppression.apply(&proposals));
        guesses.retain(|guess| wanted(&guess.rect()));
        Ok(self.refiner.sift((image, &gray), guesses, exec))
    }

    /// A face for each box, from the nets alone. Only the part of the picture near them is read.
    pub fn refine(&self, image: &Image, boxes: &[Rect], exec: Exec) -> Vec<Face> {
        let around = |rect: &Rect| {
            let ((x, y), side) = (rect.center(), 2.0 * REACH * rect.longer_side());
            Rect::centered(x, y, side, side)
        };
        let Some(region) = boxes.iter().map(around).reduce(|a, b| a.joined(&b)) else {
            return Vec::new();
        };
        // On this grid, the halvings that crops are read from are those of the whole picture.
        let grid = ((boxes.iter().map(Rect::longer_side).fold(0.0, f32::max).min(1e7) as usize)
            / 8)
        .next_power_of_two();
        let guesses: Vec<Guess> = boxes.iter().map(Guess::upright).collect();
        // The boxes may be rough, so a first look brings them nearer.
        self.corrected(image, (&region, grid, 1), &guesses, &[false, true], exec)
    }

    /// The face in a box that is nearly right, from one look at as few pixels as will do.
    pub fn follow(&self, image: &Image, rect: &Rect, roll: f32, exec: Exec) -> Face {
        let (center, roll) = (rect.center(), roll.to_radians());
        let (sin, cos) = roll.sin_cos();
        // A box's diagonal does not depend on its face's roll, but is short for a narrow profile.
        let usual = rect.width().hypot(rect.height()) / ASPECT.hypot(1.0);
        let height = usual.max((rect.height() * cos).hypot(rect.width() * sin));
        let step = (height / FOLLOWED_HEIGHT).floor().max(1.0);
        let side = (self.refiner.extent() * height + 8.0 * step) * (cos.abs() + sin.abs());
        let part =
            (&Rect::centered(center.0, center.1, side, side), 4 * step as usize, step as usize);
        let guess = Guess {
            center: center.into(),
            size: [ASPECT * height, height],
            roll,
            ..Guess::default()
        };
        let face = self.corrected(image, part, &[guess], &[false], exec).remove(0);
        Face { roll: (face.roll + 180.0).rem_euclid(360.0) - 180.0, ..face }
    }

    /// What looks of the last net, each mirrored or not, make of some guesses. They read a part of
    /// the picture, as [`Image::with_part`] cuts it.
    fn corrected(
        &self,
        image: &Image,
        (region, grid, step): (&Rect, usize, usize),
        guesses: &[Guess],
        mirrored: &[bool],
        exec: Exec,
    ) -> Vec<Face> {
        image.with_part(region, grid, step, |part, corner| {
            let (gray, step) = (Mipmap::new(part.to_planes(false, exec), exec), step as f32);
            let within = |guess: &Guess| guess.moved(corner.map(|at| -at)).scaled(1.0 / step);
            let mut guesses: Vec<Guess> = guesses.iter().map(within).collect();
            for &mirrored in mirrored {
                self.refiner.correct((part, &gray), &mut guesses, mirrored, exec);
            }
            guesses.iter().map(|guess| self.describe(&guess.scaled(step).moved(corner))).collect()
        })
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
            pitch: self.gives.pitch.then(|| guess.pitch.to_degrees()),
            occlusion: self.gives.occlusion.then(|| 1.0 / (1.0 + (-guess.occlusion).exp())),
            parts: Vec::new(),
        }
    }
}
