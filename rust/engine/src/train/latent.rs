//! The latent step of the SVM: where a CDPM puts a labelled face, and its false positives.

use super::exclusions::Exclusions;
use crate::cascade::star::{Hypothesis, Limits, Stage, Star};
use crate::detector::cdpm::Cdpm;
use crate::error::Result;
use crate::exec::Exec;
use crate::features::hog::HogMap;
use crate::geometry::Rect;
use crate::image::Image;
use crate::pyramid::{Features, HogPyramid, SizeRange, Tile};

/// On each level, a component places its parts at this many of its best root positions.
const BEAM: usize = 3;

/// A root position with its parts, and the cells under them.
#[derive(Clone, Debug)]
pub struct Example {
    pub component: usize,
    pub score: f32,
    /// The face that the root stands for, and its overlap with the label.
    pub rect: Rect,
    pub overlap: f32,
    pub shifts: Vec<[i8; 2]>,
    /// The root's cells and then each part's, in the order of the filters' weights.
    pub cells: Vec<u8>,
    /// For a face, the tightest limits at each stage of the cascade that let it pass.
    pub trace: Vec<Limits>,
}

fn extract(
    model: &Cdpm,
    star: &Star,
    features: &Features,
    hit: &Hypothesis,
) -> (Vec<[i8; 2]>, Vec<u8>) {
    let mut cells = Vec::new();
    let mut copy = |map: &HogMap, [x, y]: [usize; 2], columns: usize, rows: usize| {
        for cell in (y..y + rows).flat_map(|y| &map.row(y)[x..x + columns]) {
            cells.extend_from_slice(&cell.0);
        }
    };
    let geometry = &model.geometry;
    copy(&features.roots, [hit.x, hit.y], geometry.columns, geometry.rows);
    for (part, shift) in star.component.parts.iter().zip(star.shifts(hit)) {
        let corner = [(0, hit.x), (1, hit.y)].map(|(i, root)| {
            (2 * root + part.anchor[i] + geometry.reach).wrapping_add_signed(shift[i].into())
        });
        copy(&features.parts, corner, geometry.part_side, geometry.part_side);
    }
    (star.shifts(hit).collect(), cells)
}

/// What a placement must fit.
pub struct Label {
    pub face: Rect,
    pub min_overlap: f32,
    /// `None` lets every component try.
    pub component: Option<usize>,
}

/// The placement of the highest score that overlaps the face enough; of equals, the closest.
pub fn place(
    model: &Cdpm,
    image: &Image,
    sizes: SizeRange,
    label: &Label,
) -> Result<Option<Example>> {
    let exec = Exec::serial();
    let pyramid = HogPyramid::new(&model.geometry, image, sizes, exec)?;
    let mut best: Option<Example> = None;
    for level in 0..pyramid.level_count() {
        let allowed = allowed_roots(model, &pyramid, image, level, label);
        let span = |axis: usize| {
            let all = allowed.iter().map(|root| root.place[axis]);
            all.clone().min().zip(all.max()).map(|(first, last)| first..last + 1)
        };
        let (Some(columns), Some(rows)) = (span(0), span(1)) else { continue };
        let group = [Tile { level, columns, rows }];
        pyramid.with_features(&group, &model.basis, exec.isa, |tile, features| {
            for (index, component) in model.components.iter().enumerate() {
                let own = || allowed.iter().filter(|root| root.component == index);
                let local = |root: &Root| {
                    (root.place[0] - tile.columns.start, root.place[1] - tile.rows.start)
                };
                let mut star = Star::new(component, features, exec.isa);
                own().map(local).for_each(|(x, y)| star.propose(x, y, 0));
                for filter in 0..=model.geometry.parts {
                    star.advance(Stage::full(filter), Limits::NONE);
                    star.alive.sort_by_key(|hypothesis| -hypothesis.score);
                    star.alive.truncate(BEAM);
                }
                let Some(hit) = star.alive.first() else { continue };
                let Some(root) = own().find(|root| local(root) == (hit.x, hit.y)) else { continue };
                let (score, overlap) = (hit.score as f32 / model.unit, root.overlap);
                if best.as_ref().is_none_or(|best| (score, overlap) > (best.score, best.overlap)) {
                    let (shifts, cells) = extract(model, &star, features, hit);
                    let trace = trace(model, Star::new(component, features, exec.isa), hit);
                    best = Some(Example {
                        component: index,
                        score,
                        rect: root.rect,
                        overlap,
                        shifts,
                        cells,
                        trace,
                    });
                }
            }
        });
    }
    Ok(best)
}

struct Root {
    component: usize,
    place: [usize; 2],
    rect: Rect,
    overlap: f32,
}

/// The roots on a level that overlap the face enough, the closest first.
fn allowed_roots(
    model: &Cdpm,
    pyramid: &HogPyramid,
    image: &Image,
    level: usize,
    label: &Label,
) -> Vec<Root> {
    let ([across, down], mut roots) = (pyramid.windows(level), Vec::new());
    for (index, component) in model.components.iter().enumerate() {
        if label.component.is_some_and(|only| only != index) {
            continue;
        }
        for (x, y) in (0..down).flat_map(|y| (0..across).map(move |x| (x, y))) {
            let rect = component.face(&pyramid.window(level, x, y));
            // A label may stop at the picture's edge, or run past it.
            let visible = rect.clipped(image.width(), image.height());
            let overlap = rect.iou(&label.face).max(visible.iou(&label.face) - 0.05);
            if overlap >= label.min_overlap {
                roots.push(Root { component: index, place: [x, y], rect, overlap });
            }
        }
    }
    roots.sort_by(|a, b| b.overlap.total_cmp(&a.overlap));
    roots
}

fn trace(model: &Cdpm, mut star: Star, hit: &Hypothesis) -> Vec<Limits> {
    star.propose(hit.x, hit.y, 0);
    let limits = |&stage: &Stage| {
        star.advance(stage, Limits::NONE);
        let (total, term) = (star.alive[0].score, star.terms(&star.alive[0])[stage.filter]);
        Limits { deformation: total - term.score - term.cost, hypothesis: total }
    };
    model.stages.iter().map(limits).collect()
}

/// The `limit` false positives of the highest score, no two of a component side by side.
pub fn mine(
    model: &Cdpm,
    image: &Image,
    min_size: f32,
    exclusions: &Exclusions,
    limit: usize,
) -> Result<Vec<Example>> {
    let (exec, sizes) = (Exec::serial(), SizeRange::at_least(min_size));
    let pyramid = HogPyramid::new(&model.geometry, image, sizes, exec)?;
    let mut kept = Vec::<Example>::new();
    for group in pyramid.groups() {
        pyramid.with_features(&group, &model.basis, exec.isa, |tile, features| {
            for (index, component) in model.components.iter().enumerate() {
                let face = |hit: &Hypothesis| {
                    component.face(&pyramid.window(
                        tile.level,
                        tile.columns.start + hit.x,
                        tile.rows.start + hit.y,
                    ))
                };
                let mut star =
                    model.score(component, features, exec.isa, |hit| exclusions.allow(&face(hit)));
                star.alive.sort_by_key(|hypothesis| -hypothesis.score);
                let mut taken = Vec::<&Hypothesis>::new();
                for hit in &star.alive {
                    let score = hit.score as f32 / model.unit;
                    let rank = kept.partition_point(|other| other.score >= score);
                    if rank >= limit {
                        break;
                    }
                    let rect = face(hit);
                    let beside = |other: &&Hypothesis| {
                        other.x.abs_diff(hit.x).max(other.y.abs_diff(hit.y)) <= 1
                    };
                    if !taken.iter().any(beside) && exclusions.allow(&rect) {
                        let (shifts, cells) = extract(model, &star, features, hit);
                        let trace = Vec::new();
                        kept.insert(
                            rank,
                            Example {
                                component: index,
                                score,
                                rect,
                                overlap: 0.0,
                                shifts,
                                cells,
                                trace,
                            },
                        );
                        kept.truncate(limit);
                        taken.push(hit);
                    }
                }
            }
        });
    }
    Ok(kept)
}
