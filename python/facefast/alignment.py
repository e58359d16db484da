"""Cuts out a face so that its five landmarks lie where recognition models expect them."""

from __future__ import annotations

from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from facefast.image import Pixels

# ArcFace's points (Deng et al., 2019) as complex numbers, in a square of side 1. They are
# published as the indices of pixels in a square of 112.
TEMPLATE = (
    np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])
    + (0.5 + 0.5j)
) / 112

_MAX_SIZE = 4096


def aligned(pixels: Pixels, landmarks: NDArray[np.float32], size: int) -> Pixels:
    """Turns, scales and shifts by least squares. What lies outside the picture is black."""
    from PIL import Image

    if len(landmarks) != len(TEMPLATE):
        raise ValueError("aligning needs five landmarks, and this model was trained without them")
    if not (isinstance(size, Integral) and 1 <= size <= _MAX_SIZE):
        raise ValueError(f"size must be a whole number from 1 to {_MAX_SIZE}, not {size!r}")
    points, template = landmarks @ np.array([1, 1j]), TEMPLATE * size
    spread = points - points.mean()
    step = np.vdot(spread, spread) / np.vdot(spread, template - template.mean())
    origin = points.mean() - step * template.mean()

    corners = origin + step * size * np.array([0, 1, 1j, 1 + 1j])
    left, top = (max(0, int(axis.min()) - 2) for axis in (corners.real, corners.imag))
    right, bottom = (max(0, int(axis.max()) + 3) for axis in (corners.real, corners.imag))
    # Pillow's transform does not average, so a large face is first shrunk.
    shrink = max(1, round(abs(step)))
    region = Image.fromarray(pixels[top:bottom, left:right]).reduce(shrink)
    origin, step = (origin - complex(left, top)) / shrink, step / shrink
    matrix = (step.real, -step.imag, origin.real, step.imag, step.real, origin.imag)
    square = region.transform(
        (size, size), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC
    )
    return np.array(square)
