//! Copies a view of a picture. `NumPy` goes byte by byte unless whole rows are contiguous.

use facefast_engine::simd::Isa;
use numpy::{PyArrayDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::convert::{self, Array, Pixels};

/// The side of the squares in which a turned view is copied, so that its cache lines are used up.
const TILE: usize = 32;

/// A C-contiguous copy of a view of shape (H, W) or (H, W, 3), whatever its strides.
#[pyfunction]
pub fn packed(pixels: Pixels<'_>) -> PyResult<Array<'_, u8>> {
    let (shape, strides) = match (pixels.shape(), pixels.strides()) {
        (&[height, width], &[down, across]) => ([height, width, 1], [down, across, 0]),
        (&[height, width, 3], &[down, across, deep]) => ([height, width, 3], [down, across, deep]),
        _ => return Err(PyValueError::new_err("pixels must be of shape (H, W) or (H, W, 3)")),
    };
    // NumPy's memory comes in huge pages, which are far quicker to fill for the first time.
    let copy = PyArrayDyn::zeros(pixels.py(), pixels.shape(), false);
    let (first, mut writing) = (pixels.data().expose_provenance(), copy.readwrite());
    let out = writing.as_slice_mut()?;
    pixels.py().detach(|| {
        let first = std::ptr::with_exposed_provenance(first);
        // SAFETY: these are the shape and the strides of an array that is borrowed meanwhile.
        unsafe {
            match (shape[2], strides[2]) {
                (1, _) => fill::<1>(first, shape, strides, out),
                (_, 1) => fill::<3>(first, shape, [strides[0], strides[1], 1], out),
                _ => fill::<3>(first, shape, strides, out),
            }
        }
    });
    drop(writing);
    Ok(copy)
}

/// A C-contiguous picture with four bytes a pixel, as Pillow keeps RGB.
#[pyfunction]
pub fn padded(pixels: Pixels<'_>) -> PyResult<Array<'_, u8>> {
    let (py, image) = (pixels.py(), convert::image(&pixels, false)?);
    let copy = PyArrayDyn::zeros(py, &[image.height(), image.width(), 4][..], false);
    let mut writing = copy.readwrite();
    let out = writing.as_slice_mut()?.as_chunks_mut().0;
    py.detach(|| image.write_padded(Isa::best(), out));
    drop(writing);
    Ok(copy)
}

/// # Safety
///
/// Every index within the shape must lead by the strides from `first` to a byte that may be read.
#[inline(always)]
unsafe fn fill<const DEPTH: usize>(
    first: *const u8,
    [height, width, _]: [usize; 3],
    [down, across, deep]: [isize; 3],
    out: &mut [u8],
) {
    let columns = if across.abs() > down.abs() { TILE } else { width.max(1) };
    let out = out.as_chunks_mut::<DEPTH>().0;
    for top in (0..height).step_by(TILE) {
        for left in (0..width).step_by(columns) {
            for y in top..height.min(top + TILE) {
                let mut from = first.wrapping_offset(y as isize * down + left as isize * across);
                for pixel in &mut out[y * width..][left..width.min(left + columns)] {
                    // SAFETY: the row, the column and the channel are within the shape.
                    *pixel = std::array::from_fn(|i| unsafe { *from.offset(i as isize * deep) });
                    from = from.wrapping_offset(across);
                }
            }
        }
    }
}
