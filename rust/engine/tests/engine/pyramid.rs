use facefast_engine::exec::Exec;
use facefast_engine::pyramid::{ChannelPyramid, FeatureSpec, Place, SizeRange};
use facefast_engine::train::mine;
use fastrand::Rng;

use crate::support::{Picture, every_exec, mean_difference, spec, values};

/// Every tile's cells.
fn levels(spec: &FeatureSpec, picture: &Picture, min: f32, exec: Exec) -> Vec<Vec<u8>> {
    let pyramid =
        ChannelPyramid::new(spec, &picture.image(), SizeRange { min, max: 1e9 }, exec).unwrap();
    let cells = |tile| {
        values(&pyramid.render(&tile, exec.isa), 10, tile.columns.len() + spec.cells().0 - 1)
    };
    pyramid.tiles().into_iter().map(cells).collect()
}

#[test]
fn the_fast_pyramid_stays_near_the_exact_one() {
    let (picture, mut exact) = (Picture::discs(300, 170, &mut Rng::with_seed(1)), spec());
    exact.pyramid.approximated = 0;
    let [fast, exact] = [spec(), exact].map(|spec| levels(&spec, &picture, 20.0, Exec::serial()));
    for level in 0..8 {
        let error = mean_difference(&fast[level], &exact[level]);
        let expected = if level % 4 == 0 { 0.0..1e-9 } else { 0.1..4.0 };
        assert!(expected.contains(&error), "level {level}: {error}");
    }
}

#[test]
fn a_lambda_scales_resampled_levels() {
    let (picture, mut steep) = (Picture::discs(120, 90, &mut Rng::with_seed(2)), spec());
    steep.pyramid.lambdas = vec![-1.0; 10];
    let total = |spec| {
        levels(&spec, &picture, 20.0, Exec::serial())[2].iter().map(|&v| f64::from(v)).sum::<f64>()
    };
    assert!((total(steep) / total(spec()) - 0.5_f64.sqrt()).abs() < 0.01);
}

#[test]
fn levels_do_not_depend_on_the_instruction_set_or_the_threads() {
    let mut rng = Rng::with_seed(3);
    for (width, height, min) in [(450, 260, 20.0), (61, 47, 9.0), (333, 217, 47.0)] {
        let picture = Picture::discs(width, height, &mut rng);
        let expected = levels(&spec(), &picture, min, Exec::serial());
        assert!(every_exec().all(|exec| levels(&spec(), &picture, min, exec) == expected));
    }
}

#[test]
fn a_mirrored_window_is_the_window_of_the_mirrored_picture() {
    let (picture, spec) = (Picture::discs(64, 48, &mut Rng::with_seed(4)), spec());
    let last = 32 + 2 * spec.padding().0 - spec.cells().0;
    let window = |picture: &Picture, x, mirrored| {
        mine::features(&spec, &picture.image(), 20.0, &[(Place { level: 0, y: 7, x }, mirrored)])
            .unwrap()
    };
    assert!(
        mean_difference(&window(&picture, 9, true), &window(&picture.mirrored(), last - 9, false))
            < 0.05
    );
}
