//! The measurements that the pyramid's power law is fitted to.

use crate::exec::Exec;
use crate::image::{Image, Mipmap, Planes};
use crate::pyramid::{Computed, FeatureSpec};

/// Each channel's mean at each of `scales`; `None` if a scale leaves too few pixels.
pub fn channel_means(spec: &FeatureSpec, image: &Image, scales: &[f64]) -> Option<Vec<Vec<f64>>> {
    let side = image.width().min(image.height()) as f64;
    let usable =
        |&scale: &f64| scale <= 1.0 && side * scale >= 4.0 * spec.channels.largest_cell() as f64;
    if !scales.iter().all(usable) {
        return None;
    }
    let exec = Exec::serial();
    let mipmap = Mipmap::new(image.to_planes(spec.channels.needs_color(), exec), exec);
    let computed =
        mipmap.with_scales(scales, 1, exec, |pictures| Computed::of_each(spec, pictures, exec));
    let means = |own: &Computed| {
        own.sets().iter().flat_map(|set| (0..set.count()).map(|plane| mean(set, plane))).collect()
    };
    Some(computed.iter().map(means).collect())
}

fn mean(planes: &Planes, plane: usize) -> f64 {
    let values = (0..planes.height()).flat_map(|y| &planes.row(y, plane)[..planes.width()]);
    values.map(|&value| u64::from(value)).sum::<u64>() as f64
        / (planes.width() * planes.height()) as f64
}
