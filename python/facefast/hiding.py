"""`hide`, and the settings that it shares with `facefast blur`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast._geometry.boxes import checked_boxes
from facefast._hiding.marks import Mark, marks_of
from facefast._hiding.masks import MARGIN, Mask, Method, Shape
from facefast._hiding.seeking import find_marks
from facefast._pictures.levels import flattened, white_of
from facefast._pictures.pages import Page, read_pages
from facefast.detector import Detector
from facefast.faces import Faces
from facefast.image import ImageLike, checked_array, colors_of, has_alpha, is_array

# A missed face is the harm, so hiding searches harder and believes more than detection does.
MODEL, THRESHOLD = "accurate", 0.15
ROTATIONS = (0, 90, 180, 270)


def hide(
    image: ImageLike,
    faces: Faces | ArrayLike | None = None,
    *,
    method: Method = "blur",
    shape: Shape = "ellipse",
    margin: float = MARGIN,
) -> NDArray[Any]:
    """A copy of the picture with faces blurred, pixelated or filled.

    The copy of an array has its type and shape. That of a file is grey or RGB in the file's depth.

    Args:
        faces: a result, or boxes. By default they are searched for with settings that favour
            recall, at all four rotations.
        margin: how far the hidden region reaches past a box, as a share of its longer side.
    """
    mask = Mask(method, shape, margin)
    if is_array(image):
        array = checked_array(image)
        page = Page(array if has_alpha(array) else colors_of(array))
    else:
        page = next(read_pages(image))
        page = Page(page.pixels()) if page.cmyk else page
    if faces is None:
        marks = find_marks(Detector(MODEL, threshold=THRESHOLD, rotations=ROTATIONS), page)
    elif isinstance(faces, Faces):
        marks = marks_of(faces)
    else:
        marks = [Mark(tuple(box)) for box in checked_boxes(faces).tolist()]
    check_marks(marks, *page.samples.shape[1::-1])
    if is_array(image) and not has_alpha(array):
        mask.apply(copy := array.copy(), marks, _grey(page))
        return copy
    copy = hidden(page, marks, mask).samples
    if is_array(image) or not page.mode.endswith("A"):
        return copy
    return flattened(colors_of(copy), copy[:, :, -1], np.iinfo(copy.dtype).max)


def check_marks(marks: Sequence[Mark], width: int, height: int) -> None:
    """Refuses boxes that would leave the faces open."""
    for left, top, right, bottom in (mark.box for mark in marks):
        box = f"the box {left:g}, {top:g}, {right:g}, {bottom:g}"
        if max(right, bottom) <= 1.5 < min(width, height) and min(left, top) > -0.5:
            raise ValueError(
                f"{box} is in shares of the picture: multiply it by the size in pixels"
            )
        if left >= width or top >= height or right <= 0 or bottom <= 0:
            raise ValueError(f"{box} lies outside the picture of {width} x {height}")


def hidden(page: Page, marks: Sequence[Mark], mask: Mask) -> Page:
    """A wiped copy with the masks on it."""
    copy = wiped(page)
    mask.apply(copy.samples, marks, _grey(page) if mask.method == "fill" else None)
    return copy


def wiped(page: Page) -> Page:
    """A copy with nothing left under its transparent parts."""
    samples = page.samples.copy()
    if page.mode.endswith("A"):
        samples[samples[:, :, -1] == 0, :-1] = _grey(page)[0]
    return replace(page, samples=samples)


def _grey(page: Page) -> list[float]:
    if page.cmyk:
        return [0, 0, 0, np.iinfo(page.samples.dtype).max / 2]
    grey = [white_of(colors_of(page.samples)) / 2]
    if page.mode.endswith("A"):
        return [*grey * (len(page.mode) - 1), white_of(page.samples[:, :, -1])]
    return grey
