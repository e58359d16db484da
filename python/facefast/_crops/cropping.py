"""Cuts out faces: by their boxes, or so that the landmarks lie where recognition models expect.

The samples may have any depth and up to four channels, and the crop keeps both.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast._crops.framing import Framing
from facefast._geometry.points import five
from facefast._native import reduced, turned

# ArcFace's points (Deng et al., 2019) as complex numbers, in a square of side 1. They are
# published as the indices of pixels in a square of 112.
TEMPLATE = (
    np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])
    + (0.5 + 0.5j)
) / 112


def cut(
    samples: NDArray[Any],
    framing: Framing,
    boxes: ArrayLike,
    landmarks: NDArray[np.float32] | None = None,
    cmyk: bool = False,
) -> NDArray[Any]:
    """One crop around all the boxes, or aligned by one face's landmarks."""
    if framing.align:
        assert framing.size and landmarks is not None
        return _aligned(samples, five(landmarks), framing.size[0], framing.margin, cmyk)
    region, size = framing.region(boxes, samples.shape[1::-1]), framing.size
    left, top, right, bottom = *map(math.floor, region[:2]), *map(math.ceil, region[2:])
    part, within = samples[top:bottom, left:right], tuple(region - (left, top, left, top))
    return part.copy() if size is None else _resized(part, size, within, cmyk)


def _aligned(
    samples: NDArray[Any], landmarks: NDArray[np.float32], size: int, margin: float, cmyk: bool
) -> NDArray[Any]:
    """Turns, scales and shifts by least squares. What lies outside the picture is black. A grey
    picture gives three channels too, as recognition models expect."""
    if len(landmarks) != len(TEMPLATE):
        raise ValueError("aligning needs five landmarks, and this model was trained without them")
    points = landmarks @ np.array([1, 1j])
    template = (TEMPLATE + margin * (1 + 1j)) / (1 + 2 * margin) * size
    spread = points - points.mean()
    # Pixel z of the result is `origin + step * z`.
    step = np.vdot(spread, spread) / np.vdot(spread, template - template.mean())
    origin = points.mean() - step * template.mean()
    corners = origin + step * size * np.array([0, 1, 1j, 1 + 1j])
    left, top = (max(0, int(axis.min()) - 2) for axis in (corners.real, corners.imag))
    right, bottom = (max(0, int(axis.max()) + 3) for axis in (corners.real, corners.imag))
    part = np.atleast_3d(samples[top:bottom, left:right])
    if translucent := part.shape[2] % 2 == 0 and not cmyk:
        # A pixel's colour counts only as far as it shows.
        part = np.dstack([part[:, :, :-1] * part[:, :, -1:].astype(np.float32), part[:, :, -1]])
    # Interpolation does not average, so a large face is first shrunk.
    shrink = max(1, round(abs(step)))
    origin, step = (origin - complex(left, top)) / shrink, step / shrink
    shrunk = reduced(part if part.dtype == np.uint8 else part.astype(np.float32), shrink)
    square = turned(shrunk, (origin.real, origin.imag), (step.real, step.imag), size)
    if translucent:
        colors, alpha = square[:, :, :-1], square[:, :, -1:]
        np.divide(colors, alpha, out=colors, where=alpha > 0)
    result = _as(samples.dtype, square)
    return result if result.shape[2] > 2 else np.dstack([result[:, :, :1]] * 2 + [result])


def _resized(
    samples: NDArray[Any], size: tuple[int, int], within: tuple[Any, ...], cmyk: bool
) -> NDArray[Any]:
    from PIL import Image

    def resized(own: NDArray[Any]) -> NDArray[Any]:
        return np.array(Image.fromarray(own).resize(size, Image.Resampling.LANCZOS, within))

    if samples.dtype == np.uint8 and not cmyk:
        return resized(samples)
    # Pillow resamples deeper pictures only as single planes of floats.
    planes = np.moveaxis(np.atleast_3d(samples), 2, 0).astype(np.float32)
    result = _as(samples.dtype, np.dstack([resized(plane) for plane in planes]))
    return result.reshape(result.shape[: samples.ndim])


def _as(kind: np.dtype[Any], values: NDArray[np.float32]) -> NDArray[Any]:
    rounded = values if kind.kind == "f" else np.rint(values.clip(0, np.iinfo(kind).max))
    return rounded.astype(kind)
