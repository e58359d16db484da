"""Weighs a box's chance of being a face against what hiding it would spoil."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast.faces import Faces

Floats = NDArray[np.float32]

# Hiding a small box spoils little. Under the first size, its odds are multiplied by the inverse
# square of its longer side, up to the second number.
_LARGE, _SMALL_FAVOR = 90, 1.9
# People stand beside each other, so a box near faces of its size is likelier one too. Each adds
# this many times its odds, up to so many faces.
_NEIGHBOR_FAVOR, _MOST_NEIGHBORS = 0.8, 3
# How far a neighbour reaches: across and down in its own sizes, and in the logarithm of the size.
_BESIDE = (20, 2, 0.45)
# The same for two searches' boxes of one face.
_SAME = (0.3, 0.3, 0.35)
# The weight of a second opinion, and how near to 0 or 1 any opinion counts as being.
_SECOND_OPINION, _NEVER = 0.4, 1e-6
# Pairs of boxes are compared for so many at a time, which bounds the memory.
_BATCH = 256

# A box under the threshold is not hidden, but from this confidence on it is recorded for a person
# to look at.
DOUBT = 0.1
# A face that is turned against the rest of the picture is rare, and has this share of its odds.
DISCOUNT = 0.2


def most_favor(most: float = _SMALL_FAVOR) -> float:
    """`favored` multiplies no odds by more than this."""
    return most * (1 + _NEIGHBOR_FAVOR * _MOST_NEIGHBORS)


def favored(
    faces: Faces, sideways: bool = False, alone: float = 1, most: float = _SMALL_FAVOR
) -> Faces:
    """With the confidence raised for small boxes, and for those in a crowd.

    Args:
        sideways: whether the picture lies on its side.
        alone: the share of the factor for smallness that a box with no neighbours gets.
        most: the limit of that factor, if it is not a photo's.
    """
    boxes = faces.xyxy[:, [1, 0, 3, 2]] if sideways else faces.xyxy
    # Squared, so that many faint boxes do not add up to a face.
    neighbors = _near(boxes, boxes, faces.confidence**2, _BESIDE) - faces.confidence**2
    small = (_LARGE / (boxes[:, 2:] - boxes[:, :2]).max(axis=1)) ** 2
    crowd = alone + _NEIGHBOR_FAVOR * neighbors.clip(0, _MOST_NEIGHBORS)
    return scaled(faces, (small.clip(1, most) * crowd).clip(1))


def pooled(one: Faces, other: Faces) -> list[Faces]:
    """Two searches of one picture, each box with the mean of the confidences that they give it."""

    def mean(own: Faces, rest: Faces) -> Faces:
        second = _near(own.xyxy, rest.xyxy, rest.confidence, _SAME).clip(0, 1)
        return replace(own, confidence=(own.confidence + second) / 2)

    return [mean(one, other), mean(other, one)]


def reconsidered(faces: Faces, second: Floats) -> Faces:
    """With the logarithms of their odds moved toward those of a second opinion."""
    first, second = (own.clip(_NEVER, 1 - _NEVER) for own in (faces.confidence, second))
    return scaled(faces, (second / (1 - second) * (1 - first) / first) ** _SECOND_OPINION)


def scaled(faces: Faces, factor: ArrayLike) -> Faces:
    """With the odds multiplied."""
    raised = faces.confidence * np.asarray(factor, np.float32)
    return replace(faces, confidence=raised / (raised + (1 - faces.confidence)))


def _near(boxes: Floats, others: Floats, weights: Floats, reach: tuple[float, ...]) -> Floats:
    """For each box, the sum of the others' weights under a bell curve of their distance."""
    (x, y, size), (other_x, other_y, other_size) = _places(boxes), _places(others)
    sums = np.zeros(len(boxes), np.float32)
    for start in range(0, len(boxes), _BATCH):
        rows = slice(start, start + _BATCH)
        across, down = (
            (x[rows, None] - other_x) / other_size,
            (y[rows, None] - other_y) / other_size,
        )
        distances = across, down, np.log(size[rows, None] / other_size)
        squares = sum((own / most) ** 2 for own, most in zip(distances, reach, strict=True))
        sums[rows] = (np.exp(-np.minimum(squares, 40) / 2) * weights).sum(axis=1)
    return sums


def _places(boxes: Floats) -> tuple[Floats, Floats, Floats]:
    left, top, right, bottom = boxes.T
    return (left + right) / 2, (top + bottom) / 2, np.sqrt((right - left) * (bottom - top))
