"""FDDB's layout and its region lists (Jain and Learned-Miller, 2010)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import DatasetError, Photo

# An upright rectangle overlaps an ellipse best at this share of the ellipse's bounding box.
_BEST_BOX = 0.91


@dataclass(frozen=True, eq=False)
class FddbPhoto(Photo):
    ellipses: NDArray[np.float64] = field(kw_only=True)
    """(n, 5): both radii, the angle in radians, and the centre."""


def read_regions(path: Path, columns: int) -> dict[str, NDArray[np.float64]]:
    """A file of blocks: a picture's name, a count, and that many rows of `columns` numbers."""
    text = path.read_text("utf-8-sig")
    lines = ((n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip())
    regions = {}
    for number, name in lines:
        try:
            rows = [next(lines)[1].split() for _ in range(int(next(lines)[1]))]
            regions[name] = np.array(rows, np.float64).reshape(len(rows), columns)
        except (StopIteration, ValueError):
            raise DatasetError(
                f"{path}: line {number}: expected a name, a count and rows of {columns} numbers"
            ) from None
    return regions


def read_fddb(folder: Path, folds: Iterable[int]) -> list[FddbPhoto]:
    """The photos of some folds, from a folder that holds `FDDB-folds` and `originalPics`."""
    photos = []
    for fold in folds:
        listing = folder / "FDDB-folds" / f"FDDB-fold-{fold:02}-ellipseList.txt"
        for name, rows in read_regions(listing, 6).items():
            major, minor, angle = rows[:, :3].T
            cos, sin = np.cos(angle), np.sin(angle)
            half = np.stack(
                [np.hypot(major * cos, minor * sin), np.hypot(major * sin, minor * cos)]
            )
            boxes = np.tile(rows[:, 3:5], 2) + _BEST_BOX * np.vstack([-half, half]).T
            photos.append(
                FddbPhoto(
                    folder / "originalPics" / f"{name}.jpg",
                    name,
                    boxes.astype(np.float32),
                    points=np.full((len(rows), 5, 2), np.nan, np.float32),
                    yaw=np.full(len(rows), np.nan, np.float32),
                    ellipses=rows[:, :5],
                )
            )
    return photos
