"""Cuts out a face: by its box, or so that its landmarks lie where recognition models expect."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from facefast.checks import check_optional_count, number
from facefast.image import Pixels

# ArcFace's points (Deng et al., 2019) as complex numbers, in a square of side 1. They are
# published as the indices of pixels in a square of 112.
TEMPLATE = (
    np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])
    + (0.5 + 0.5j)
) / 112

_MAX_SIZE = 4096


def check_settings(size: int | None, margin: float) -> None:
    check_optional_count("size", size, _MAX_SIZE)
    number("margin", margin, 0, 10)


def boxed(pixels: Pixels, box: tuple[float, ...], size: int | None, margin: float) -> Pixels:
    """The box and its margin, as far as the picture goes; with a `size`, the square around them."""
    check_settings(size, margin)
    left, top, right, bottom = box
    if size is not None:
        side = (1 + 2 * margin) * max(right - left, bottom - top)
        corner = complex(left + right - side, top + bottom - side) / 2
        return _square(pixels, corner, side / size, size)
    across, down = margin * (right - left), margin * (bottom - top)
    rows = slice(max(0, int(top - down)), math.ceil(bottom + down))
    return pixels[rows, max(0, int(left - across)) : math.ceil(right + across)].copy()


def aligned(
    pixels: Pixels, landmarks: NDArray[np.float32], size: int | None, margin: float
) -> Pixels:
    """Turns, scales and shifts by least squares. A grey picture gives three channels too, as
    recognition models expect."""
    check_settings(size, margin)
    if len(landmarks) != len(TEMPLATE):
        raise ValueError("aligning needs five landmarks, and this model was trained without them")
    size = size or 112
    points = landmarks @ np.array([1, 1j])
    template = (TEMPLATE + margin * (1 + 1j)) / (1 + 2 * margin) * size
    spread = points - points.mean()
    step = np.vdot(spread, spread) / np.vdot(spread, template - template.mean())
    square = _square(pixels, points.mean() - step * template.mean(), step, size)
    return np.dstack([square] * 3) if square.ndim == 2 else square


def _square(pixels: Pixels, origin: complex, step: complex, size: int) -> Pixels:
    """Pixel z of the result is `origin + step * z`. What lies outside the picture is black."""
    from PIL import Image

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
