use facefast_engine::cascade::star::{Deformation, Filter};
use facefast_engine::features::hog::{Basis, Cell, HogMap, MIDDLE, PLANES, REDUCED, STEP, VALUES};
use facefast_engine::simd::{Isa, Portable};
use fastrand::Rng;

#[test]
fn convolution_is_the_dot_product_at_every_place() {
    let mut rng = Rng::with_seed(1);
    for (columns, rows) in [(8, 10), (6, 6), (3, 2)] {
        let mut map = HogMap::default();
        map.reshape(23, 17);
        map.cells.fill_with(|| Cell([(); VALUES].map(|()| rng.u8(..200).min(127))));
        let weights: Vec<i8> =
            (0..columns * rows * VALUES).map(|_| [-128, 127, rng.i8(..)][rng.usize(..3)]).collect();
        let filter = Filter::new(
            columns,
            &weights,
            &vec![0; columns * rows * REDUCED],
            &Basis::new(&[[0; REDUCED]; VALUES]),
        );
        let respond = |(x, y): (usize, usize)| {
            let cells = (y..y + rows).flat_map(|y| &map.row(y)[x..x + columns]);
            cells
                .flat_map(|cell| cell.0)
                .zip(&weights)
                .map(|(v, &w)| i32::from(v) * i32::from(w))
                .sum::<i32>()
        };
        let places = (0..=17 - rows).flat_map(|y| (0..=23 - columns).map(move |x| (x, y)));
        let expected: Vec<i32> = places.map(respond).collect();
        for isa in Isa::available() {
            assert!(filter.convolve(&map, isa) == expected, "{isa:?}");
        }
    }
}

#[test]
fn rows_that_are_scored_together_in_the_eigenspace_are_each_a_dot_product() {
    let mut rng = Rng::with_seed(3);
    let basis = Basis::new(&[[-3000, 0, 29_000, 500, 8000]; VALUES]);
    for (columns, rows) in [(8, 10), (6, 6), (3, 2)] {
        let mut map = HogMap::default();
        map.reshape(30, 17);
        let stride = map.stride;
        let steps: Vec<[i16; REDUCED]> =
            (0..=stride * 17).map(|_| [(); REDUCED].map(|()| rng.i16(-25..25))).collect();
        for (at, plane) in (0..stride * 17).flat_map(|at| (0..PLANES).map(move |i| (at, i))) {
            let high = steps[at].get(2 * plane + 1).unwrap_or(&steps[at + 1][2 * plane]);
            map.reduced[(at / stride * PLANES + plane) * stride + at % stride] =
                (steps[at][2 * plane] + MIDDLE) | (high + MIDDLE) << 8;
        }
        let weights: Vec<i16> = (0..columns * rows * REDUCED).map(|_| rng.i16(-300..300)).collect();
        let filter = Filter::new(columns, &vec![0; columns * rows * VALUES], &weights, &basis);
        let respond = |x: usize, y: usize| {
            let product = |(i, &weight): (usize, &i16)| {
                let (dy, dx, k) = (i / REDUCED / columns, i / REDUCED % columns, i % REDUCED);
                let value = f32::from(STEP * steps[(y + dy) * stride + x + dx][k]) + basis.mean[k];
                value * f32::from(weight) / 4.0
            };
            weights.iter().enumerate().map(product).sum::<f32>()
        };
        // Rounding the weights may move a response by a part of the responses' usual spread.
        let spread = (weights.len() as f32).sqrt() * 14.4 * f32::from(STEP) * 173.0 / 4.0;
        for (y, row) in (2..).zip(filter.respond_reduced::<_, 3>(Portable, &map, 1, 2)) {
            for (x, response) in (1..).zip(row) {
                let wide = filter.widened(response);
                assert!((wide as f32 - respond(x, y)).abs() < 0.25 * spread, "{columns} x {rows}");
                assert_eq!(filter.highest_below(wide.into()), response - 1);
                assert_eq!(filter.highest_below(i64::from(wide) + 1), response);
            }
        }
    }
}

#[test]
fn the_distance_transform_is_the_best_displacement() {
    let mut rng = Rng::with_seed(2);
    for reach in [0, 1, 4, 7] {
        let (width, height) = (rng.i32(17..40), rng.i32(17..30));
        let responses: Vec<i32> = (0..width * height).map(|_| rng.i32(-900..900)).collect();
        let [a, b, c, d] = [rng.i32(1..90), rng.i32(-90..90), rng.i32(1..90), rng.i32(-90..90)];
        let best = |(x, y): (i32, i32)| {
            let shifts = (-reach..=reach).flat_map(|dy| (-reach..=reach).map(move |dx| (dx, dy)));
            let score = |(dx, dy): (i32, i32)| {
                responses[((y + dy) * width + x + dx) as usize]
                    - a * dx * dx
                    - b * dx
                    - c * dy * dy
                    - d * dy
            };
            shifts.map(score).max().unwrap()
        };
        let places =
            (reach..height - reach).flat_map(|y| (reach..width - reach).map(move |x| (x, y)));
        let expected: Vec<i32> = places.map(best).collect();
        let deformation = Deformation::new([a, b, c, d], reach as usize);
        for isa in Isa::available() {
            assert!(deformation.transform(&responses, width as usize, isa) == expected, "{isa:?}");
        }
    }
}
