//! The first step of a funnel: rough guesses at where faces are, from a pass over the whole picture.

use serde::Deserialize;

use super::dense::{Dense, DenseSpec};
use crate::detector::acf::{Scan, Scanner, ViewSpec};
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Rect;
use crate::image::{Image, Mipmap};
use crate::merge::Candidate;
use crate::model::ModelFile;
use crate::profile::stage;
use crate::pyramid::{ChannelPyramid, FeatureSpec, SizeRange};
use crate::refine::guess::Guess;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "lowercase")]
pub enum ProposerSpec {
    Dense(DenseSpec),
    Trees { features: FeatureSpec, views: Vec<ViewSpec>, bands: Vec<f32> },
}

pub enum Proposer {
    Dense(Dense),
    Trees(Scanner),
}

impl Proposer {
    pub fn load(file: &ModelFile, spec: ProposerSpec) -> Result<Self> {
        Ok(match spec {
            ProposerSpec::Dense(spec) => Self::Dense(Dense::load(file, spec)?),
            ProposerSpec::Trees { features, views, bands } => {
                ensure!(
                    !features.channels.needs_color(),
                    Model,
                    "a proposer's channels must be grey"
                );
                Self::Trees(Scanner::load(file, features, &views, bands)?)
            }
        })
    }

    /// The guesses, and the grey copy of the picture that they were found in.
    pub fn propose(
        &self,
        image: &Image,
        sizes: SizeRange,
        exec: Exec,
    ) -> Result<(Vec<Guess>, Mipmap)> {
        match self {
            Self::Dense(dense) => {
                let scales = Dense::scales(image, sizes)?;
                let gray = stage("planes", || Mipmap::new(image.to_planes(false, exec), exec));
                let mut guesses = dense.propose((image, &gray), &scales, exec);
                guesses.extend(close_up(image, sizes));
                Ok((guesses, gray))
            }
            Self::Trees(scanner) => {
                let pyramid = ChannelPyramid::new(&scanner.features, image, sizes, exec)?;
                let guess = |Candidate { rect, score, view, .. }| Guess {
                    roll: scanner.views[view].spec.roll.to_radians(),
                    score,
                    ..Guess::upright(&rect)
                };
                let candidates = scanner.scan(&pyramid, Scan::default(), exec);
                Ok((candidates.into_iter().map(guess).collect(), pyramid.mipmap))
            }
        }
    }
}

/// The guess that the picture is a crop of one face. Such a face is too large for all levels but
/// the last, and has no outline there, so the net alone often misses it.
fn close_up(image: &Image, sizes: SizeRange) -> Option<Guess> {
    let (width, height) = (image.width() as f32, image.height() as f32);
    let fits = (0.5..=1.2).contains(&(width / height)) && (sizes.min..=sizes.max).contains(&height);
    let rect = Rect::centered(width / 2.0, height / 2.0, 1.15 * width, 1.15 * height);
    fits.then(|| Guess::upright(&rect))
}
