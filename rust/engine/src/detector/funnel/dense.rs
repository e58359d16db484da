//! The proposer that shares its work between neighbouring faces: a small net over each octave of
//! the picture. It is a cascade of two steps. A linear gate scores every place, and a head looks at
//! the surroundings of the few places that pass, to give a score and a box.

use std::ops::Range;

use serde::Deserialize;

use super::focus::{self, Focus};
use super::gate::Gate;
use crate::error::{Result, ensure};
use crate::exec::Exec;
use crate::features::cells::{self, CELL, COLOR_PLACE, DEPTH};
use crate::image::{Image, Mipmap, Planes};
use crate::model::ModelFile;
use crate::net::{Area, Conv, Map, Net, Scratch, load_layers};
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
/// Any picture may be searched for faces of this height, although that enlarges it a little.
const ALWAYS_ALLOWED: f32 = 8.0;
/// The shorter side of the last level is from this to twice this.
const LAST_SIDE: f64 = 12.0;
/// About the most places that a thread searches at a time.
const PIECE: usize = 1500;
/// Fewer places are not worth a thread.
const FEWEST_PLACES: usize = 100;
/// A first level of fewer pixels is searched whole.
const FEWEST_FOCUSED: f64 = 16_000.0;
/// So is a first level that is meant for faces of this height or more. The focus goes by bodies and
/// crowds as much as by faces, and would pass over the bare heads of a collage or a screenshot.
const FOCUSED_UNDER: f64 = 11.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DenseSpec {
    /// One for each layer.
    strides: Vec<usize>,
    head_layers: usize,
    bands: Vec<Band>,
    /// The least score of the focus. Without one, the first level is searched whole.
    focus: Option<f32>,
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
    gate: Gate,
    head: Net<OUTPUTS, BATCH>,
    /// How many places on each side the head sees.
    reach: usize,
    bands: Vec<Band>,
    focus: Option<Box<Focus>>,
}

impl Dense {
    pub fn load(
        file: &ModelFile,
        DenseSpec { strides, head_layers, bands, focus }: DenseSpec,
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
        let window = head[0].kernel();
        Ok(Self {
            layers,
            gate: Gate::load(file, "gate", depth)?,
            head: Net::load(file, "head", head, window)?,
            reach: window / 2,
            bands,
            focus: focus
                .map(|least| Focus::load(file, depth, window / 2, least).map(Box::new))
                .transpose()?,
        })
    }

    /// The scale of each level.
    pub fn scales(image: &Image, sizes: SizeRange) -> Result<Vec<f64>> {
        sizes.enlargement(ALWAYS_ALLOWED, image)?;
        let first = f64::from(FACE_HEIGHT) / f64::from(sizes.min);
        let side = image.width().min(image.height()) as f64;
        let useful = |scale: &f64| {
            side * scale >= LAST_SIDE && f64::from(FACE_HEIGHT) <= f64::from(sizes.max) * scale
        };
        let first = Some(first).filter(|scale| side * scale >= CELL as f64);
        Ok(std::iter::successors(first, |scale| Some(scale / 2.0).filter(useful)).collect())
    }

    pub fn propose(&self, picture: (&Image, &Mipmap), scales: &[f64], exec: Exec) -> Vec<Guess> {
        let Some((&first, rest)) = scales.split_first() else { return Vec::new() };
        let [width, height] = [picture.0.width(), picture.0.height()].map(|n| n as f64 * first);
        let large = width * height >= FEWEST_FOCUSED && width.min(height) >= 2.0 * LAST_SIDE;
        let tiny = f64::from(FACE_HEIGHT) / first < FOCUSED_UNDER;
        let Some(focus) = self.focus.as_ref().filter(|_| large && tiny) else {
            let maps = self.maps(picture, scales, Area::WHOLE, exec);
            return self.search(&maps, scales, Area::WHOLE, exec);
        };
        // The focus needs the second level even if no face of its size is wanted.
        let second = [first / 2.0];
        let maps =
            self.maps(picture, if rest.is_empty() { &second } else { rest }, Area::WHOLE, exec);
        let coarse = self.search(&maps[..rest.len()], rest, Area::WHOLE, exec);
        let runs = stage("focus", || focus.runs(&maps[0], exec));
        drop(maps);
        let area = Area::new(&runs, 2 * focus::BLOCK * STEP / CELL);
        let maps = self.maps(picture, &[first], area, exec);
        [self.search(&maps, &[first], area.after(STEP / CELL), exec), coarse].concat()
    }

    /// The last layer's values on some levels, in an `area` of their cells.
    fn maps(
        &self,
        (image, gray): (&Image, &Mipmap),
        scales: &[f64],
        mut area: Area,
        exec: Exec,
    ) -> Vec<Map> {
        let cells = |levels: &[&Planes]| self.cells(image, levels, scales, area, exec);
        let mut maps = stage("cells", || gray.with_scales(scales, CELL, exec, cells));
        for (i, layer) in self.layers.iter().enumerate() {
            let border = self.layers.get(i + 1).map_or(self.reach, |next| next.kernel() / 2);
            area = area.after(layer.stride());
            maps = stage("layers", || Map::through(&maps, layer, area, border, exec));
        }
        maps
    }

    fn cells(
        &self,
        image: &Image,
        levels: &[&Planes],
        scales: &[f64],
        area: Area,
        exec: Exec,
    ) -> Vec<Map> {
        let sizes: Vec<_> =
            levels.iter().map(|own| (own.width() / CELL, own.height() / CELL)).collect();
        let source = |level: usize, cell: usize, length: usize| {
            (((cell * CELL) as f64 + COLOR_PLACE) / scales[level]).min(length as f64 - 1.0) as u32
        };
        let across = |i: usize| (0..sizes[i].0).map(|x| source(i, x, image.width())).collect();
        let across: Vec<Vec<u32>> = (0..sizes.len()).map(across).collect();
        let values = (DEPTH, self.layers[0].kernel() / 2, MEAN);
        Map::filled((&sizes, area), values, exec, 2, |i, part, out| {
            let columns = &across[i][part[1].clone()];
            let colors = |y: usize, out: &mut [u32]| {
                let first = source(i, y, image.height()) * image.width() as u32;
                out.iter_mut().zip(columns).for_each(|(number, x)| *number = first + x);
                image.look_up(out);
            };
            cells::compute(exec.isa, levels[i], part, colors, out);
        })
    }

    fn search(&self, maps: &[Map], scales: &[f64], area: Area, exec: Exec) -> Vec<Guess> {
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
            self.search_rows((map, scale), (area, rows), scratch, exec)
        };
        stage("head", || exec.map_bands(pieces, tools, search).concat())
    }

    fn search_rows(
        &self,
        (map, scale): (&Map, f32),
        (area, rows): (Area, Range<usize>),
        scratch: &mut Scratch,
        exec: Exec,
    ) -> Vec<Guess> {
        let later = self.bands.partition_point(|band| band.from_size <= FACE_HEIGHT / scale);
        let (band, mut places) = (self.bands[later.saturating_sub(1)], Vec::new());
        dispatch!(exec.isa, _simd => for (rows, runs) in area.strips(rows, map.width) {
            for (y, columns) in rows.flat_map(|y| runs.iter().map(move |run| (y, run.clone()))) {
                let gates = self.gate.passes(&map.row(y)[columns.start * map.depth..], band.gate);
                for (x, passes) in columns.zip(gates) {
                    if passes {
                        places.push((x, y));
                    }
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
