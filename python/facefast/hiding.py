"""Hides faces so that they cannot be recovered."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from facefast.boxes import checked_boxes
from facefast.checks import number, one_of
from facefast.detector import Detector
from facefast.faces import Faces
from facefast.image import ImageLike, Pixels, load

Method = Literal["blur", "pixelate", "fill"]
METHODS = ["blur", "pixelate", "fill"]

# A missed face is the harm, so hiding searches harder and believes more than detection does.
MODEL, THRESHOLD, MARGIN = "accurate", 0.1, 0.5

# Whatever its size, a region keeps no more than the mean colours of so many blocks across and
# down. Nothing finer is left to undo.
_BLOCKS = 4
_FILL = 96


def hide(
    image: ImageLike,
    faces: Faces | ArrayLike | None = None,
    *,
    method: Method = "blur",
    margin: float = MARGIN,
) -> Pixels:
    """A copy of the picture with faces blurred, pixelated or filled.

    Args:
        faces: a result, or boxes. By default they are searched for with settings that favour
            recall, at all four rotations.
        margin: how far the hidden region reaches past a box, as a share of its longer side.
    """
    pixels = load(image).copy()
    if faces is None:
        faces = Detector(MODEL, threshold=THRESHOLD, rotations=(0, 90, 180, 270)).detect(pixels)
    hide_in_place(pixels, faces.xyxy if isinstance(faces, Faces) else faces, method, margin)
    return pixels


def check_settings(method: str, margin: float) -> None:
    one_of("method", method, METHODS)
    number("margin", margin, 0, 10)


def hide_in_place(pixels: Pixels, boxes: ArrayLike, method: Method, margin: float) -> None:
    from PIL import Image

    check_settings(method, margin)
    for left, top, right, bottom in checked_boxes(boxes).tolist():
        reach = margin * max(right - left, bottom - top)
        rows, columns = (
            slice(max(0, math.floor(low - reach)), max(0, math.ceil(high + reach)))
            for low, high in ((top, bottom), (left, right))
        )
        region = np.atleast_3d(pixels)[rows, columns]
        if method == "fill" or not region.size:
            region[:] = _FILL
            continue
        size = region.shape[1::-1]
        blocks = [min(_BLOCKS, -(-side // 4)) for side in size]
        spread = Image.Resampling.BICUBIC if method == "blur" else Image.Resampling.NEAREST
        for channel in np.moveaxis(region, 2, 0):
            means = Image.fromarray(channel).resize((blocks[0], blocks[1]), Image.Resampling.BOX)
            channel[:] = np.asarray(means.resize(size, spread))
