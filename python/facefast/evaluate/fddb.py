"""FDDB's discrete and continuous ROC curves, as the official evaluator computes them.

Regions are sets of whole pixels inside the picture. At each threshold, detections and faces are
paired for the largest total overlap. A pair above 0.5 is a true positive, and the continuous score
adds up the overlaps of all pairs.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from facefast.datasets.fddb import FddbPhoto
from facefast.detector import Detector
from facefast.image import load

# How far, in pixels, the outline of a drawn ellipse reaches past its radii.
_OUTLINE = 0.4


class Judged(NamedTuple):
    """One picture: its faces, a detector's boxes and their scores, and its width and height."""

    ellipses: NDArray[np.floating[Any]]
    boxes: NDArray[np.floating[Any]]
    scores: NDArray[np.floating[Any]]
    size: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Roc:
    """One point for each threshold, from the highest down."""

    thresholds: NDArray[np.float64]
    false_positives: NDArray[np.float64]
    discrete: NDArray[np.float64]
    continuous: NDArray[np.float64]
    images: int

    def at(self, false_positives: float) -> tuple[float, float]:
        """The best discrete and continuous rates with at most this many false positives."""
        within = self.false_positives <= false_positives
        return float(self.discrete[within].max()), float(self.continuous[within].max())

    def at_rate(self, per_image: float = 0.1) -> tuple[float, float]:
        """The same for a number of false positives an image."""
        return self.at(per_image * self.images)


def score_fddb(detector: Detector, photos: Iterable[FddbPhoto]) -> Roc:
    """Runs a detector, which should have a low threshold and the style "fddb", and scores it."""

    def judge(photo: FddbPhoto) -> Judged:
        pixels = load(photo.path)
        faces = detector.detect(pixels)
        return Judged(photo.ellipses, faces.xyxy, faces.confidence, pixels.shape[1::-1])

    return fddb_roc(map(judge, photos))


def fddb_roc(pictures: Iterable[Judged]) -> Roc:
    """Scores any detector's boxes."""
    steps = [(np.inf, 0.0, 0.0, 0.0)]
    faces = images = 0
    for picture in pictures:
        faces, images = faces + len(picture.ellipses), images + 1
        overlaps = _overlaps(picture)
        before = np.zeros(3)
        for threshold in np.unique(picture.scores)[::-1]:
            kept = overlaps[picture.scores >= threshold]
            paired = kept[linear_sum_assignment(kept, maximize=True)]
            found = np.count_nonzero(paired > 0.5)
            now = np.array([len(kept) - found, found, paired.sum()])
            steps.append((threshold, *(now - before)))
            before = now
    table = np.array(sorted(steps, reverse=True))
    last_of_threshold = np.append(table[1:, 0] != table[:-1, 0], True)
    wrong, found, overlap = table[:, 1:].cumsum(axis=0)[last_of_threshold].T
    faces = max(faces, 1)
    return Roc(table[last_of_threshold, 0], wrong, found / faces, overlap / faces, images)


def _overlaps(picture: Judged) -> NDArray[np.float64]:
    """Intersection over union of each box (a row) with each ellipse, by rows of pixels."""
    width, height = picture.size
    ys = np.arange(height)
    left, top, right, bottom = np.trunc(picture.boxes).T[:, :, None]
    left, right = left.clip(0, width), (right + 1).clip(0, width)
    covered = (top <= ys) & (ys <= bottom)
    areas = ((right - left) * covered).sum(axis=1)
    overlaps = np.zeros((len(picture.boxes), len(picture.ellipses)))
    for i, ellipse in enumerate(picture.ellipses):
        start, end = (edge.clip(0, width) for edge in _spans(ellipse, ys))
        shared = ((np.minimum(right, end) - np.maximum(left, start)).clip(0) * covered).sum(axis=1)
        overlaps[:, i] = shared / np.maximum(areas + (end - start).sum() - shared, 1)
    return overlaps


def _spans(ellipse: NDArray[Any], ys: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where an ellipse starts and ends in each row, drawn with its outline at whole pixels."""
    major, minor = np.trunc(ellipse[:2]) + _OUTLINE
    x, y = np.trunc(ellipse[3:5])
    cos, sin = np.cos(ellipse[2]), -np.sin(ellipse[2])
    reach_squared = (major * sin) ** 2 + (minor * cos) ** 2
    middle = x + (ys - y) * cos * sin * (major**2 - minor**2) / reach_squared
    half = major * minor * np.sqrt((reach_squared - (ys - y) ** 2).clip(0)) / reach_squared
    return np.ceil(middle - half), np.ceil(middle + half)
