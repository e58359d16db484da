"""FDDB's layout and its region lists (Jain and Learned-Miller, 2010)."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import DatasetError, Floats, Photo
from facefast.datasets.text import blocks

# An upright rectangle overlaps an ellipse best at this share of the ellipse's bounding box.
_BEST_BOX = 0.91

FOLDS = "FDDB-folds"


@dataclass(frozen=True, eq=False)
class FddbPhoto(Photo):
    ellipses: NDArray[np.float64] = field(kw_only=True)
    """(n, 5): both radii, the angle in radians, and the centre."""


def boxes_of(ellipses: NDArray[Any], share: float = _BEST_BOX) -> Floats:
    """A `share` of each one's bounding box."""
    major, minor, angle = ellipses[:, :3].T
    cos, sin = np.cos(angle), np.sin(angle)
    half = np.stack([np.hypot(major * cos, minor * sin), np.hypot(major * sin, minor * cos)])
    return np.asarray(np.tile(ellipses[:, 3:5], 2) + share * np.vstack([-half, half]).T, np.float32)


def ellipses_of(boxes: Floats) -> NDArray[np.float64]:
    """The upright ellipses that these boxes overlap best."""
    radii, centers = (
        (boxes[:, 2:] - boxes[:, :2]) / 2 / _BEST_BOX,
        (boxes[:, :2] + boxes[:, 2:]) / 2,
    )
    return np.column_stack([radii[:, ::-1], np.full(len(boxes), np.pi / 2), centers])


def read_fddb(
    folder: str | os.PathLike[str], folds: Iterable[int] | None = None, images: Path | None = None
) -> list[FddbPhoto]:
    """The photos of some folds, or of all there are, from a folder that holds `FDDB-folds` and
    `originalPics`."""
    folder = Path(folder)
    listings = [folder / FOLDS / f"FDDB-fold-{fold:02}-ellipseList.txt" for fold in folds or []]
    if not (listings := listings or sorted((folder / FOLDS).glob("FDDB-fold-*-ellipseList.txt"))):
        raise DatasetError(f"{folder / FOLDS}: holds no list of ellipses")
    return [
        photo
        for path in listings
        for photo in read_ellipses(path, images or folder / "originalPics")
    ]


def read_ellipses(path: Path, images: Path) -> list[FddbPhoto]:
    listed = ((name, np.reshape(rows, (-1, 6))) for _, name, rows in blocks(path, [6]))
    return [
        FddbPhoto(
            images / f"{name}.jpg",
            name,
            boxes_of(rows),
            points=np.full((len(rows), 5, 2), np.nan, np.float32),
            yaw=np.full(len(rows), np.nan, np.float32),
            ellipses=rows[:, :5],
        )
        for name, rows in listed
    ]
