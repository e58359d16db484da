//! Shrinks and turns the part of a picture around a face, for crops and for `sharpness`.

use std::ops::AddAssign;

use numpy::ndarray::{Array3, ArrayView3};
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

type Floats<'py> = Bound<'py, PyArray3<f32>>;

#[derive(FromPyObject)]
pub enum Samples<'py> {
    Bytes(PyReadonlyArray3<'py, u8>),
    Floats(PyReadonlyArray3<'py, f32>),
}

/// The means of squares of `side` pixels. Those at the right and bottom edges may be smaller.
#[pyfunction]
pub fn reduced<'py>(py: Python<'py>, samples: Samples<'py>, side: usize) -> PyResult<Floats<'py>> {
    if !(1..=1 << 24).contains(&side) {
        return Err(PyValueError::new_err("the side is out of range"));
    }
    let result = match &samples {
        Samples::Bytes(bytes) => {
            let view = bytes.as_array();
            py.detach(|| means(view, side, |sum: u32| sum as f32))
        }
        Samples::Floats(floats) => {
            let view = floats.as_array();
            py.detach(|| means(view, side, |sum: f32| sum))
        }
    };
    Ok(result.into_pyarray(py))
}

fn means<T: Copy, Sum: Copy + Default + From<T> + AddAssign>(
    samples: ArrayView3<T>,
    side: usize,
    to_float: impl Fn(Sum) -> f32,
) -> Array3<f32> {
    let (height, width, depth) = samples.dim();
    let shape = (height.div_ceil(side), width.div_ceil(side), depth);
    let (mut means, mut columns) = (Vec::new(), vec![Sum::default(); width * depth]);
    for rows in samples.axis_chunks_iter(numpy::ndarray::Axis(0), side) {
        columns.fill(Sum::default());
        for row in rows.outer_iter() {
            let row = row.as_standard_layout();
            let values = row.as_slice().expect("the layout is standard");
            columns.iter_mut().zip(values).for_each(|(sum, &value)| *sum += Sum::from(value));
        }
        if side == 1 {
            means.extend(columns.iter().copied().map(&to_float));
            continue;
        }
        for square in columns.chunks((side * depth).max(1)) {
            let share = depth as f32 / (square.len() * rows.dim().0) as f32;
            means.extend((0..depth).map(|channel| {
                square[channel..].iter().step_by(depth).copied().map(&to_float).sum::<f32>() * share
            }));
        }
    }
    Array3::from_shape_vec(shape, means).expect("there is a mean for each square")
}

/// A square of `size` pixels, by bicubic interpolation. As a complex number, its place `z` shows
/// the place `origin + step * z` of the samples. Outside them it is 0.
#[pyfunction]
pub fn turned(
    samples: PyReadonlyArray3<'_, f32>,
    origin: [f64; 2],
    step: [f64; 2],
    size: u16,
) -> PyResult<Floats<'_>> {
    let (py, values) = (samples.py(), samples.as_array());
    let ((height, width, depth), size) = (values.dim(), usize::from(size));
    let (Some(values), 1..=4) = (values.as_slice(), depth) else {
        return Err(PyValueError::new_err("samples must be C-contiguous, with 1 to 4 channels"));
    };
    let square = py.detach(|| {
        // With these, every pixel can be read as four channels.
        let values = [values, &[0.0; 3]].concat();
        let mut square = vec![0.0; size * size * depth];
        for (y, row) in square.chunks_exact_mut((size * depth).max(1)).enumerate() {
            for (x, out) in row.chunks_exact_mut(depth).enumerate() {
                let [x, y] = [x, y].map(|at| f64::from(at as u16) + 0.5);
                let across = taps(origin[0] + step[0] * x - step[1] * y, width);
                let down = taps(origin[1] + step[1] * x + step[0] * y, height);
                let (Some(across), Some(down)) = (across, down) else { continue };
                let pixel = blend(down, |y| {
                    blend(across, |x| {
                        *values[(y * width + x) * depth..].first_chunk().expect("they were padded")
                    })
                });
                out.iter_mut().zip(pixel).for_each(|(out, value)| *out = value);
            }
        }
        Array3::from_shape_vec((size, size, depth), square).expect("the shape is the square's")
    });
    Ok(square.into_pyarray(py))
}

/// The four nearest pixels along an axis, with their Catmull-Rom weights. The edge repeats.
#[inline(always)]
fn taps(at: f64, length: usize) -> Option<[(usize, f32); 4]> {
    (0.0..length as f64).contains(&at).then(|| {
        let next = (at + 0.5) as i64;
        let t = (at + 0.5 - next as f64) as f32;
        let pixel = |more: i64| (next + more).clamp(0, length as i64 - 1) as usize;
        let inner = |t: f32| 1.0 + t * t * (1.5 * t - 2.5);
        let outer = -0.5 * t * (1.0 - t);
        [
            (pixel(-2), outer * (1.0 - t)),
            (pixel(-1), inner(t)),
            (pixel(0), inner(1.0 - t)),
            (pixel(1), outer * t),
        ]
    })
}

#[inline(always)]
fn blend(taps: [(usize, f32); 4], read: impl Fn(usize) -> [f32; 4]) -> [f32; 4] {
    let mut sum = [0.0; 4];
    for (at, weight) in taps {
        sum.iter_mut().zip(read(at)).for_each(|(sum, value)| *sum += weight * value);
    }
    sum
}
