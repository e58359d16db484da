"""Anyone's detections, read from a file and paired with labelled photos."""

from __future__ import annotations

import csv
import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets import DatasetError, Photo
from facefast.datasets.fddb import boxes_of
from facefast.datasets.photo import Floats
from facefast.datasets.text import blocks, lines, read_text
from facefast.faces import Faces
from facefast.image import SUFFIXES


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


# A picture's name, or its id after "#"; a score; a box's corners or an ellipse; and any points.
_Row = tuple[str, float, Sequence[float], Sequence[float]]


def read_detections(path: Path, photos: Sequence[Photo]) -> list[Found]:
    """Each photo's, from FDDB's or WIDER's text files or a folder of them, from COCO's results, or
    from what `facefast detect` writes."""
    readers = {".json": _coco_rows, ".jsonl": _line_rows, ".csv": _csv_rows}
    files = sorted(path.rglob("[!.]*.txt")) if path.is_dir() else [path]
    index, own, strangers = _index(photos), defaultdict(list), []
    for file in files:
        try:
            rows = list(readers.get(file.suffix.lower(), _text_rows)(file))
        except DatasetError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DatasetError(f"{file}: not a list of detections: {error!r}") from None
        for row in rows:
            if not np.isfinite([row[1], *row[2]]).all():
                raise DatasetError(f"{file}: a detection in {row[0]} is not made of numbers")
            if (photo := _owner(row[0], index)) is None:
                strangers.append(row[0])
            else:
                own[photo].append(row)
    if not own:
        example = f", such as {strangers[0]}" if strangers else ""
        raise DatasetError(f"{path}: has no detection in a labelled photo{example}")
    return [_found(sorted(own[i], key=lambda row: -row[1])) for i in range(len(photos))]


def _keys(name: str) -> list[str]:
    """A name without its suffix, and each shorter ending of that path."""
    path = PurePosixPath(name.replace("\\", "/"))
    parts = (path.with_suffix("") if path.suffix.lower() in SUFFIXES else path).parts
    return ["/".join(parts[i:]) for i in range(len(parts))]


def _index(photos: Sequence[Photo]) -> tuple[dict[str, int], ...]:
    """Photos by any ending of their paths, and by their names in the set, where only one has it."""
    endings, names = defaultdict(set), defaultdict(set)
    for i, photo in enumerate(photos):
        for key in [*_keys(str(photo.path.resolve())), *_keys(str(photo.path)), f"#{photo.id}"]:
            endings[key].add(i)
        for key in _keys(photo.source)[:1]:
            names[key].add(i)
    return tuple(
        {k: own.pop() for k, own in by.items() if len(own) == 1} for by in (endings, names)
    )


def _owner(name: str, index: tuple[dict[str, int], ...]) -> int | None:
    """One name must end in the whole of the other: a file's bare name recurs in other folders."""
    (endings, names), keys = index, _keys(name) or [""]
    return endings.get(keys[0], next((names[key] for key in keys if key in names), None))


def _found(rows: list[_Row]) -> Found:
    scores = np.array([row[1] for row in rows], np.float64)
    if rows and all(len(row[2]) == 5 for row in rows):
        ellipses = np.array([row[2] for row in rows])
        return Found(boxes_of(ellipses), scores, ellipses)
    boxes = np.array([row[2] for row in rows], np.float32).reshape(-1, 4)
    if (length := max((len(row[3]) for row in rows), default=0)) not in (10, 136):
        return Found(boxes, scores)
    given = [row[3] if len(row[3]) == length else [np.nan] * length for row in rows]
    points = np.array(given, np.float32).reshape(len(rows), -1, 2)
    return Found(boxes, scores, landmarks=points)


def _corners(box: Sequence[Any]) -> list[float]:
    left, top, width, height = map(float, box)
    return [left, top, left + width, top + height]


def _text_rows(path: Path) -> Iterator[_Row]:
    for _, name, rows in blocks(path, [5, 6]):
        for *region, score in rows:
            yield name, score, _corners(region) if len(region) == 4 else region, ()


def _line_rows(path: Path) -> Iterator[_Row]:
    for place, line in lines(path):
        try:
            record = json.loads(line)
        except ValueError as error:
            raise DatasetError(f"{place}: not JSON: {error}") from None
        for face in record["faces"]:
            points = np.ravel(face.get("landmarks", [])).astype(float).tolist()
            left, top, right, bottom = map(float, face["box"])
            yield record["file"], float(face["confidence"]), [left, top, right, bottom], points


def _csv_rows(path: Path) -> Iterator[_Row]:
    for row in csv.DictReader(io.StringIO(read_text(path))):
        if row["confidence"]:
            box = [float(row[side]) for side in ("left", "top", "right", "bottom")]
            points = [
                float(row[f"{axis}{i}"]) for i in range(68) for axis in "xy" if f"x{i}" in row
            ]
            yield row["file"], float(row["confidence"]), box, points


def _coco_rows(path: Path) -> Iterator[_Row]:
    results, names = json.loads(path.read_bytes()), {}
    if isinstance(results, dict):
        names = {str(image["id"]): image["file_name"] for image in results["images"]}
        results = results["annotations"]
    for own in results:
        name = names.get(str(own["image_id"]), f"#{own['image_id']}")
        points = np.reshape(own.get("keypoints", []), (-1, 3))[:, :2].astype(float).ravel().tolist()
        yield name, float(own["score"]), _corners(own["bbox"]), points


def fddb_text(photos: Sequence[Photo], found: Sequence[Found]) -> str:
    """Detections in the format that FDDB's and WIDER's tools read."""
    text = []
    for photo, own in zip(photos, found, strict=True):
        sized = np.hstack([own.boxes[:, :2], own.boxes[:, 2:] - own.boxes[:, :2]])
        rows = np.column_stack([sized if own.ellipses is None else own.ellipses, own.scores])
        text += [photo.source, str(len(rows)), *(" ".join(f"{v:.9g}" for v in row) for row in rows)]
    return "\n".join(text) + "\n"
