use facefast_engine::exec::Exec;
use facefast_engine::image::{Image, Layout, Planes};
use facefast_engine::pyramid::FeatureSpec;
use facefast_engine::simd::Isa;
use fastrand::Rng;
use serde_json::json;

/// Every instruction set, on one thread and on three.
pub fn every_exec() -> impl Iterator<Item = Exec> {
    Isa::available().flat_map(|isa| [1, 3].map(|threads| Exec { isa, threads }))
}

/// Ten channels in cells of 2 px, and a window of 12 x 12 cells.
pub fn spec() -> FeatureSpec {
    let settings = json!({
        "channels": {
            "color": "luv", "gradient": "rgb", "magnitude": true, "histograms": true,
            "normalization": 2, "pooling": "average",
            "scales": [{"subsampling": 2, "pre_smoothing": 1, "post_smoothing": 1}],
        },
        "pyramid": {"levels_per_octave": 4, "approximated": 3, "lambdas": vec![0.0; 10]},
        "window": {"width": 24, "height": 24, "face_height": 20},
    });
    serde_json::from_value(settings).unwrap()
}

pub struct Picture {
    pub pixels: Vec<u8>,
    pub width: usize,
    pub height: usize,
}

impl Picture {
    /// Coloured discs of many sizes on top of each other, which have a photo's statistics.
    pub fn discs(width: usize, height: usize, rng: &mut Rng) -> Self {
        let mut pixels = vec![[90; 3]; width * height];
        for _ in 0..width * height / 100 + 3 {
            let (cx, cy, radius) =
                (rng.usize(..width), rng.usize(..height), 120 / rng.usize(3..40));
            let color = [(); 3].map(|()| rng.u8(..));
            for y in cy.saturating_sub(radius)..height.min(cy + radius) {
                for x in cx.saturating_sub(radius)..width.min(cx + radius) {
                    if x.abs_diff(cx).pow(2) + y.abs_diff(cy).pow(2) < radius * radius {
                        pixels[y * width + x] = color;
                    }
                }
            }
        }
        Self { pixels: pixels.into_flattened(), width, height }
    }

    pub fn image(&self) -> Image<'_> {
        Image::new(&self.pixels, self.width, self.height, Layout::Rgb).unwrap()
    }

    pub fn mirrored(&self) -> Self {
        let rows = self.pixels.as_chunks::<3>().0.chunks(self.width);
        Self { pixels: rows.flat_map(|row| row.iter().rev().flatten()).copied().collect(), ..*self }
    }
}

/// The values of the first `planes` planes and `width` columns, by row, plane and column.
pub fn values(from: &Planes, planes: usize, width: usize) -> Vec<u8> {
    let rows = (0..from.height()).flat_map(|y| (0..planes).map(move |plane| from.row(y, plane)));
    rows.flat_map(|row| &row[..width]).copied().collect()
}

pub fn mean_difference(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}
