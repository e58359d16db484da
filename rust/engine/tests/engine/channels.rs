use std::f64::consts::PI;

use facefast_engine::exec::Exec;
use facefast_engine::features::channels::{self, ChannelSpec, ColorSpace, Pooling, Scale};
use fastrand::Rng;

use crate::support::{Picture, every_exec, mean_difference, spec, values};

type Plane = Vec<Vec<f64>>;

fn plane(width: usize, height: usize, value: impl Fn(usize, usize) -> f64) -> Plane {
    (0..height).map(|y| (0..width).map(|x| value(x, y)).collect()).collect()
}

/// A value, with the edges repeated outwards.
fn at(from: &Plane, x: usize, y: usize, (dx, dy): (isize, isize)) -> f64 {
    let row = &from[y.saturating_add_signed(dy).min(from.len() - 1)];
    row[x.saturating_add_signed(dx).min(row.len() - 1)]
}

fn smooth(from: &Plane, radius: usize) -> Plane {
    let taps: &[f64] = [&[1.0][..], &[1.0, 2.0, 1.0], &[1.0, 4.0, 6.0, 4.0, 1.0]][radius];
    let taps =
        || (-(radius as isize)..).zip(taps.iter().map(|tap| tap / f64::from(1 << (2 * radius))));
    plane(from[0].len(), from.len(), |x, y| {
        taps().flat_map(|(dy, a)| taps().map(move |(dx, b)| a * b * at(from, x, y, (dx, dy)))).sum()
    })
}

fn pool(from: &Plane, side: usize, pooling: Pooling) -> Plane {
    plane(from[0].len() / side, from.len() / side, |x, y| {
        let block = (0..side * side).map(|i| from[y * side + i / side][x * side + i % side]);
        match pooling {
            Pooling::Average => block.sum::<f64>() / (side * side) as f64,
            Pooling::Max => block.fold(0.0, f64::max),
            Pooling::Stochastic => {
                block.clone().map(|v| v * v).sum::<f64>() / (block.sum::<f64>() + 1e-9)
            }
        }
    })
}

/// Grey, magnitude and histograms in floating point, with a square root and an arc tangent.
fn by_definition(gray: &Plane, scale: Scale, pooling: Pooling) -> Vec<u8> {
    let (gray, width, height) = (smooth(gray, scale.pre_smoothing), gray[0].len(), gray.len());
    let votes = |bin: Option<usize>| {
        let vote = |x, y| {
            let gx = at(&gray, x, y, (1, 0)) - at(&gray, x, y, (-1, 0));
            let gy = at(&gray, x, y, (0, 1)) - at(&gray, x, y, (0, -1));
            let away =
                |bin| ((gy.atan2(gx) * 6.0 / PI - bin as f64 + 3.0).rem_euclid(6.0) - 3.0).abs();
            gx.hypot(gy) * bin.map_or(1.0, |bin| (1.0 - away(bin)).max(0.0))
        };
        pool(&plane(width, height, vote), scale.subsampling, pooling)
    };
    let (level, pooled) = (smooth(&votes(None), 2), pool(&gray, scale.subsampling, pooling));
    let (width, height) = (level[0].len(), level.len());
    let mut all = vec![plane(width, height, |x, y| pooled[y][x] / 2.0)];
    for votes in [None].into_iter().chain((0..6).map(Some)).map(votes) {
        all.push(plane(width, height, |x, y| 64.0 * votes[y][x] / (level[y][x] + 4.0)));
    }
    let all: Vec<Plane> = all.iter().map(|plane| smooth(plane, scale.post_smoothing)).collect();
    (0..height)
        .flat_map(|y| all.iter().flat_map(move |plane| &plane[y]))
        .map(|v| v.min(127.0) as u8)
        .collect()
}

fn compute(spec: &ChannelSpec, scale: Scale, picture: &Picture, exec: Exec) -> Vec<u8> {
    let (spec, picture) = (
        ChannelSpec { scales: vec![scale], ..spec.clone() },
        picture.image().to_planes(spec.needs_color(), exec),
    );
    let planes = &channels::compute(&spec, &[&picture], exec)[0];
    values(planes, planes.count(), planes.width())
}

#[test]
fn channels_follow_their_definition() {
    let picture = Picture::discs(70, 53, &mut Rng::with_seed(1));
    let gray = picture.image().to_planes(false, Exec::serial());
    let gray = plane(70, 53, |x, y| gray.row(y, 0)[x].into());
    for pooling in [Pooling::Average, Pooling::Max, Pooling::Stochastic] {
        for (subsampling, pre_smoothing, post_smoothing) in
            [(1, 1, 0), (2, 0, 1), (4, 1, 1), (8, 2, 2)]
        {
            let scale = Scale { subsampling, pre_smoothing, post_smoothing };
            let spec = ChannelSpec {
                color: ColorSpace::Gray,
                gradient: ColorSpace::Gray,
                pooling,
                ..spec().channels
            };
            let got = compute(&spec, scale, &picture, Exec::serial());
            let error = mean_difference(&got, &by_definition(&gray, scale, pooling));
            assert!(error < 0.6, "{pooling:?} {scale:?}: {error}");
        }
    }
}

#[test]
fn channels_do_not_depend_on_the_instruction_set_or_the_threads() {
    let mut rng = Rng::with_seed(2);
    let spaces = [ColorSpace::Gray, ColorSpace::Rgb, ColorSpace::Hsv, ColorSpace::Luv];
    for case in 0..32 {
        let most = if case % 8 == 0 { 500 } else { 70 };
        let picture =
            Picture::discs(rng.usize(most / 4..most), rng.usize(most / 4..most), &mut rng);
        let spec = ChannelSpec {
            color: spaces[case % 4],
            gradient: spaces[case / 4 % 4],
            normalization: rng.usize(..4),
            pooling: [Pooling::Average, Pooling::Max, Pooling::Stochastic][case % 3],
            ..spec().channels
        };
        let subsampling = if case % 8 == 0 { 2 } else { 1 << rng.usize(..5) };
        let scale =
            Scale { subsampling, pre_smoothing: rng.usize(..4), post_smoothing: rng.usize(..4) };
        let expected = compute(&spec, scale, &picture, Exec::serial());
        for exec in every_exec() {
            assert!(
                compute(&spec, scale, &picture, exec) == expected,
                "{exec:?} {spec:?} {scale:?}"
            );
        }
    }
}
