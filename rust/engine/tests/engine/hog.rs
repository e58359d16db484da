use facefast_engine::exec::Exec;
use facefast_engine::features::hog::{
    self, Basis, Cell, HogMap, MARGIN, MIDDLE, PLANES, REDUCED, STEP, Target, VALUES,
};
use facefast_engine::image::Planes;
use facefast_engine::pyramid::{Features, Geometry, HogPyramid, SizeRange, Tile};
use facefast_engine::simd::Isa;
use fastrand::Rng;

use crate::support::{Picture, mean_difference};

fn random_basis(rng: &mut Rng) -> [[i16; REDUCED]; VALUES] {
    [(); VALUES].map(|()| [(); REDUCED].map(|()| 256 * rng.i16(-12..12)))
}

/// Histograms in cells of 2 px, in floating point, from angles and square roots.
fn plain_histograms(pixels: &Planes) -> Vec<Vec<[f64; 18]>> {
    let (width, height) = (pixels.width() - 2, pixels.height() - 2);
    let mut cells = vec![vec![[0.0; 18]; width / 2]; height / 2];
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let level = |dx: usize, dy: usize| f64::from(pixels.row(y + dy, 0)[x + dx]);
        let (gx, gy) = (level(2, 1) - level(0, 1), level(1, 2) - level(1, 0));
        let bin = gy.atan2(gx).to_degrees().rem_euclid(360.0) / 20.0;
        for (cx, cy) in (0..3).flat_map(|i| (0..3).map(move |j| (x / 2 + i, y / 2 + j))) {
            let near = |cell: usize, at: usize| {
                (1.0 - (0.5 * (at as f64 + 1.5) - cell as f64).abs().min(1.0)) / 2.0
            };
            let weight = near(cx, x) * near(cy, y) * gx.hypot(gy);
            let row = cells.get_mut(cy.wrapping_sub(1));
            if let Some(cell) = row.and_then(|row| row.get_mut(cx.wrapping_sub(1))) {
                cell[bin as usize % 18] += weight * (1.0 - bin.fract());
                cell[(bin as usize + 1) % 18] += weight * bin.fract();
            }
        }
    }
    cells
}

fn plain_cell(cells: &[Vec<[f64; 18]>], x: usize, y: usize) -> [u8; VALUES] {
    let energy = |x: usize, y: usize| {
        (0..9).map(|k| (cells[y][x][k] + cells[y][x][k + 9]).powi(2)).sum::<f64>()
    };
    let (own, mut values) = (cells[y][x], [0.0; VALUES]);
    for (block, (x, y)) in [(x - 1, y - 1), (x, y - 1), (x - 1, y), (x, y)].into_iter().enumerate()
    {
        let norm =
            (energy(x, y) + energy(x + 1, y) + energy(x, y + 1) + energy(x + 1, y + 1) + 9.0)
                .sqrt();
        for k in 0..27 {
            let clipped = (if k < 18 { own[k] } else { own[k - 18] + own[k - 9] } / norm).min(0.2);
            values[k] += 0.5 * clipped;
            values[27 + block] += if k < 18 { 0.2357 * clipped } else { 0.0 };
        }
    }
    values.map(|value| (300.0 * value).round().min(127.0) as u8)
}

#[test]
fn cells_follow_their_definition() {
    let mut rng = Rng::with_seed(1);
    let pixels = Picture::discs(90, 70, &mut rng).image().to_planes(false, Exec::serial());
    let (plain, weights) = (plain_histograms(&pixels), random_basis(&mut rng));
    let (width, height) = (44 - 2 * MARGIN, 34 - 2 * MARGIN);
    let places = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
    let expected: Vec<u8> =
        places().flat_map(|(x, y)| plain_cell(&plain, x + MARGIN, y + MARGIN)).collect();
    let mut results = Vec::new();
    for isa in Isa::available() {
        let mut map = HogMap::default();
        map.reshape(width, height);
        let target = Target {
            map: &mut map,
            halvings: 1,
            columns: 0..width,
            rows: 0..height,
            first: (MARGIN, MARGIN),
        };
        hog::compute(&pixels, &mut [target], &Basis::new(&weights), isa);
        for ((x, y), k) in places().flat_map(|place| (0..REDUCED).map(move |k| (place, k))) {
            let products =
                map.row(y)[x].0.iter().zip(&weights).map(|(&v, w)| i32::from(v) * i32::from(w[k]));
            let steps = f64::from(products.sum::<i32>() - 127 * i32::from(weights[VALUES - 1][k]))
                / 16384.0
                / f64::from(STEP);
            let pairs = &map.reduced[(y * PLANES + k / 2) * map.stride + x..];
            let stored = pairs[0].to_le_bytes()[k % 2];
            assert!((steps + f64::from(MIDDLE) - f64::from(stored)).abs() <= 0.501);
            if k + 1 == REDUCED && x + 1 < width {
                assert_eq!(pairs[0].to_le_bytes()[1], pairs[1].to_le_bytes()[0]);
            }
        }
        results.push(places().flat_map(|(x, y)| map.row(y)[x].0).collect::<Vec<u8>>());
    }
    assert!(mean_difference(&expected, &vec![0; expected.len()]) > 3.0);
    let error = mean_difference(&results[0], &expected);
    assert!(error < 0.7, "{error}");
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn a_cell_does_not_depend_on_its_tile() {
    let mut rng = Rng::with_seed(2);
    // Wide enough for several tiles, also on the levels that share their pixels.
    let (picture, basis) =
        (Picture::discs(1010, 130, &mut rng), Basis::new(&random_basis(&mut rng)));
    let sizes = SizeRange { min: 36.0, max: f32::INFINITY };
    for (reach, padding) in [(0, 0), (3, 7), (4, 3), (7, 4)] {
        let geometry = Geometry {
            columns: 8,
            rows: 10,
            face_rows: 10.0,
            parts: 1,
            part_side: 6,
            reach,
            padding,
            cell: 8,
            color: true,
            levels_per_octave: 2,
        };
        let pyramid = HogPyramid::new(&geometry, &picture.image(), sizes, Exec::serial()).unwrap();
        // Both maps' cells from a root position on.
        let window = |features: &Features, x: usize, y: usize| {
            let roots = (y..y + 10).flat_map(|y| &features.roots.row(y)[x..x + 8]);
            let parts = (0..20 + 2 * reach)
                .flat_map(|dy| &features.parts.row(2 * y + dy)[2 * x..][..16 + 2 * reach]);
            roots.chain(parts).copied().collect::<Vec<Cell>>()
        };
        let (groups, mut positions) = (pyramid.groups(), vec![0; pyramid.level_count()]);
        assert!(groups.iter().filter(|group| group.len() == 2 && group[0].level == 1).count() > 1);
        for group in groups {
            pyramid.with_features(&group, &basis, Isa::best(), |tile, features| {
                positions[tile.level] += tile.columns.len() * tile.rows.len();
                assert_eq!(window(features, 0, 0)[0] == Cell::OUTSIDE, padding > 0);
                let (right, bottom) = (tile.columns.len() - 1, tile.rows.len() - 1);
                for (x, y) in [(0, 0), (right, bottom), (rng.usize(..=right), rng.usize(..=bottom))]
                {
                    let (left, top) = (tile.columns.start + x, tile.rows.start + y);
                    let alone =
                        Tile { level: tile.level, columns: left..left + 1, rows: top..top + 1 };
                    pyramid.with_features(&[alone], &basis, Isa::best(), |alone, own| {
                        assert!(
                            window(features, x, y) == window(own, 0, 0),
                            "reach {reach}, {alone:?}"
                        );
                    });
                }
            });
        }
        for (level, positions) in positions.into_iter().enumerate() {
            assert_eq!(positions, pyramid.windows(level).iter().product::<usize>());
        }
    }
}
