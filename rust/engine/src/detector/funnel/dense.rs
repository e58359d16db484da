//! The proposer that shares its work between neighbouring faces: a small net over each octave of
//! the picture. It is a cascade of two steps. A linear gate scores every place, and a head looks at
//! the surroundings of the few places that pass, to give a score and a box.

use serde::Deserialize;

use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::features::cells::{self, CELL, COLOR_PLACE, DEPTH};
use crate::image::{Image, Mipmap, Planes};
use crate::model::ModelFile;
use crate::net::{Conv, Map, Net, Scratch, load_layers};
use crate::profile::stage;
use crate::pyramid::SizeRange;
use crate::refine::crop::MEAN;
use crate::refine::guess::Guess;
use crate::simd::dispatch;

/// The score, the centre in steps of the grid, the logs of width and height over two steps, and roll.
const OUTPUTS: usize = 6;
const BATCH: usize = 24;

/// The pixels between two places of the grid.
const STEP: usize = 2 * CELL;
/// The height of the smallest face that a level is meant for. It sees faces up to four times as high.
const FACE_HEIGHT: f32 = 10.0;
/// The shorter side of the last level is from this to twice this.
const LAST_SIDE: f64 = 12.0;
/// About the most places that a thread searches at a time.
const PIECE: usize = 1500;
/// Fewer places are not worth a thread.
const FEWEST_PLACES: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DenseSpec {
    /// One for each layer.
    strides: Vec<usize>,
    head_layers: usize,
    bands: Vec<Band>,
}

/// The least scores of the gate and of the head, on the levels meant for faces of some size or more.
#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Band {
    from_size: f32,
    gate: f32,
    threshold: f32,
}

pub struct Dense {
    layers: Vec<Conv>,
    /// The gate's score is `(gate . values) * gate_unit + gate_bias`.
    gate: Vec<i16>,
    gate_unit: f32,
    gate_bias: f32,
    head: Net<OUTPUTS, BATCH>,
    /// How many places on each side the head sees.
    reach: usize,
    bands: Vec<Band>,
}

impl Dense {
    pub fn load(
        file: &ModelFile,
        DenseSpec { strides, head_layers, bands }: DenseSpec,
    ) -> Result<Self> {
        let layers = load_layers(file, "dense", DEPTH, &strides)?;
        let depth = layers[layers.len() - 1].channels();
        let head = load_layers(file, "head", depth, &vec![1; head_layers.min(17)])?;
        ensure!(
            strides.iter().product::<usize>() * CELL == STEP
                && layers.iter().chain(&head).all(|layer| layer.kernel() % 2 == 1),
            Model,
            "a proposer's kernels must be odd, and one of its strides 2"
        );
        ensure!(
            (1..=8).contains(&bands.len()) && bands.is_sorted_by_key(|band| band.from_size),
            Model,
            "a proposer needs 1 to 8 bands, in order of size"
        );
        let (gate, window) = (file.values::<f32>("gate", depth + 1)?, head[0].kernel());
        ensure!(gate.iter().all(|weight| weight.abs() < 1e6), Model, "the gate is out of range");
        let gate_unit =
            gate[..depth].iter().fold(1e-9, |most, weight| weight.abs().max(most)) / 4096.0;
        Ok(Self {
            layers,
            gate: gate[..depth].iter().map(|weight| (weight / gate_unit).round() as i16).collect(),
            gate_unit,
            gate_bias: gate[depth],
            head: Net::load(file, "head", head, window)?,
            reach: window / 2,
            bands,
        })
    }

    /// The scale of each level.
    pub fn scales(image: &Image, sizes: SizeRange) -> Result<Vec<f64>> {
        let (first, side) =
            (sizes.enlargement(FACE_HEIGHT, image)?, image.width().min(image.height()) as f64);
        let useful = |scale: &f64| {
            side * scale >= LAST_SIDE && f64::from(FACE_HEIGHT) <= f64::from(sizes.max) * scale
        };
        let first = Some(first).filter(|scale| side * scale >= CELL as f64);
        Ok(std::iter::successors(first, |scale| Some(scale / 2.0).filter(useful)).collect())
    }

    pub fn propose(
        &self,
        (image, gray): (&Image, &Mipmap),
        scales: &[f64],
        exec: Exec,
    ) -> Vec<Guess> {
        let mut maps = stage("cells", || {
            gray.with_scales(scales, CELL, exec, |levels| self.cells(image, levels, scales, exec))
        });
        for (i, layer) in self.layers.iter().enumerate() {
            let border = self.layers.get(i + 1).map_or(self.reach, |next| next.kernel() / 2);
            maps = stage("layers", || Map::through(&maps, layer, border, exec));
        }
        let mut pieces = Vec::new();
        let places: usize = maps.iter().map(|map| map.width * map.height).sum();
        let exec = exec.at_most(places / FEWEST_PLACES);
        let piece = PIECE.min(places.div_ceil(if exec.threads > 1 { 3 * exec.threads } else { 1 }));
        for (map, &scale) in maps.iter().zip(scales) {
            let rows = piece.div_ceil(map.width);
            pieces.extend(
                (0..map.height)
                    .step_by(rows)
                    .map(|top| (map, scale as f32, top..map.height.min(top + rows))),
            );
        }
        let tools = || self.head.scratch(BATCH);
        let search = |scratch: &mut Scratch, (map, scale, rows)| {
            self.search(map, scale, rows, scratch, exec)
        };
        stage("head", || exec.map_bands(pieces, tools, search).concat())
    }

    fn cells(&self, image: &Image, levels: &[&Planes], scales: &[f64], exec: Exec) -> Vec<Map> {
        let sizes: Vec<_> =
            levels.iter().map(|own| (own.width() / CELL, own.height() / CELL)).collect();
        Map::filled(&sizes, (DEPTH, self.layers[0].kernel() / 2, MEAN), exec, 2, |i, rows, out| {
            let source = |cell: usize, length: usize| {
                (((cell * CELL) as f64 + COLOR_PLACE) / scales[i]).min(length as f64 - 1.0) as u32
            };
            let columns: Vec<u32> = (0..sizes[i].0).map(|x| source(x, image.width())).collect();
            let colors = |y: usize, out: &mut [u32]| {
                let first = source(y, image.height()) * image.width() as u32;
                out.iter_mut().zip(&columns).for_each(|(number, x)| *number = first + x);
                image.look_up(out);
            };
            cells::compute(exec.isa, levels[i], rows, colors, out);
        })
    }

    fn search(
        &self,
        map: &Map,
        scale: f32,
        rows: std::ops::Range<usize>,
        scratch: &mut Scratch,
        exec: Exec,
    ) -> Vec<Guess> {
        let later = self.bands.partition_point(|band| band.from_size <= FACE_HEIGHT / scale);
        let band = self.bands[later.saturating_sub(1)];
        let (least, mut places) =
            (((band.gate - self.gate_bias) / self.gate_unit) as i32, Vec::new());
        dispatch!(exec.isa, _simd => for y in rows {
            for (x, values) in map.row(y).chunks_exact(map.depth).enumerate() {
                let mut sum = 0;
                for (values, weights) in values.as_chunks::<16>().0.iter().zip(self.gate.as_chunks::<16>().0) {
                    sum += (0..16).map(|i| i32::from(values[i]) * i32::from(weights[i])).sum::<i32>();
                }
                if sum > least {
                    places.push((x, y));
                }
            }
        });
        let mut guesses = Vec::new();
        for batch in places.chunks(BATCH) {
            batch
                .iter()
                .zip(self.head.slots(scratch))
                .for_each(|(&place, slot)| map.copy_around(place, slot));
            let outputs = self.head.run(exec.isa, scratch, batch.len());
            for ([score, rest @ ..], &(x, y)) in
                outputs.zip(batch).filter(|(own, _)| own[0] >= band.threshold)
            {
                let [dx, dy, width, height, roll] = rest.map(|value| value.clamp(-2.0, 2.0));
                guesses.push(Guess {
                    center: [x as f32 + dx, y as f32 + dy]
                        .map(|at| (at * STEP as f32 + CELL as f32 / 2.0) / scale),
                    size: [width, height].map(|log| log.exp() * (2 * STEP) as f32 / scale),
                    roll,
                    score,
                    ..Guess::default()
                });
            }
        }
        guesses
    }
}
