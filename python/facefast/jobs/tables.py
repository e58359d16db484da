"""Writes results as JSON Lines, CSV or COCO JSON.

A record is `{"file", "width", "height", "faces"}`, with `"frame"` if the file has several, and
`"time"` for a video.
"""

from __future__ import annotations

import csv
import json
import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TextIO

Record = dict[str, Any]

# A model or a tracker may not give these.
_LATER = ["pitch", "occlusion", "predicted"]
_SPAN = ["first_time", "last_time", "frames_seen"]
# The five points, and the lines between them, counted from 1. Left and right are the person's.
_FIVE = {
    "keypoints": ["right_eye", "left_eye", "nose", "right_mouth_corner", "left_mouth_corner"],
    "skeleton": [[1, 3], [2, 3], [3, 4], [3, 5], [4, 5]],
}


class Layout(NamedTuple):
    points: int
    """On each face."""
    tracks: bool
    """Whether a video's records stand for whole tracks."""
    folder: Path
    """Where the file will lie."""


def identities(record: Record) -> set[object]:
    """What tells an input's faces apart. In a video, a track is one face in all its records. Of
    `blur`'s, only the hidden ones count."""
    return {
        face.get("track_id", (record.get("frame"), i))
        for i, face in enumerate(record["faces"])
        if face.get("action", "hide") == "hide"
    }


def write_lines(records: Iterable[Record], file: TextIO, *_: object) -> None:
    for record in records:
        print(json.dumps(record), file=file, flush=True)


def write_csv(records: Iterable[Record], file: TextIO, layout: Layout) -> None:
    """A row for each face, and an empty one for a picture without any."""
    own = ["left", "top", "right", "bottom", "confidence", "yaw", "roll"]
    own += [f"{axis}{i}" for i in range(layout.points) for axis in "xy"]
    own += (later := _LATER + _SPAN * layout.tracks)
    # Quotes keep a name in one cell also where a spreadsheet splits at semicolons.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["file", "frame", "time", "track_id", *own])
    for record in records:
        start = [_as_text(record["file"]), record.get("frame", ""), record.get("time", "")]
        for face in record["faces"]:
            values = [*face["box"], face["confidence"], face["yaw"], face["roll"]]
            values += [value for point in face["landmarks"] for value in point]
            values += [face.get(key) for key in later]
            cells = ["" if value is None else round(value, 4) for value in values]
            writer.writerow([*start, face.get("track_id", ""), *cells])
        if not record["faces"]:
            writer.writerow([*start, *[""] * (1 + len(own))])


def _as_text(name: str) -> str:
    """The same path, spelt so that a spreadsheet sees no formula, number or date."""
    path = Path(name)
    plain = name[0].isalnum() and path.suffix[1:2].isalpha()
    return name if plain or path.is_absolute() or name.startswith("..") else f"./{name}"


def write_coco(records: Iterable[Record], file: TextIO, layout: Layout) -> None:
    """File names count from the file's folder, so that the file can be trained on."""
    numbered = {"keypoints": [*map(str, range(layout.points))], "skeleton": []}
    named = _FIVE if layout.points == 5 else numbered
    head = {
        "info": {"description": "Faces, model-labelled by facefast"},
        "categories": [{"id": 1, "name": "face", "supercategory": "person", **named}],
    }
    file.write(json.dumps(head)[:-1] + ', "images": [')
    # The annotations wait in a file of their own, so that memory does not grow with the job.
    with tempfile.TemporaryFile("w+", encoding="ascii") as annotations:
        count = 0
        for number, record in enumerate(records, 1):
            image = {"id": number, "file_name": _relative(record["file"], layout.folder)}
            image |= {key: record[key] for key in record if key not in ("file", "faces")}
            file.write(",\n"[number == 1 :] + json.dumps(image))
            for face in record["faces"]:
                count += 1
                label = {"id": count, "image_id": number, **_annotation(face)}
                annotations.write(",\n"[count == 1 :] + json.dumps(label))
        file.write('\n], "annotations": [')
        annotations.seek(0)
        file.writelines(annotations)
    file.write("\n]}\n")


def _relative(name: str, folder: Path) -> str:
    path = Path(name).absolute()
    same_drive = path.anchor == folder.absolute().anchor
    return Path(os.path.relpath(path, folder.resolve()) if same_drive else path).as_posix()


def _annotation(face: Record) -> Record:
    left, top, right, bottom = face["box"]
    return {
        "category_id": 1,
        "bbox": [left, top, right - left, bottom - top],
        "area": (right - left) * (bottom - top),
        "iscrowd": 0,
        "score": face["confidence"],
        "keypoints": [value for point in face["landmarks"] for value in (*point, 2)],
        "num_keypoints": len(face["landmarks"]),
        **{
            key: face[key]
            for key in ("yaw", "roll", "track_id", *_LATER, *_SPAN)
            if face.get(key) is not None
        },
    }


WRITERS: dict[str, Callable[[Iterable[Record], TextIO, Layout], None]] = {
    "jsonl": write_lines,
    "csv": write_csv,
    "coco": write_coco,
}
BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco"}
