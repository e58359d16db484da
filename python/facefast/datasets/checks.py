"""What labels must meet before anything is trained or scored on them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from facefast.datasets.photo import DatasetError, Floats, Photo
from facefast.image import upright_size

Size = tuple[int, int]


def checked(
    sets: Mapping[str, Sequence[Photo]], classes: Collection[str]
) -> dict[str, list[Photo]]:
    """The same sets of labels, by their names, with the size of each picture that is at hand."""
    if not any(len(photo.boxes) for photos in sets.values() for photo in photos):
        raise DatasetError(f"{', '.join(sets)}: no face is labelled")
    known = {own.lstrip("#") for photos in sets.values() for p in photos[:1] for own in p.classes}
    for name in (own for own in classes if known and own not in known):
        raise DatasetError(f"{', '.join(sets)}: has no class {name}")
    measured = {name: [*map(sized, photos)] for name, photos in sets.items()}
    for name, photos in measured.items():
        seen = set()
        for photo in photos:
            if photo.path in seen:
                raise DatasetError(f"{name}: {photo.path} is labelled twice")
            seen.add(photo.path)
        check_units(name, [photo.boxes for photo in photos], [photo.size for photo in photos])
    return measured


def sized(photo: Photo) -> Photo:
    """The photo with the size of its picture, which its labels must fit."""
    if (size := upright_size(photo.path) if photo.path.is_file() else photo.size) is None:
        return photo
    if photo.size not in (None, size):
        turned = ", once its EXIF orientation is applied" if photo.size == size[::-1] else ""
        raise DatasetError(
            f"{photo.path}: the labels are for {photo.size}, but its size is {size}{turned}"
        )
    # The ground truth of WIDER's tool has a few empty boxes.
    boxes = photo.boxes[(photo.boxes[:, 2:] > photo.boxes[:, :2]).all(axis=1)]
    inside = ((boxes[:, :2] < size) & (boxes[:, 2:] > 0)).all(axis=1)
    for box in boxes[~inside].tolist():
        raise DatasetError(f"{photo.path}: the box {box} lies outside the picture")
    return replace(photo, size=size)


def check_units(name: str, boxes: Sequence[Floats], sizes: Sequence[Size | None]) -> None:
    """Refuses boxes in shares of the picture, and corners that were read as a width and height.
    There are boxes and a size, if it is known, for each picture."""
    every = np.concatenate([np.zeros((0, 4)), *boxes])
    if len(every) and np.abs(every).max() <= 2:
        raise DatasetError(f"{name}: the boxes must be in pixels, not in shares of the picture")
    limits = np.repeat([size or (np.inf,) * 2 for size in sizes], [*map(len, boxes)], axis=0)
    start, sides = every[:, :2], every[:, 2:] - every[:, :2]
    could_be_corners = ((start >= 0) & (start < sides) & (sides <= limits + 1)).all()
    overshoots = (every[:, 2:] - limits > 0.1 * sides).any(axis=1)
    if could_be_corners and overshoots.sum() >= max(2, len(every) / 4):
        raise DatasetError(
            f"{name}: many boxes leave their picture: they seem to be left, top, right, bottom, "
            "and must be left, top, width, height"
        )
