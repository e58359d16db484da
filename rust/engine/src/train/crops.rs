//! A net's training inputs: the crops that detection takes, spoiled as real photos are.

use fastrand::Rng;

use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Affine;
use crate::image::{Image, Mipmap, Patch};
use crate::refine::crop::Crop;
use crate::refine::net::MAX_SIDE;
use crate::simd::Isa;

/// The numbers that describe a crop, in the order in which [`crops`] takes them apart.
pub const CROP_FIELDS: usize = 23;

/// A square of `side` pixels and `context` face heights for each row of `samples`.
pub fn crops(
    image: &Image,
    samples: &[[f32; CROP_FIELDS]],
    context: f32,
    side: usize,
    color: bool,
) -> Result<Vec<u8>> {
    ensure!(
        (4..=MAX_SIDE).contains(&side) && side.is_multiple_of(2),
        Input,
        "a net's side must be even, from 4 to {MAX_SIDE}"
    );
    ensure!(samples.as_flattened().iter().all(|v| v.abs() <= 1e8), Input, "a crop is out of range");
    let exec = Exec::serial();
    let picture = (image, &Mipmap::new(image.to_planes(false, exec), exec));
    let mut crop = Crop::new(side, color);
    let length = side * side * if color { 3 } else { 1 };
    let mut inputs = vec![0; samples.len() * length];
    for (sample, input) in samples.iter().zip(inputs.chunks_exact_mut(length)) {
        let &[x, y, height, roll, stretch, x0, y0, x1, y1, ref rest @ ..] = sample;
        let &[coarseness, blur, gain, curve, noise, r, g, b, saturation, ref rest @ ..] = rest;
        let &[cover @ .., seed] = rest;
        let mut rng = Rng::with_seed(seed as u64);
        let map = Affine::turned([x, y], height, roll, stretch).square(context, side);
        crop.read(
            exec.isa,
            picture,
            &Patch { map, blur: coarseness, bounds: [x0, y0, x1, y1].into() },
        );
        if cover[2] > 0.0 {
            let piece = random_piece(exec.isa, picture, map.step(), &crop, &mut rng);
            hide(&mut crop, &piece, cover.map(|length| length / context * side as f32), &mut rng);
        }
        soften(&mut crop.gray, side, blur);
        expose(&mut crop.gray, gain, curve, noise, &mut rng);
        recolor(&mut crop.colors, [r, g, b].map(|own| own * gain), saturation);
        crop.standardize(exec.isa, input);
    }
    Ok(inputs)
}

/// Some other part of the picture, more enlarged than a crop with this `step`.
fn random_piece(
    isa: Isa,
    picture: (&Image, &Mipmap),
    step: f32,
    like: &Crop,
    rng: &mut Rng,
) -> Crop {
    let origin = [picture.0.width(), picture.0.height()].map(|length| rng.f32() * length as f32);
    let map = Affine::turned(origin, step * rng.f32(), 6.3 * rng.f32(), 1.0);
    let mut piece = Crop::new(like.side, !like.colors.is_empty());
    piece.read(isa, picture, &Patch::sharp(map));
    piece
}

/// Covers a rounded box with `piece`. The box's centre counts from the crop's.
fn hide(crop: &mut Crop, piece: &Crop, [cx, cy, width, height]: [f32; 4], rng: &mut Rng) {
    let ((sin, cos), middle) = ((0.7 * (rng.f32() - 0.5)).sin_cos(), crop.side as f32 / 2.0);
    for (y, x) in (0..piece.side).flat_map(|y| (0..piece.side).map(move |x| (y, x))) {
        let (dx, dy, i) = (x as f32 - middle - cx, y as f32 - middle - cy, y * crop.side + x);
        let (u, v) = ((dx * cos + dy * sin) * 2.0 / width, (dy * cos - dx * sin) * 2.0 / height);
        if u.powi(4) + v.powi(4) < 1.0 {
            crop.gray[i] = piece.gray[i];
            let block = y / 2 * (crop.side / 2) + x / 2;
            if let Some(color) = crop.colors.get_mut(block).filter(|_| x % 2 + y % 2 == 0) {
                *color = piece.colors[block];
            }
        }
    }
}

/// Multiplies each channel by its gain, and then each one's distance from green by `saturation`.
fn recolor(colors: &mut [u32], gains: [f32; 3], saturation: f32) {
    let (gains, saturation) = (
        gains.map(|gain| (gain.clamp(0.0, 4.0) * 256.0) as i32),
        (saturation.clamp(0.0, 4.0) * 256.0) as i32,
    );
    for color in colors {
        let lit = [0, 1, 2].map(|i| ((i32::from(color.to_le_bytes()[i]) * gains[i]) >> 8).min(255));
        let [r, g, b] = lit
            .map(|own| (lit[1] + (((own - lit[1]) * saturation + 128) >> 8)).clamp(0, 255) as u8);
        *color = u32::from_le_bytes([r, g, b, 0]);
    }
}

/// Blurs with a variance of `blur` square pixels, or sharpens if that is negative.
fn soften(crop: &mut [u8], side: usize, blur: f32) {
    let passes = (blur.abs() * 2.0).ceil().min(16.0);
    let weight = (blur / passes * 32.0).clamp(-16.0, 16.0) as i16;
    for _ in 0..passes as usize {
        for gap in [1, side] {
            let before = crop.to_vec();
            for (((out, &a), &b), &c) in
                crop[gap..].iter_mut().zip(&before).zip(&before[gap..]).zip(&before[2 * gap..])
            {
                let [a, b, c] = [a, b, c].map(i16::from);
                *out = (b + (((a + c - 2 * b) * weight + 32) >> 6)).clamp(0, 255) as u8;
            }
            // A row's ends have no neighbour on one side.
            for end in (side..crop.len()).step_by(side).filter(|_| gap == 1) {
                crop[end - 1..=end].copy_from_slice(&before[end - 1..=end]);
            }
        }
    }
}

/// Multiplies by `gain`, bends the mid-tones by `curve`, and adds up to `noise` grey levels.
fn expose(crop: &mut [u8], gain: f32, curve: f32, noise: f32, rng: &mut Rng) {
    let level = |v: usize| {
        (gain * v as f32 * (1.0 + curve * (1.0 - v as f32 / 255.0))).clamp(0.0, 255.0) as i16
    };
    let (table, noise): ([i16; 256], _) =
        (std::array::from_fn(level), noise.clamp(0.0, 64.0) as i16);
    let mut draws = vec![0; crop.len()];
    rng.fill(&mut draws);
    for (value, draw) in crop.iter_mut().zip(draws) {
        *value = (table[usize::from(*value)] + ((i16::from(draw as i8) * noise + 64) >> 7))
            .clamp(0, 255) as u8;
    }
}
