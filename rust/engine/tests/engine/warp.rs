use facefast_engine::exec::Exec;
use facefast_engine::geometry::{Affine, Rect};
use facefast_engine::image::{Mipmap, Patch, Warper};
use facefast_engine::simd::Isa;
use fastrand::Rng;

use crate::support::Picture;

#[test]
fn a_patch_is_the_picture_sampled_bilinearly() {
    let mut rng = Rng::with_seed(1);
    let planes = Picture::discs(150, 90, &mut rng).image().to_planes(true, Exec::serial());
    let (mipmap, mut warper) = (Mipmap::new(planes, Exec::serial()), Warper::new());
    for (width, height) in [(1, 1), (24, 24), (37, 61), (1100, 3)].repeat(8) {
        let origin = [rng.f32() * 200.0 - 25.0, rng.f32() * 140.0 - 25.0];
        let map = Affine::turned(origin, 0.1 + 1.8 * rng.f32(), 6.3 * rng.f32(), -1.0);
        let bounds = if rng.bool() { [0.0, 0.0, 150.0, 90.0] } else { [20.0, 10.0, 100.0, 70.0] };
        let bulge = if width == height { rng.f32() * f32::from(rng.u8(..2)) } else { 0.0 };
        let (patch, plane) =
            (Patch { bulge, bounds: Rect::from(bounds), ..Patch::sharp(map) }, rng.usize(..3));
        let expected = |i: usize| {
            let place = map.apply([i % width, i / width].map(|at| {
                let (at, half) = (at as f32 + 0.5, width as f32 / 2.0);
                at + bulge * half * (at / half - 1.0).powi(3)
            }));
            let [x, y] = [0, 1].map(|k| (place[k] - 0.5).clamp(bounds[k], bounds[k + 2] - 1.0));
            let at = |dx, dy: usize| {
                f32::from(mipmap.full_size().row((y as usize + dy).min(89), plane)[x as usize + dx])
            };
            let row = |dy| at(0, dy) + x.fract() * (at(1, dy) - at(0, dy));
            row(0) + y.fract() * (row(1) - row(0))
        };
        let read = |isa| {
            let mut out = vec![0; width * height];
            warper.read(isa, (&mipmap, plane), &patch, width, &mut out);
            out
        };
        let results: Vec<Vec<u8>> = Isa::available().map(read).collect();
        assert!(results.iter().all(|result| *result == results[0]));
        // Steps are rounded, and a long row adds their errors up.
        let allowed = 3.0 + width as f32 / 128.0;
        for (i, &value) in results[0].iter().enumerate() {
            assert!((f32::from(value) - expected(i)).abs() <= allowed, "{width} x {height}, {i}");
        }
    }
}
