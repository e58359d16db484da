"""What the readers of all formats share: from labelled regions to a `Photo`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facefast.datasets.photo import DatasetError, Floats, Photo
from facefast.points import five


@dataclass(frozen=True)
class Label:
    box: Sequence[float]
    """Left, top, width and height."""
    ignored: bool = False
    points: Sequence[float] = ()
    """x, y and visibility of 5 or 68 points."""
    yaw: float | None = None
    attributes: dict[str, float] = field(default_factory=dict)


def check_box(box: Sequence[float], place: str) -> None:
    if not min(box[2:]) > 0:
        raise DatasetError(f"{place}: the box is empty")


def photo_of(
    path: Path,
    source: str,
    labels: list[Label],
    size: tuple[int, int] | None = None,
    id: str | None = None,
) -> Photo:
    faces = [label for label in labels if not label.ignored]
    points, unknown = [_points(face.points) for face in faces], np.full((68, 2), np.nan)
    shapes = [own if len(own) == 68 else unknown for own in points]
    names = {name for face in faces for name in face.attributes}
    return Photo(
        path,
        source,
        boxes=_corners(faces),
        points=np.array([five(own) for own in points], np.float32).reshape(-1, 5, 2),
        yaw=np.array([face.yaw for face in faces], np.float32),
        ignored=_corners([label for label in labels if label.ignored]),
        shapes=np.array(shapes, np.float32) if any(len(own) == 68 for own in points) else None,
        attributes={n: np.array([f.attributes.get(n) for f in faces], np.float32) for n in names},
        size=size,
        id=id,
    )


def _corners(labels: list[Label]) -> Floats:
    boxes = np.array([label.box for label in labels], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _points(values: Sequence[float]) -> Floats:
    points = np.array(values or [0] * 15, np.float32).reshape(-1, 3)
    points[points[:, 2] == 0] = np.nan
    return points[:, :2]


def face_classes(path: Path, used: Iterable[str], wanted: Collection[str]) -> set[str]:
    """Those that are `wanted`, or else the only one. Of several, any might be a kind of face."""
    names = set(used)
    listed = ", ".join(sorted(names))
    if wanted and not names.intersection(wanted):
        raise DatasetError(f"{path}: has no class {' or '.join(wanted)}, but {listed}")
    if not wanted and len(names) > 1:
        raise DatasetError(f"{path}: has the classes {listed}: name those that are faces")
    return names.intersection(wanted) if wanted else names
