//! The inner loops of training. Features come from the same code that detection runs.

pub mod boost;
pub mod crops;
pub mod exclusions;
pub mod lambdas;
pub mod latent;
pub mod mine;
pub mod positives;
pub mod regression;
pub mod split;
pub mod svm;
pub mod tone;

use crate::image::Planes;
use crate::pyramid::FeatureSpec;

/// Copies the features of a tile's first window, or of its mirror image.
fn copy_window(spec: &FeatureSpec, tile: &Planes, mirrored: bool, out: &mut [u8]) {
    let channels = spec.channels.count();
    for (i, out) in out.chunks_exact_mut(spec.cells().0).enumerate() {
        let (y, channel) = (i / channels, i % channels);
        let row = tile.row(y, if mirrored { spec.channels.mirror(channel) } else { channel });
        out.copy_from_slice(&row[..out.len()]);
        if mirrored {
            out.reverse();
        }
    }
}
