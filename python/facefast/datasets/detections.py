"""Reads anyone's detections, as the records that `facefast detect` writes.

A record has `file` and `faces`, and `id`, `frame`, `time`, `width` and `height` where they are
stated. A face has `box`, and may have `confidence`, `landmarks`, `ellipse`, `class` and whatever
else `detect` writes. A class is a name, or a number after "#".
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from facefast.datasets.fddb import boxes_of
from facefast.datasets.photo import DatasetError
from facefast.datasets.pictures import under
from facefast.datasets.spreadsheet import read_table
from facefast.datasets.text import blocks, identifier, lines, read_json

Record = dict[str, Any]

_SIDES = ("left", "top", "right", "bottom")
_POINTS = [(f"x{i}", f"y{i}") for i in range(68)]
_OF_PICTURE = ("frame", "time", "width", "height")


def listed(path: Path) -> list[Record]:
    """A record for each picture or frame that is named, also for one without faces. `path` is a
    file, or a folder of FDDB's or WIDER's text files."""
    readers = {".json": _coco, ".jsonl": _lines, ".ndjson": _lines, ".csv": _csv, ".tsv": _csv}
    files = under(path, [".txt"]) if path.is_dir() else [path]
    return [own for file in files for own in readers.get(file.suffix.lower(), _text)(file)]


@contextmanager
def _reading(place: str) -> Iterator[None]:
    try:
        yield
    except DatasetError:
        raise
    except (json.JSONDecodeError, RecursionError) as error:
        raise DatasetError(f"{place}: not JSON: {error}") from None
    except KeyError as error:
        raise DatasetError(f"{place}: has no {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise DatasetError(f"{place}: {error}") from None


def _checked(face: Record) -> Record:
    """Numbers may have been written as text."""
    face = {key: value for key, value in face.items() if value is not None}
    box = np.array(face["box"], float)
    if box.shape != (4,) or not all(abs(own) < 1e9 for own in box.tolist()):
        raise ValueError(f"a box must be four numbers, not {face['box']}")
    left, top, right, bottom = face["box"] = box.tolist()
    if right < left or bottom < top:
        raise ValueError(f"the box {face['box']} ends before it starts")
    if "confidence" in face:
        face["confidence"] = float(face["confidence"])
        if not math.isfinite(face["confidence"]):
            raise ValueError(f"a confidence is {face['confidence']}")
    if "landmarks" in face:
        face["landmarks"] = np.array(face["landmarks"], float).reshape(-1, 2).tolist()
    return face


def _corners(box: Any) -> list[float]:
    left, top, width, height = map(float, box)
    return [left, top, left + width, top + height]


def _text(path: Path) -> Iterator[Record]:
    for place, name, rows in blocks(path, [5, 6]):
        faces = []
        for *region, score in rows:
            if len(region) == 4:
                faces.append({"box": _corners(region), "confidence": score})
            else:
                box = boxes_of(np.array([region]), 1)[0]
                faces.append({"box": box, "ellipse": region, "confidence": score})
        with _reading(place):
            record = {"file": name, "faces": [*map(_checked, faces)]}
        yield record


def _lines(path: Path) -> Iterator[Record]:
    for place, line in lines(path):
        with _reading(place):
            own = json.loads(line)
            record = own | {"file": str(own["file"]), "faces": [*map(_checked, own["faces"])]}
        yield record


def _csv(path: Path) -> Iterator[Record]:
    records: dict[tuple[str, float | None], Record] = {}
    numeric = {*_SIDES, "confidence", "frame", "time", "track_id", "yaw", "roll"}
    for place, row in read_table(path, ["file", *_SIDES], numeric.union(*_POINTS)):
        with _reading(place):
            row |= {key: int(row[key]) for key in ("frame", "track_id") if key in row}
            record = {"file": row.pop("file"), "faces": []}
            record |= {key: row.pop(key) for key in ("frame", "time") if key in row}
            record = records.setdefault((record["file"], record.get("frame")), record)
            if row.keys() & {*_SIDES, "confidence"}:
                box = [row.pop(side) for side in _SIDES]
                points = [(row.pop(x), row.pop(y)) for x, y in _POINTS if x in row]
                record["faces"].append(_checked(row | {"box": box, "landmarks": points or None}))
    return iter(records.values())


def _coco(path: Path) -> Iterator[Record]:
    """A list of results, whose pictures and classes are numbers; or a whole set that names them."""
    content, records, names = read_json(path), dict[str, Record](), {}
    if whole := isinstance(content, dict):
        with _reading(str(path)):
            for image in content["images"]:
                stated = {key: image[key] for key in _OF_PICTURE if image.get(key) is not None}
                record = {"file": str(image["file_name"]), "faces": [], **stated}
                if records.setdefault(identifier(image["id"]), record) is not record:
                    raise DatasetError(f"{path}: two images have the same id")
            names = {identifier(own["id"]): own["name"] for own in content.get("categories") or []}
            content = content["annotations"]
    if not isinstance(content, list):
        raise DatasetError(f"{path}: not a list of detections")
    for i, own in enumerate(content):
        with _reading(place := f"{path}: detection {i + 1}"):
            if (id := identifier(own["image_id"])) not in records and whole:
                raise DatasetError(f"{place}: no image has the id {id}")
            face = {key: own.get(key) for key in ("yaw", "roll", "track_id")}
            face |= {"box": _corners(own["bbox"]), "confidence": own.get("score")}
            if own.get("keypoints"):
                face["landmarks"] = np.reshape(own["keypoints"], (-1, 3))[:, :2]
            if own.get("category_id") is not None:
                face["class"] = names.get(kind := identifier(own["category_id"]), f"#{kind}")
            record = records.setdefault(id, {"file": f"#{id}", "id": id, "faces": []})
            record["faces"].append(_checked(face))
    return iter(records.values())
