"""YOLO's text files: for each picture, rows of class, centre and size as shares of the picture,
and perhaps five points. A picture without a file has no faces."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import numpy as np

from facefast.datasets.labels import Label, check_box, face_classes, photo_of
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.pictures import under
from facefast.datasets.text import lines, numbers
from facefast.image import upright
from facefast.parallel import ordered_map


def read_yolo(folder: Path, classes: Collection[str] = ()) -> list[Photo]:
    """Labels lie beside their pictures, or in `labels` where those lie in `images`. `classes` are
    numbers."""
    files = {path: _label_file(path) for path in under(folder)}
    strays = {*folder.rglob("labels/**/[!.]*.txt")} - {*files.values()}
    for stray in sorted(path for path in strays if path.name != "classes.txt"):
        raise DatasetError(f"{stray}: its picture is missing")
    rows = {
        path: [(place, numbers(place, line, [5, 15, 20])) for place, line in lines(file)]
        if file
        else []
        for path, file in files.items()
    }
    faces = face_classes(
        folder, (f"{row[0]:g}" for own in rows.values() for _, row in own), classes
    )
    photos = []
    for path, size in zip(rows, ordered_map(lambda path: upright(path).size, rows), strict=True):
        labels = [_label(*row, size) for row in rows[path] if f"{row[1][0]:g}" in faces]
        photos.append(photo_of(path, path.relative_to(folder).as_posix(), labels))
    return photos


def _label_file(picture: Path) -> Path | None:
    beside = picture.with_suffix(".txt")
    parts = beside.parts
    twins = [
        Path(*parts[:i], "labels", *parts[i + 1 :])
        for i, own in enumerate(parts)
        if own == "images"
    ]
    return next((path for path in [*twins[::-1], beside] if path.is_file()), None)


def _label(place: str, row: list[float], size: tuple[int, int]) -> Label:
    if max(row[1:5]) > 1.5:
        raise DatasetError(f"{place}: the box must be in shares of the picture, from 0 to 1")
    center, sides = np.reshape(row[1:5], (2, 2)) * size
    check_box(box := [*(center - sides / 2), *sides], place)
    if len(row) == 5:
        return Label(box)
    points = np.reshape(row[5:], (5, -1))
    seen = points[:, 2] > 0 if len(row) == 20 else (points > 0).any(axis=1)
    return Label(box, points=np.column_stack([points[:, :2] * size, seen]).ravel().tolist())
