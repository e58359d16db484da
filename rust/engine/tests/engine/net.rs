use facefast_engine::refine::net::{Conv, Weights};
use facefast_engine::simd::Isa;
use fastrand::Rng;

#[test]
fn convolution_follows_its_definition() {
    let mut rng = Rng::with_seed(1);
    for (side, depth, kernel, stride, channels) in
        [(24, 1, 4, 2, 16), (10, 3, 4, 3, 32), (9, 16, 3, 1, 48), (3, 64, 3, 1, 16)]
    {
        // The extremes are the values that could overflow.
        let weights = Weights {
            values: (0..channels * kernel * kernel * depth)
                .map(|_| [-128, 127, rng.i8(..)][rng.usize(..3)])
                .collect(),
            kernel,
            biases: (0..channels).map(|_| rng.i32(-9000..9000)).collect(),
            scales: (0..channels).map(|_| rng.f32() / 600.0).collect(),
        };
        let input: Vec<u8> = (0..side * side * depth).map(|_| rng.u8(..200).min(127)).collect();
        let (out, patch) = ((side - kernel) / stride + 1, kernel * kernel * depth);
        let by_definition = |i: usize| {
            let (y, x, channel) = (i / channels / out, i / channels % out, i % channels);
            let product = |j: usize| {
                let (dy, dx) = (j / depth / kernel, j / depth % kernel);
                let value = input[((y * stride + dy) * side + x * stride + dx) * depth + j % depth];
                i32::from(value) * i32::from(weights.values[channel * patch + j])
            };
            let sum = (0..patch).map(product).sum::<i32>() + weights.biases[channel];
            (sum as f32 * weights.scales[channel]).round_ties_even().clamp(0.0, 127.0) as u8
        };
        let expected: Vec<u8> = (0..out * out * channels).map(by_definition).collect();
        assert!(expected.iter().any(|value| (1..127).contains(value)));
        for isa in Isa::available() {
            let mut output = vec![0; expected.len()];
            Conv::new(&weights, (side, depth), stride).unwrap().run(isa, &input, &mut output);
            assert!(output == expected, "{isa:?}, depth {depth}");
        }
    }
}
