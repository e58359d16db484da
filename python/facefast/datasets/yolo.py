"""YOLO's text files: for each picture, a row for each object, in shares of the picture's size.

After its class, a row has a box's centre and size, perhaps with points, or the corners of a
polygon. A picture without a file has no faces.
"""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets import yolo_layout
from facefast.datasets.labels import Label, check_box, face_classes, photo_of
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.text import lines, numbers
from facefast.image import upright_size

# A row's place in its file, and its numbers after the class.
_Row = tuple[str, NDArray[np.float64]]


def read_yolo(
    path: Path, classes: Collection[str] = (), images: Path | None = None, split: str = "val"
) -> list[Photo]:
    """The photos of a folder, or of one split of a `data.yaml`."""
    layout = (
        yolo_layout.of_folder(path, images) if path.is_dir() else yolo_layout.of_yaml(path, split)
    )
    read = {
        picture: [_row(*line) for line in lines(file)] if file else []
        for picture, file in layout.files.items()
    }
    kinds = (kind for own in read.values() for kind, _ in own)
    faces, photos = face_classes(path, kinds, classes, layout.names), []
    rows = {picture: [row for kind, row in own if faces[kind]] for picture, own in read.items()}
    polygons = not layout.has_points and _are_polygons([r for own in rows.values() for r in own])
    for picture, own in rows.items():
        size = upright_size(picture)
        labels = [_label(*row, size, polygons) for row in own]
        name = Path(os.path.relpath(picture, layout.root)).as_posix()
        photos.append(photo_of(picture, name, labels, classes=faces))
    return photos


def _row(place: str, line: str) -> tuple[str, _Row]:
    kind, *values = numbers(place, line, [max(5, len(line.split()))])
    if kind < 0 or not kind.is_integer():
        raise DatasetError(f"{place}: expected the number of a class first, not {kind:g}")
    return f"#{kind:.0f}", (place, np.array(values))


def _are_polygons(rows: list[_Row]) -> bool:
    """Seven corners are as many numbers as a box with five points, so the shapes must tell."""
    longer = [(place, row) for place, row in rows if len(row) > 4]
    if all(_has_visibility(row) for _, row in longer):
        return False
    if np.mean([_is_face(row) for _, row in longer]) > 0.5:
        return False
    if np.mean([_is_outline(row) for _, row in longer]) > 0.5:
        return True
    place, row = longer[0]
    raise DatasetError(
        f"{place}: {len(row) + 1} numbers are no box, and no polygon; if they are a box with "
        "points, state `kpt_shape` in a data.yaml"
    )


def _has_visibility(row: NDArray[Any]) -> bool:
    return len(row) % 3 == 1 and len(row) > 10 and bool(np.isin(row[6::3], (0, 1, 2)).all())


def _is_face(row: NDArray[Any]) -> bool:
    """Whether five points near a box run the same way between the eyes as along the mouth, or are
    marked as missing. A polygon's corners would have turned around by then."""
    if len(row) != 14:
        return False
    points = row[4:].reshape(5, 2)
    near = (np.abs(points - row[:2]) <= row[2:4]).all()
    parallel = (points[1] - points[0]) @ (points[4] - points[3]) >= 0
    return bool((points <= 0).all(axis=1).any() or (near and parallel))


def _is_outline(row: NDArray[Any]) -> bool:
    """Whether corners go once around their middle, with little turning back."""
    if len(row) % 2:
        return False
    corners = row.reshape(-1, 2) @ np.array([1, 1j])
    spokes = corners - corners.mean()
    turns = np.angle(np.roll(spokes, -1) * spokes.conj())
    return bool(abs(turns.sum()) > 0.8 * np.abs(turns).sum())


def _label(place: str, row: NDArray[Any], size: tuple[int, int], polygons: bool) -> Label:
    if row[:4].max() > 1.5:
        raise DatasetError(f"{place}: the box must be in shares of the picture, from 0 to 1")
    if polygons and len(row) > 4:
        if len(row) % 2:
            raise DatasetError(f"{place}: expected an x and a y for each corner of a polygon")
        corners = row.reshape(-1, 2) * size
        check_box(box := [*corners.min(axis=0), *np.ptp(corners, axis=0)], place)
        return Label(box)
    center, sides = row[:4].reshape(2, 2) * size
    check_box(box := [*(center - sides / 2), *sides], place)
    if len(row) == 4:
        return Label(box)
    if (count := {10: 5, 15: 5, 136: 68, 204: 68}.get(len(row) - 4)) is None:
        raise DatasetError(f"{place}: expected 5 or 68 points after the box")
    points = row[4:].reshape(count, -1)
    seen = points[:, 2] > 0 if points.shape[1] == 3 else (points > 0).any(axis=1)
    return Label(box, points=np.column_stack([points[:, :2] * size, seen]).ravel().tolist())
