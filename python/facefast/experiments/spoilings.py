"""Six ways in which real photos make a face hard to find. Each takes a picture and a face's box,
and gives the spoiled picture and the box in it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from facefast.datasets.photo import Floats

Sample = tuple[Image.Image, Floats]

# A surgical mask from just under the eyes to the chin, and its pleats, in shares of the box.
_MASK = [(-0.05, 0.44), (0.5, 0.39), (1.05, 0.44), (1, 0.9), (0.5, 1.1), (0, 0.9)]
_PLEATS = [((0.05, y), (0.95, y)) for y in (0.57, 0.7, 0.83)]
_CLOTH, _SEAM = (150, 195, 225), (45, 58, 67)


def _at(box: Floats, *shares: tuple[float, float]) -> Floats:
    """Points, from their shares of the box's width and height."""
    return np.asarray(box[:2] + np.array(shares) * (box[2:] - box[:2]), np.float32)


def _cut(picture: Image.Image, box: Floats, region: Floats) -> Sample:
    corners = region.ravel().round().clip(0, picture.size * 2)
    own = box.clip(np.tile(corners[:2], 2), np.tile(corners[2:], 2)) - np.tile(corners[:2], 2)
    return picture.crop(tuple(corners.tolist())), own.astype(np.float32)


def _picture(levels: NDArray[np.floating]) -> Image.Image:
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


def plain(picture: Image.Image, box: Floats) -> Sample:
    """The face, with its own width and height around it on every side."""
    return _cut(picture.convert("RGB"), box, _at(box, (-1, -1), (2, 2)))


def masked(picture: Image.Image, box: Floats) -> Sample:
    picture = picture.copy()
    pen, width = ImageDraw.Draw(picture), max(1, round(float(box[3] - box[1]) / 30))
    pen.polygon(_at(box, *_MASK).ravel().tolist(), _CLOTH, _SEAM, width)
    for pleat in _PLEATS:
        pen.line(_at(box, *pleat).ravel().tolist(), _SEAM, width)
    return picture, box


def cut_off(picture: Image.Image, box: Floats) -> Sample:
    """The border takes the top 35% of the box."""
    return _cut(picture, box, _at(box, (-1, 0.35), (2, 2)))


def close_up(picture: Image.Image, box: Floats) -> Sample:
    """The picture is the middle 80% of the box."""
    return _cut(picture, box, _at(box, (0.1, 0.1), (0.9, 0.9)))


def faded(picture: Image.Image, box: Floats) -> Sample:
    """A pale black-and-white print, with a seventh of the contrast."""
    return _picture(170 + 0.14 * np.asarray(picture.convert("L"))), box


def dark(picture: Image.Image, box: Floats) -> Sample:
    """A tenth of each level, with a sensor's noise of 3 levels."""
    levels = 0.1 * np.asarray(picture)
    return _picture(np.random.default_rng(0).normal(levels, 3)), box


def half_shadow(picture: Image.Image, box: Floats) -> Sample:
    """A hard shadow leaves the left half of the face 0.3 of each level."""
    gain = np.where(np.arange(picture.width) < box[::2].mean(), 0.3, 1)
    return _picture(np.asarray(picture) * gain[:, None]), box


SPOILINGS: list[Callable[[Image.Image, Floats], Sample]] = [
    masked,
    cut_off,
    close_up,
    faded,
    dark,
    half_shadow,
]
