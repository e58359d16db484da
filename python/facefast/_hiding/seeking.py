"""Searches a picture for every face that anyone could bring out of a copy."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facefast._geometry.boxes import iou, mirrored_boxes
from facefast._geometry.rotations import joined, search_turned
from facefast._hiding.marks import Mark, marks_of
from facefast._hiding.panorama import seam_faces
from facefast._hiding.weighing import (
    DISCOUNT,
    DOUBT,
    favored,
    most_favor,
    pooled,
    reconsidered,
    scaled,
)
from facefast._pictures.levels import flattened, to_bytes, white_of
from facefast._pictures.pages import Page
from facefast.detector import Detector
from facefast.faces import Faces
from facefast.image import Pixels, colors_of

# A face of this confidence shows that a picture may lie that way up.
_SURE = 0.6
# Once a face is sure, further rotations are first searched from this multiple of the smallest size.
_COARSE = 2
# The mirror image is searched from this multiple, so that its scales are new ones.
_MIRRORED = 1.4
# A box that weighs less than this gets no second opinion.
_HOPELESS = 0.08

# A picture is searched brightened too if nearly all of it is under this level.
_DARK = 64
# So many half-transparent pixels could draw a face.
_LEAST_DRAWING = 100
# A face is new under this overlap with the known ones.
_SAME_FACE = 0.3
# Two searches' boxes are one face if they share this much of each.
_SHARED = 0.4


class Search(NamedTuple):
    faces: Faces
    angle: int
    usual: bool
    """Whether the picture may lie that way up."""


def find_marks(detector: Detector, page: Page) -> list[Mark]:
    """The best first. Those under the detector's threshold are doubts, which are always sought,
    since they add to the weight of others."""
    threshold, detector = detector.threshold, copy.copy(detector)
    least = min(threshold, DOUBT)
    detector.threshold = least / most_favor()
    found = list[Faces]()
    for view in _views(page):
        found += map(_weighed, _searches(detector, view))
        found.append(favored(seam_faces(detector, view)))
    likely = [own[own.confidence >= least] for own in found]
    return marks_of(joined(likely, _SHARED, _SHARED), threshold)


def _searches(detector: Detector, pixels: Pixels) -> Iterator[Search]:
    sure, upright = np.zeros((0, 4), np.float32), copy.copy(detector)
    upright.rotations = (0,)
    for angle in detector.rotations:
        if angle != detector.rotations[0]:
            least = detector.min_size * (_COARSE if len(sure) else 1)
            faces = search_turned(pixels, (angle,), upright.within(least, math.inf).detect)
            if not _rivals(faces.xyxy[faces.confidence >= _SURE], sure):
                yield Search(faces, angle, usual=False)
                continue
        faces = search_turned(pixels, (angle,), partial(_searched_thrice, upright))
        yield Search(faces, angle, usual=True)
        sure = np.vstack([sure, faces.xyxy[faces.confidence >= _SURE]])


def _rivals(boxes: NDArray[np.float32], sure: NDArray[np.float32]) -> bool:
    """Whether a rotation's sure faces are half as many as those so far, and one of them is new."""
    return 2 * len(boxes) >= len(sure) and not (iou(boxes, sure) > _SAME_FACE).any(axis=1).all()


def _searched_thrice(detector: Detector, pixels: Pixels) -> Faces:
    """In the picture, in its mirror image, and at each box that may or may not be hidden."""
    faces = joined(pooled(detector.detect(pixels), _mirrored(detector, pixels)), _SHARED, _SHARED)
    if not detector.refines:
        return faces
    # The search gives a faint box only a glance, since it is far from what `detect` reports.
    unsure = (faces.confidence < _SURE) & (favored(faces).confidence >= _HOPELESS)
    second = faces.confidence.copy()
    second[unsure] = detector.refine(pixels, faces.xyxy[unsure]).confidence
    return reconsidered(faces, second)


def _mirrored(detector: Detector, pixels: Pixels) -> Faces:
    """Only the boxes and rolls are mirrored back."""
    faces = detector.within(_MIRRORED * detector.min_size, math.inf).detect(pixels[:, ::-1])
    return replace(faces, xyxy=mirrored_boxes(faces.xyxy, pixels.shape[1]), roll=-faces.roll)


def _weighed(search: Search) -> Faces:
    if search.usual:
        return favored(search.faces, sideways=search.angle % 180 > 0)
    return scaled(search.faces, DISCOUNT)


def _views(page: Page) -> Iterator[Pixels]:
    """What a viewer shows, and what other levels or another background would."""
    yield (pixels := page.pixels())
    step = max(1, min(pixels.shape[:2]) // 64)
    if 0 < (bright := float(np.percentile(pixels[::step, ::step], 98))) < _DARK:
        scale = 1 if page.cmyk else white_of(colors_of(page.samples)) / 255
        yield to_bytes(pixels if page.cmyk else colors_of(page.samples), bright * scale)
    if page.mode.endswith("A"):
        alpha = to_bytes(page.samples[:, :, -1])
        if np.count_nonzero((alpha > 0) & (alpha < 255)) >= _LEAST_DRAWING:
            yield flattened(to_bytes(colors_of(page.samples)), (alpha > 0) * np.uint8(255))
            yield from (alpha, ~alpha)
