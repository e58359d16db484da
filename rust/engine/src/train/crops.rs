//! The pixels that nets learn from: the crops that detection takes, spoiled as real photos are.

use fastrand::Rng;

use super::tone::Tone;
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::geometry::Affine;
use crate::image::{Image, Mipmap, Patch};
use crate::refine::crop::{Crop, CropSpec};
use crate::simd::{Isa, at_least, at_most, dispatch};

/// Declares a struct of numbers that can be read from a row, and the row's names.
macro_rules! row {
    ($(#[$doc:meta])* $name:ident { $($(#[$own:meta])* $field:ident),* $(,)? }) => {
        $(#[$doc])*
        pub struct $name { $($(#[$own])* pub $field: f32),* }

        impl $name {
            pub const FIELDS: [&str; [$(stringify!($field)),*].len()] = [$(stringify!($field)),*];

            pub fn from_row(&[$($field),*]: &[f32; Self::FIELDS.len()]) -> Self {
                Self { $($field),* }
            }
        }
    };
}

row! {
    /// Where a crop lies, and what is done to it. Places in the crop count from its centre, in
    /// units of its side.
    Sample {
        x, y,
        /// The crop's side in the picture, but for its bulge.
        extent,
        roll,
        /// Widens the crop; a negative value mirrors it too.
        stretch,
        /// Where the picture seems to end.
        left, top, right, bottom,
        /// A variance in square pixels; a negative one sharpens.
        blur,
        /// As in [`Tone`].
        red, green, blue, curve, saturation, haze, noise,
        /// A shadow takes its `depth` of the light where `x * shadow_x + y * shadow_y +
        /// shadow_offset` is 1 or more, and none where that is 0 or less.
        shadow_x, shadow_y, shadow_offset, shadow_depth,
        /// A rounded box is covered by another part of the picture, which is mixed with a `plain`
        /// share of one colour.
        cover_x, cover_y, cover_width, cover_height, cover_roll, cover_plain,
        /// If positive, all but that box is covered, as if it were pasted on another picture.
        pasted,
        seed,
    }
}

/// Calls `take` with the spoiled crop of each sample.
pub fn crops(
    image: &Image,
    samples: &[[f32; Sample::FIELDS.len()]],
    spec: &CropSpec,
    mut take: impl FnMut(&mut Crop),
) -> Result<()> {
    spec.check()?;
    ensure!(samples.as_flattened().iter().all(|v| v.abs() <= 1e8), Input, "a crop is out of range");
    let exec = Exec::serial();
    let picture = (image, &Mipmap::new(image.to_planes(false, exec), exec));
    let (mut crop, mut piece) = (Crop::new(spec), Crop::new(spec));
    for own in samples.iter().map(Sample::from_row) {
        let mut rng = Rng::with_seed(own.seed as u64);
        let map = Affine::turned([own.x, own.y], own.extent, own.roll, own.stretch)
            .square(1.0, spec.side);
        let bounds = [own.left, own.top, own.right, own.bottom].into();
        crop.read(exec.isa, picture, Patch { bounds, ..Patch::sharp(map) });
        if own.cover_width > 0.0 {
            read_anywhere(exec.isa, picture, map.step(), &mut piece, &mut rng);
            cover(&mut crop, &piece, &own, &mut rng);
        }
        dispatch!(exec.isa, _simd => {
            soften(&mut crop.gray, spec.side, own.blur);
            expose(&mut crop, &own, &mut rng);
        });
        take(&mut crop);
    }
    Ok(())
}

/// Some other part of the picture, more enlarged than a crop with this `step`. It is about upside
/// down, so that a face in it is none to find.
fn read_anywhere(isa: Isa, picture: (&Image, &Mipmap), step: f32, piece: &mut Crop, rng: &mut Rng) {
    let origin = [picture.0.width(), picture.0.height()].map(|length| rng.f32() * length as f32);
    let map = Affine::turned(origin, step * rng.f32(), 2.0 + 2.3 * rng.f32(), 1.0);
    piece.read(isa, picture, Patch::sharp(map));
}

fn cover(crop: &mut Crop, piece: &Crop, own: &Sample, rng: &mut Rng) {
    let (side, (sin, cos)) = (crop.side, own.cover_roll.sin_cos());
    // Masks are mostly pale or dark, and seldom of a strong colour.
    let (level, spread) = (255.0 * rng.f32().sqrt(), 160.0 * rng.f32().powi(2));
    let [r, g, b] = [(); 3].map(|()| (level + spread * (rng.f32() - 0.5)).clamp(0.0, 255.0));
    // Some have a dark hem, or pleats.
    let [hem, pleats] =
        [0.35, 4.0].map(|most| if rng.bool() { most * (0.4 + 0.6 * rng.f32()) } else { 0.0 });
    let (seam, phase) = (0.2 + 0.7 * rng.f32(), rng.f32());
    for (y, x) in (0..side).flat_map(|y| (0..side).map(move |x| (y, x))) {
        let [dx, dy] = [(x, own.cover_x), (y, own.cover_y)]
            .map(|(at, middle)| (at as f32 + 0.5) / side as f32 - 0.5 - middle);
        let u = (dx * cos + dy * sin) * 2.0 / own.cover_width;
        let v = (dy * cos - dx * sin) * 2.0 / own.cover_height;
        let outward = u.abs().powi(3) + v.abs().powi(3);
        if (outward < 1.0) != (own.pasted > 0.0) {
            let on_seam = outward > 1.0 - hem
                || pleats > 0.0 && ((v + 1.0) * pleats / 2.0 + phase).fract() < 0.25;
            let shade = if on_seam { seam } else { 1.0 };
            let mix = |value: u8, plain: f32| {
                (f32::from(value) + own.cover_plain * (shade * plain - f32::from(value))) as u8
            };
            crop.gray[y * side + x] = mix(piece.gray[y * side + x], (r + 2.0 * g + b) / 4.0);
            let block = y / 2 * (side / 2) + x / 2;
            if let Some(color) = crop.colors.get_mut(block).filter(|_| x % 2 + y % 2 == 0) {
                let bytes = piece.colors[block].to_le_bytes();
                *color =
                    u32::from_le_bytes([mix(bytes[0], r), mix(bytes[1], g), mix(bytes[2], b), 0]);
            }
        }
    }
}

/// Blurs with a variance of `blur` square pixels, or sharpens if that is negative.
#[inline(always)]
fn soften(crop: &mut [u8], side: usize, blur: f32) {
    let passes = (blur.abs() * 2.0).ceil().min(24.0);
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

#[inline(always)]
fn expose(crop: &mut Crop, own: &Sample, rng: &mut Rng) {
    let &Sample { red, green, blue, curve, saturation, haze, noise, .. } = own;
    let tone = Tone { gains: [red, green, blue], curve, saturation, haze, noise };
    let gray = Tone { gains: [(red + 2.0 * green + blue) / 4.0; 3], ..tone };
    gray.apply(&mut [&mut crop.gray], &light(own, crop.side), rng);
    if crop.colors.is_empty() {
        return;
    }
    let mut planes = [0, 8, 16]
        .map(|shift| crop.colors.iter().map(|color| (color >> shift) as u8).collect::<Vec<_>>());
    for plane in &mut planes {
        soften(plane, crop.side / 2, own.blur.max(0.0) / 4.0);
    }
    tone.apply(&mut planes.each_mut().map(Vec::as_mut_slice), &light(own, crop.side / 2), rng);
    let [reds, greens, blues] = planes;
    for (((color, r), g), b) in crop.colors.iter_mut().zip(reds).zip(greens).zip(blues) {
        *color = u32::from_le_bytes([r, g, b, 0]);
    }
}

/// The share of the light that reaches each pixel of a square.
#[inline(always)]
fn light(own: &Sample, side: usize) -> Vec<f32> {
    let mut shares = vec![1.0; side * side];
    if own.shadow_depth > 0.0 {
        let place = |at: i32| (at as f32 + 0.5) / side as f32 - 0.5;
        for (y, row) in (0..).zip(shares.chunks_exact_mut(side)) {
            for (x, share) in (0..).zip(row) {
                let inside = place(x) * own.shadow_x + place(y) * own.shadow_y + own.shadow_offset;
                *share -= own.shadow_depth * at_most(at_least(inside, 0.0), 1.0);
            }
        }
    }
    shares
}
