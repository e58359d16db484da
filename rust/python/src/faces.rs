//! Between the engine's faces and the columns of `Faces`.

use facefast_engine::detector::{Detector, Face, Points};
use facefast_engine::refine::landmarks::POINTS;
use numpy::PyReadonlyArrayDyn;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::convert::{array, column};
use crate::fitter::Fitter;

/// A fitter's 68, which it may `fit`, or else the model's own.
pub fn points(fitter: Option<&Fitter>, fit: bool) -> Points<'_> {
    match fitter {
        None => Points::Own,
        Some(own) if fit => Points::Fitted(&own.engine),
        Some(own) => Points::Mean(&own.engine),
    }
}

/// The numbers of points and of parts in each face.
pub fn shape(detector: &Detector, points: Points) -> [usize; 2] {
    let own = matches!(points, Points::Own);
    [if own { detector.landmark_count() } else { POINTS }, detector.part_count()]
}

/// The fields of `Faces`, by name.
pub fn fields<'py>(
    py: Python<'py>,
    faces: &[Face],
    [points, part_count]: [usize; 2],
) -> PyResult<Bound<'py, PyDict>> {
    let count = faces.len();
    let column = |value: fn(&Face) -> f32| column(py, faces, value);
    let parts = faces.iter().flat_map(|face| &face.parts).flat_map(|&part| <[f32; 4]>::from(part));
    let boxes = faces.iter().flat_map(|face| <[f32; 4]>::from(face.rect));
    let landmarks = faces.iter().flat_map(|face| &face.landmarks).flatten().copied();
    let views = faces.iter().map(|face| face.view as i32);
    let fields = PyDict::new(py);
    fields.set_item(intern!(py, "xyxy"), array(py, &[count, 4], boxes))?;
    fields.set_item(intern!(py, "confidence"), column(|face| face.score))?;
    fields.set_item(intern!(py, "landmarks"), array(py, &[count, points, 2], landmarks))?;
    fields.set_item(intern!(py, "yaw"), column(|face| face.yaw))?;
    fields.set_item(intern!(py, "roll"), column(|face| face.roll))?;
    fields.set_item(intern!(py, "pitch"), column(|face| face.pitch.unwrap_or(f32::NAN)))?;
    fields.set_item(intern!(py, "occlusion"), column(|face| face.occlusion.unwrap_or(f32::NAN)))?;
    fields.set_item(intern!(py, "component"), array(py, &[count], views))?;
    fields.set_item(intern!(py, "parts"), array(py, &[count, part_count, 4], parts))?;
    Ok(fields)
}

/// The faces of a `Faces` that a detector of this `shape` gave.
pub fn read(faces: &Bound<PyAny>, [points, parts]: [usize; 2]) -> PyResult<Vec<Face>> {
    let values = |name: &str| -> PyResult<Vec<f32>> {
        let floats = faces.getattr(name)?.call_method1("astype", ("float32",))?;
        Ok(floats.extract::<PyReadonlyArrayDyn<f32>>()?.as_array().iter().copied().collect())
    };
    let (boxes, landmarks, part_boxes) = (values("xyxy")?, values("landmarks")?, values("parts")?);
    let (scores, views) = (values("confidence")?, values("component")?);
    let (yaws, rolls, pitches) = (values("yaw")?, values("roll")?, values("pitch")?);
    let (occlusions, known) = (values("occlusion")?, |own: f32| (!own.is_nan()).then_some(own));
    let face = |i: usize| Face {
        rect: boxes.as_chunks::<4>().0[i].into(),
        score: scores[i],
        view: views[i] as usize,
        landmarks: landmarks.as_chunks().0[i * points..][..points].to_vec(),
        yaw: yaws[i],
        roll: rolls[i],
        pitch: known(pitches[i]),
        occlusion: known(occlusions[i]),
        parts: part_boxes.as_chunks::<4>().0[i * parts..][..parts]
            .iter()
            .map(|&own| own.into())
            .collect(),
    };
    Ok((0..scores.len()).map(face).collect())
}
