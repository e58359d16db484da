//! Shapes of 68 points, and the similarity transforms between them.

use crate::error::{Result, ensure};
use crate::geometry::{Affine, Rect};
use crate::model::ModelFile;

pub const POINTS: usize = 68;
pub type Shape = [[f32; 2]; POINTS];

/// The order of the five points in a mirror: the eyes and the mouth corners change places.
pub const MIRRORED_POINTS: [usize; 5] = [1, 0, 2, 4, 3];

/// Reads shapes that lie around 0, in units of the square root of their box's area.
pub fn read_shapes(file: &ModelFile, name: &str, count: usize) -> Result<Vec<Shape>> {
    let values = file.values::<f32>(name, count * POINTS * 2)?;
    let shapes = values.as_chunks().0.as_chunks().0.to_vec();
    let sound = |shape: &Shape| {
        shape.as_flattened().iter().all(|value| value.abs() <= 4.0) && spread(&five(shape)) > 1e-4
    };
    ensure!(shapes.iter().all(sound), Model, "a shape in {name} is out of range");
    Ok(shapes)
}

pub fn in_box(shape: &Shape, rect: &Rect) -> Shape {
    let frame = Affine::turned(rect.center().into(), rect.area().sqrt(), 0.0, 1.0);
    shape.map(|point| frame.apply(point))
}

/// The centres of the eyes, the nose and the mouth corners.
pub fn five(shape: &Shape) -> [[f32; 2]; 5] {
    [mean(&shape[36..42]), mean(&shape[42..48]), shape[30], shape[48], shape[54]]
}

fn mean(points: &[[f32; 2]]) -> [f32; 2] {
    [0, 1].map(|i| points.iter().map(|point| point[i]).sum::<f32>() / points.len() as f32)
}

fn spread(points: &[[f32; 2]]) -> f32 {
    let [x, y] = mean(points);
    points.iter().map(|point| (point[0] - x).powi(2) + (point[1] - y).powi(2)).sum()
}

/// The shift, scale and turn that take some points closest to others.
pub fn similarity(from: &[[f32; 2]], to: &[[f32; 2]]) -> Affine {
    let ([x, y], [u, v], spread) = (mean(from), mean(to), spread(from));
    let (mut cos, mut sin) = (0.0, 0.0);
    for (a, b) in from.iter().zip(to) {
        let (a, b) = ([a[0] - x, a[1] - y], [b[0] - u, b[1] - v]);
        cos += (a[0] * b[0] + a[1] * b[1]) / spread;
        sin += (a[0] * b[1] - a[1] * b[0]) / spread;
    }
    let origin = [u - cos * x + sin * y, v - sin * x - cos * y];
    Affine { origin, across: [cos, sin], down: [-sin, cos] }
}
