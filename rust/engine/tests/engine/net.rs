use facefast_engine::exec::Exec;
use facefast_engine::features::cells::{self, CELL, DEPTH};
use facefast_engine::image::{Image, Layout};
use facefast_engine::net::{Area, Conv, Map, Weights};
use facefast_engine::simd::Isa;
use fastrand::Rng;

use crate::support::{Picture, every_exec};

/// The extremes are the values that could overflow; small weights give AVX2 its long runs.
fn weights(kernel: usize, depth: usize, channels: usize, rng: &mut Rng) -> Weights {
    let small = rng.bool();
    let mut weight =
        || if small { rng.i8(-20..=20) } else { [-128, 127, rng.i8(..)][rng.usize(..3)] };
    Weights {
        values: (0..channels * kernel * kernel * depth).map(|_| weight()).collect(),
        kernel,
        biases: (0..channels).map(|_| rng.i32(-9000..9000)).collect(),
        scales: (0..channels).map(|_| rng.f32() / 300.0).collect(),
    }
}

/// One channel's value for the patch that `value` gives by row, column and channel.
fn by_definition(
    weights: &Weights,
    channel: usize,
    value: impl Fn(usize, usize, usize) -> u8,
) -> u8 {
    let (kernel, patch) = (weights.kernel, weights.values.len() / weights.biases.len());
    let depth = patch / kernel / kernel;
    let product = |j: usize| {
        i32::from(value(j / depth / kernel, j / depth % kernel, j % depth))
            * i32::from(weights.values[channel * patch + j])
    };
    let sum = (0..patch).map(product).sum::<i32>() + weights.biases[channel];
    (sum as f32 * weights.scales[channel]).round_ties_even().clamp(0.0, 127.0) as u8
}

#[test]
fn convolution_follows_its_definition() {
    let mut rng = Rng::with_seed(1);
    let shapes = [
        (24, 1, 4, 2, 16),
        (16, 3, 4, 3, 32),
        (9, 16, 3, 1, 48),
        (7, 64, 3, 1, 64),
        (5, 32, 1, 1, 96),
    ];
    for (side, depth, kernel, stride, channels) in shapes {
        // Kernels work on groups of patches, so every small count has a path of its own.
        for count in 1..=20 {
            let weights = weights(kernel, depth, channels, &mut rng);
            let input: Vec<u8> = (0..side * side * depth).map(|_| rng.u8(..200).min(127)).collect();
            let out = (side - kernel) / stride + 1;
            let start = |i: usize| (i / out * side + i % out) * stride * depth;
            let value = |i: usize| {
                by_definition(&weights, i % channels, |y, x, c| {
                    input[start(i / channels) + (y * side + x) * depth + c]
                })
            };
            let expected: Vec<u8> = (0..count * channels).map(value).collect();
            assert!(count < 9 || expected.iter().any(|value| (1..127).contains(value)));
            let conv = Conv::new(&weights, depth, stride).unwrap();
            let plan = conv.plan(side * depth, (0..out * out).map(start));
            for isa in Isa::available() {
                let mut output = vec![0; expected.len()];
                conv.run(isa, &plan, &input, &mut output);
                assert!(output == expected, "{isa:?}, depth {depth}, {count} patches");
            }
        }
    }
}

#[test]
fn a_map_is_padded_with_its_outside_value() {
    let (mut rng, sizes, depth) = (Rng::with_seed(2), [(1, 1), (7, 4), (90, 61)], 20);
    let value = |i: usize, y: usize, at: usize| ((i * 31 + y * 17 + at * 7) % 128) as u8;
    for (kernel, stride) in [(1, 1), (3, 2), (5, 1)] {
        let (weights, border) = (weights(kernel, depth, 32, &mut rng), kernel / 2);
        let conv = Conv::new(&weights, depth, stride).unwrap();
        let expected = |i: usize, y: usize, at: usize| {
            by_definition(&weights, at % 32, |dy, dx, c| {
                let (y, x) = (
                    (y * stride + dy).wrapping_sub(border),
                    (at / 32 * stride + dx).wrapping_sub(border),
                );
                if x < sizes[i].0 && y < sizes[i].1 { value(i, y, x * depth + c) } else { 64 }
            })
        };
        for exec in every_exec() {
            let maps = Map::filled(
                (&sizes, Area::WHOLE),
                (depth, border, 64),
                exec,
                4,
                |i, [rows, _], out| {
                    for (y, row) in rows.zip(out) {
                        row.iter_mut().enumerate().for_each(|(at, own)| *own = value(i, y, at));
                    }
                },
            );
            for (i, map) in Map::through(&maps, &conv, Area::WHOLE, 2, exec).iter().enumerate() {
                assert_eq!(
                    (map.width, map.height),
                    (sizes[i].0.div_ceil(stride), sizes[i].1.div_ceil(stride))
                );
                for y in (0..map.height).filter(|y| y % 10 == 0) {
                    assert!(
                        map.row(y)
                            .iter()
                            .copied()
                            .eq((0..map.width * 32).map(|at| expected(i, y, at)))
                    );
                }
            }
        }
    }
}

#[test]
fn a_layer_in_an_area_is_the_same_there_and_zero_elsewhere() {
    let (mut rng, depth, size) = (Rng::with_seed(4), 16, (203, 141));
    let conv = Conv::new(&weights(3, depth, 32, &mut rng), depth, 2).unwrap();
    // The last row of blocks is too high up, and the last run too long, for the map.
    let runs = [vec![0..1, 3..5], vec![], vec![2..3, 4..6], vec![2..3, 4..6], vec![1..2, 9..20]];
    let area = Area::new(&runs, 16).after(2);
    for exec in every_exec() {
        let maps =
            Map::filled((&[size], Area::WHOLE), (depth, 1, 64), exec, 4, |_, [rows, _], out| {
                for (y, row) in rows.zip(out) {
                    row.iter_mut()
                        .enumerate()
                        .for_each(|(at, own)| *own = ((at * 7 + y * 13) % 128) as u8);
                }
            });
        let [whole, part] =
            [Area::WHOLE, area].map(|own| Map::through(&maps, &conv, own, 1, exec).remove(0));
        assert!(whole.row(5).iter().any(|&value| value > 0));
        for y in 0..whole.height {
            let inside =
                |at: usize| runs[(y / 8).min(4)].iter().any(|run| run.contains(&(at / 32 / 8)));
            let expected =
                whole.row(y).iter().enumerate().map(|(at, own)| own * u8::from(inside(at)));
            assert!(part.row(y).iter().copied().eq(expected), "row {y}");
        }
    }
}

#[test]
fn cells_are_standardised_by_their_surroundings() {
    let (mut rng, width, height) = (Rng::with_seed(3), 13, 9);
    let mut pixels = Picture::discs(CELL * width, CELL * height, &mut rng).pixels;
    pixels.truncate(CELL * CELL * width * height);
    let gray = Image::new(&pixels, CELL * width, CELL * height, Layout::Gray)
        .unwrap()
        .to_planes(false, Exec::serial());
    let level = |x: usize, y: usize, i: usize| {
        f32::from(pixels[(CELL * y + i / CELL) * CELL * width + CELL * x + i % CELL])
    };
    let expected = |x: usize, y: usize| {
        let near =
            |at: usize, step: usize, length: usize| (at + step).saturating_sub(2).min(length - 1);
        let around: Vec<f32> = (0..400)
            .map(|i| level(near(x, i / 16 % 5, width), near(y, i / 80, height), i % 16))
            .collect();
        let mean = around.iter().sum::<f32>() / 400.0;
        let spread = (around.iter().map(|own| (own - mean).powi(2)).sum::<f32>() / 400.0).sqrt()
            + 1.5
            + 0.03 * mean;
        let tints = [30.0, 10.0].map(|tint| 64.0 + tint * 72.0 / (mean + 24.0));
        let levels = (0..16).map(move |i| 64.0 + (level(x, y, i) - mean) * 25.0 / spread);
        levels
            .chain(tints)
            .chain([7.0 * mean.sqrt(), 10.0 * spread.sqrt()])
            .map(|own| own.clamp(0.0, 127.0))
    };
    let parts =
        [[0..height, 0..width], [4..7, 0..width], [0..2, 1..4], [3..9, 5..12], [8..9, 12..13]];
    for (isa, [rows, columns]) in
        Isa::available().flat_map(|isa| parts.clone().map(|part| (isa, part)))
    {
        let mut out = vec![0; rows.len() * columns.len() * DEPTH];
        let colors = |_, row: &mut [u32]| row.fill(u32::from_le_bytes([100, 90, 70, 255]));
        cells::compute(
            isa,
            &gray,
            [rows.clone(), columns.clone()],
            colors,
            out.chunks_exact_mut(columns.len() * DEPTH),
        );
        let all = rows
            .flat_map(|y| columns.clone().map(move |x| (x, y)))
            .flat_map(|(x, y)| expected(x, y));
        assert!(
            out.iter().zip(all).all(|(&own, exact)| (f32::from(own) - exact).abs() < 1.01),
            "{isa:?}"
        );
    }
}
