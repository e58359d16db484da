"""Anyone's detections, paired with labelled photos: exactly, or not at all."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets import DatasetError, Photo
from facefast.datasets.checks import check_units
from facefast.datasets.detections import Record, listed
from facefast.datasets.fddb import boxes_of
from facefast.datasets.matching import owners
from facefast.datasets.photo import Floats
from facefast.faces import Faces


@dataclass(frozen=True, eq=False)
class Found:
    """The detections in one picture, the best first."""

    boxes: Floats
    scores: NDArray[Any]
    ellipses: NDArray[Any] | None = None
    landmarks: Floats | None = None

    @classmethod
    def of(cls, faces: Faces) -> Found:
        return cls(faces.xyxy, faces.confidence, landmarks=faces.landmarks)


def read_detections(
    path: Path, photos: Sequence[Photo], classes: Collection[str] = ()
) -> list[Found]:
    """Each photo's, from any file that `listed` reads. Of a file with several pages, labels and
    detections are those of the first."""
    records = [record for record in listed(path) if not record.get("frame")]
    try:
        paired = _paired(records, photos)
        kinds = {face.get("class") for record in records for face in record["faces"]}
        wanted = _face_classes(kinds, photos[0].classes, classes)
        found = [_found(paired.get(i), photo, wanted) for i, photo in enumerate(photos)]
    except DatasetError as error:
        raise DatasetError(f"{path}: {error}") from None
    check_units(str(path), [own.boxes for own in found], [photo.size for photo in photos])
    if others := len(records) - len(paired):
        warnings.warn(f"{path}: {others} picture(s) have no labels, and are left out", stacklevel=2)
    return found


def _paired(records: Sequence[Record], photos: Sequence[Photo]) -> dict[int, Record]:
    """Some formats leave out a photo without detections. In a file that would have listed it, or
    that names other pictures instead, its absence is a fault."""
    paired, others = dict[int, Record](), []
    for record, photo in zip(records, owners(records, photos), strict=True):
        if photo is None:
            others.append(record["file"])
        elif paired.setdefault(photo, record) is not record:
            raise DatasetError(f"{record['file']} is listed twice")
    if not paired:
        example = f", such as {others[0]}" if others else ""
        raise DatasetError(f"has no detection in a labelled photo{example}")
    absent = [photo.name or photo.source for i, photo in enumerate(photos) if i not in paired]
    if absent and (others or any(not own["faces"] or "width" in own for own in records)):
        instead = f", and names {len(others)} other(s), such as {others[0]}" if others else ""
        raise DatasetError(f"lacks {len(absent)} labelled photo(s), such as {absent[0]}{instead}")
    return paired


def _face_classes(
    kinds: set[str | None], labelled: Mapping[str, bool], named: Collection[str]
) -> set[str | None]:
    """Of the classes of the detections, those that are faces in the labels or that the user has
    `named`. A single class that the labels do not know is the faces under another name."""
    if len(kinds) <= 1 and not (kinds & labelled.keys()):
        return kinds
    own = sorted(kind for kind in kinds if kind is not None)
    has = f"has the classes {', '.join(kind.lstrip('#') for kind in own)}"
    if "#0" in kinds and "#0" not in labelled and "#1" in labelled:
        raise DatasetError(f"{has}, but the labels count theirs from 1")
    faces: set[str | None] = {k for k in own if labelled.get(k, k.lstrip("#") in named)}
    if not faces:
        raise DatasetError(f"{has}, and none is a face in the labels: name those that are")
    if None in kinds:
        raise DatasetError(f"{has}, and also detections without a class")
    return faces


def _found(record: Record | None, photo: Photo, classes: set[str | None]) -> Found:
    record = record or {"faces": []}
    size = record.get("width"), record.get("height")
    if all(size) and photo.size and tuple(map(str, size)) != tuple(map(str, photo.size)):
        raise DatasetError(f"{record['file']} was searched at {size}, but its size is {photo.size}")
    faces = [f for f in record["faces"] if f.get("class") in classes and f.get("action") != "drop"]
    if not all("confidence" in face for face in faces):
        raise DatasetError(f"a detection in {record['file']} has no score or confidence")
    faces.sort(key=lambda face: -face["confidence"])
    scores = np.array([face["confidence"] for face in faces], np.float64)
    if faces and all("ellipse" in face for face in faces):
        ellipses = np.array([face["ellipse"] for face in faces])
        return Found(boxes_of(ellipses), scores, ellipses)
    boxes = np.array([face["box"] for face in faces], np.float32).reshape(-1, 4)
    points = [face.get("landmarks", []) for face in faces]
    if (count := max(map(len, points), default=0)) not in (5, 68):
        return Found(boxes, scores)
    given = [own if len(own) == count else np.full((count, 2), np.nan) for own in points]
    return Found(boxes, scores, landmarks=np.array(given, np.float32))


def fddb_text(photos: Sequence[Photo], found: Sequence[Found]) -> str:
    """Detections in the format that FDDB's and WIDER's tools read."""
    names, text = [photo.name or photo.source for photo in photos], []
    if len(set(names)) < len(names):
        names = [photo.path.absolute().as_posix() for photo in photos]
    for name, own in zip(names, found, strict=True):
        sized = np.hstack([own.boxes[:, :2], own.boxes[:, 2:] - own.boxes[:, :2]])
        rows = np.column_stack([sized if own.ellipses is None else own.ellipses, own.scores])
        text += [name, str(len(rows)), *(" ".join(f"{v:.9g}" for v in row) for row in rows)]
    return "\n".join(text) + "\n"
