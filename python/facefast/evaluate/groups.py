"""Parts a set's faces by yaw, occlusion or size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from facefast.datasets import Photo
from facefast.datasets.photo import Floats

Masks = list[NDArray[np.bool_]]


def _ranges(limits: Sequence[float], unit: str) -> dict[str, tuple[float, float]]:
    names = {f"{a:g} to {b:g} {unit}": (a, b) for a, b in pairwise(limits)}
    return names | {f"over {limits[-1]:g} {unit}": (limits[-1], np.inf)}


# For each grouping, a value for each face, and each group's range of it with its upper end.
GROUPINGS: dict[str, tuple[Callable[[Photo], Floats], dict[str, tuple[float, float]]]] = {
    "yaw": (lambda photo: np.abs(photo.known_yaw()), _ranges([0, 15, 30, 45, 60, 75], "degrees")),
    "occlusion": (
        lambda photo: photo.attribute("occlusion") + 1,
        {"none": (0, 1), "partial": (1, 2), "heavy": (2, np.inf)},
    ),
    "size": (
        lambda photo: photo.boxes[:, 3] - photo.boxes[:, 1],
        _ranges([0, 20, 40, 80, 160], "px"),
    ),
}


def groups(photos: Sequence[Photo], by: str) -> dict[str, Masks]:
    """For each group that has faces, which of each photo's they are."""
    value, ranges = GROUPINGS[by]
    values = [np.maximum(value(photo), 1e-6) for photo in photos]
    masks = {
        name: [(low < own) & (own <= high) for own in values]
        for name, (low, high) in ranges.items()
    }
    return {name: own for name, own in masks.items() if any(mask.any() for mask in own)}
