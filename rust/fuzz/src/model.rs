//! Edits a model of each kind, loads it, and runs what loads. Nothing may panic or read out of
//! bounds. The checksum is made right again, or no edit would get past it.

#![no_main]

mod edit;

use facefast_engine::detector::{Detector, Options, Points};
use facefast_engine::exec::Exec;
use facefast_engine::geometry::Rect;
use facefast_engine::image::{Image, Layout};
use facefast_engine::model::ModelFile;
use facefast_engine::pyramid::SizeRange;
use facefast_engine::refine::landmarks::Fitter;
use facefast_engine::simd::Isa;
use libfuzzer_sys::arbitrary::{self, Arbitrary};

use edit::{Edit, VARIANT, edited};

const MODELS: [&[u8]; 7] = [
    include_bytes!("../../../tests/models/acf-format-1.safetensors"),
    include_bytes!("../../../tests/models/cdpm-format-1.safetensors"),
    include_bytes!("../../../tests/models/funnel-format-1.safetensors"),
    include_bytes!("../../../tests/models/landmarks-format-1.safetensors"),
    include_bytes!("../../../tests/models/funnel-format-2.safetensors"),
    include_bytes!("../../../tests/models/funnel-format-3.safetensors"),
    include_bytes!("../../../tests/models/funnel-format-4.safetensors"),
];

const FACE: &[u8] =
    include_bytes!("../../engine/tests/face.pgm").last_chunk::<{ 48 * 56 }>().unwrap();

#[derive(Arbitrary, Debug)]
struct Case {
    model: u8,
    variant: bool,
    size: [u8; 2],
    min_size: u8,
    gray: bool,
    isa: u8,
    pattern: [u8; 4],
    edits: Vec<Edit>,
}

libfuzzer_sys::fuzz_target!(|case: Case| {
    let bytes = edited(MODELS[usize::from(case.model) % MODELS.len()], &case.edits);
    let Ok(file) = ModelFile::parse(&bytes) else { return };
    let Ok(file) = file.variant(case.variant.then_some(VARIANT)) else { return };
    if case.variant {
        assert!(ModelFile::parse(&file.to_bytes().unwrap()).is_ok());
    }

    // Only a search of many pixels for tiny faces asks the focus.
    let (margin, smallest) =
        if case.min_size >= 224 { (100, 8) } else { (1, 24 + case.min_size % 40) };
    let [width, height] = case.size.map(|side| margin + usize::from(side % 72));
    let (layout, depth) = if case.gray { (Layout::Gray, 1) } else { (Layout::Rgb, 3) };
    let [a, b, c, d] = case.pattern.map(usize::from);
    let level = |i: usize| match a % 4 {
        0 => (i / (1 + a) * b + i / (width * depth * (1 + c % 8)) * d) as u8,
        _ => FACE[i / depth / width % 56 * 48 + i / depth % width % 48],
    };
    let pixels: Vec<u8> = (0..width * height * depth).map(level).collect();
    let image = Image::new(&pixels, width, height, layout).unwrap();

    let rect = Rect::centered(a as f32, b as f32, 1.0 + c as f32, 1.0 + d as f32);
    if let Ok(fitter) = Fitter::load(&file) {
        fitter.fit_box(&image, &rect);
    }
    if let Ok(detector) = Detector::load(&file) {
        let fitter = Fitter::load(&ModelFile::parse(MODELS[3]).unwrap()).unwrap();
        let options = Options {
            sizes: SizeRange { min: f32::from(smallest), max: f32::INFINITY },
            threshold: 0.0,
            frontal_only: false,
            style: None,
            points: Points::Fitted(&fitter),
        };
        let isa = Isa::available().nth(usize::from(case.isa % 4)).unwrap_or(Isa::best());
        let exec = Exec { isa, threads: 1 };
        let rolls = (d % 2 == 1).then_some([b as f32]);
        let rolls = rolls.as_ref().map(|own| &own[..]);
        let refined = detector.refine(&image, &[rect], rolls, &options, exec).unwrap_or_default();
        assert!(refined.len() <= 1);
        for face in detector.detect(&image, &options, exec).unwrap_or_default() {
            assert!(face.rect.x0 >= 0.0 && face.rect.y1 <= height as f32, "{face:?}");
            assert!(
                face.landmarks.as_flattened().iter().all(|value| value.is_finite()),
                "{face:?}"
            );
        }
    }
});
