//! One component of the mixture: a root, its parts, and what the model knows of its faces.

use serde::Deserialize;

use super::Limits;
use super::deformation::Deformation;
use super::filter::Filter;
use crate::error::{Result, ensure};
use crate::features::hog::{Basis, REDUCED, VALUES};
use crate::geometry::{Adjustment, Rect, Styles};
use crate::model::ModelFile;
use crate::pyramid::Geometry;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ComponentSpec {
    /// The mean yaw of its training faces, in degrees.
    pub yaw: f32,
    pub frontal: bool,
    /// A face's width over its height.
    pub aspect: f32,
    pub bias: i32,
    pub styles: Styles,
    /// The mean five landmarks, from the box's centre, in units of its width and height.
    pub shape: Vec<[f32; 2]>,
}

pub struct Part {
    pub filter: Filter,
    /// The part's corner at rest, from the root's, in the parts' cells.
    pub anchor: [usize; 2],
    pub deformation: Deformation,
}

pub struct Component {
    pub spec: ComponentSpec,
    pub root: Filter,
    /// The tailored root if there is one, and otherwise the same.
    pub first_root: Filter,
    pub parts: Vec<Part>,
    /// For each stage of the cascade.
    pub limits: Vec<Limits>,
    /// The box's shift, width and height: a row for each part's `dx` and `dy`, then the constant.
    regression: Vec<[f32; 4]>,
    /// A face's height over the root's.
    face_share: f32,
}

impl Component {
    /// Reads the arrays `component<index>.*`.
    pub fn load(
        file: &ModelFile,
        index: usize,
        spec: ComponentSpec,
        (geometry, basis): (&Geometry, &Basis),
        tailored: bool,
    ) -> Result<Self> {
        let &Geometry { columns, rows, parts, part_side: side, reach, .. } = geometry;
        let (root, part) = (columns * rows, side * side);
        let name = |array: &str| format!("component{index}.{array}");
        let full = file.values::<i8>(&name("filters"), (root + parts * part) * VALUES)?;
        let reduced = file.values(&name("reduced"), (root + parts * part) * REDUCED)?;
        let first = if tailored {
            file.values(&name("tailored"), root * VALUES)?
        } else {
            full[..root * VALUES].to_vec()
        };
        let anchors = file.values::<u8>(&name("anchors"), 2 * parts)?;
        let costs = file.values::<i32>(&name("deformations"), 4 * parts)?;
        let limits = file.values(&name("limits"), 4 * (parts + 1) + 2 * usize::from(tailored))?;
        let regression = file.values::<f32>(&name("box"), 4 * (2 * parts + 1))?;

        let largest =
            full.iter().chain(&first).map(|&weight| 127 * i64::from(weight).abs()).sum::<i64>()
                + costs.iter().map(|&weight| 64 * i64::from(weight).abs()).sum::<i64>()
                + i64::from(spec.bias).abs();
        ensure!(largest < 3 << 29, Model, "a component's score could overflow");
        ensure!(
            spec.yaw.abs() <= 180.0
                && (0.2..=3.0).contains(&spec.aspect)
                && regression.iter().chain(spec.shape.as_flattened()).all(|v| v.abs() <= 4.0),
            Model,
            "a component's yaw, box or landmarks are out of range"
        );
        let filter = |columns: usize, first: usize, cells: usize| {
            Filter::new(
                columns,
                &full[first * VALUES..][..cells * VALUES],
                &reduced[first * REDUCED..][..cells * REDUCED],
                basis,
            )
        };
        let part = |i: usize| {
            let anchor = [0, 1].map(|axis| usize::from(anchors[2 * i + axis]));
            let inside = anchor[0] + side <= 2 * columns && anchor[1] + side <= 2 * rows;
            ensure!(inside, Model, "a part's anchor is outside its root");
            let deformation = Deformation::new(costs.as_chunks().0[i], reach);
            Ok(Part { filter: filter(side, root + i * part, part), anchor, deformation })
        };
        Ok(Self {
            spec,
            root: filter(columns, 0, root),
            first_root: Filter::new(columns, &first, &reduced[..root * REDUCED], basis),
            parts: (0..parts).map(part).collect::<Result<_>>()?,
            limits: limits
                .as_chunks()
                .0
                .iter()
                .map(|&[deformation, hypothesis]| Limits { deformation, hypothesis })
                .collect(),
            regression: regression.as_chunks().0.to_vec(),
            face_share: geometry.face_rows / rows as f32,
        })
    }

    /// The face that a root window stands for.
    pub fn face(&self, window: &Rect) -> Rect {
        let ((x, y), height) = (window.center(), window.height() * self.face_share);
        Rect::centered(x, y, self.spec.aspect * height, height)
    }

    /// The same, corrected by where the parts went (Felzenszwalb et al., 2010, section 7.1).
    pub fn predict(&self, window: &Rect, shifts: impl Iterator<Item = [i8; 2]>) -> Rect {
        let mut sums = [0.0; 4];
        for (value, row) in shifts.flatten().chain([1]).zip(&self.regression) {
            sums = std::array::from_fn(|i| sums[i] + f32::from(value) * row[i]);
        }
        let [dx, dy, width, height] = sums.map(|sum| sum.clamp(-0.5, 0.5));
        Adjustment { dx, dy, width: 1.0 + width, height: 1.0 + height }.apply(&self.face(window))
    }

    pub fn part_boxes(&self, window: &Rect, shifts: &[[i8; 2]]) -> Vec<Rect> {
        let cell = window.height() / (2 * self.root.rows()) as f32;
        let place = |(part, shift): (&Part, &[i8; 2])| {
            let [x, y] = [0, 1].map(|i| (part.anchor[i] as f32 + f32::from(shift[i])) * cell);
            let (x0, y0, side) = (window.x0 + x, window.y0 + y, part.filter.rows() as f32 * cell);
            Rect { x0, y0, x1: x0 + side, y1: y0 + side }
        };
        self.parts.iter().zip(shifts).map(place).collect()
    }
}
