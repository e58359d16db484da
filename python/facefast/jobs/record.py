"""The record of what `blur` hides: `detect`'s JSON Lines, with an action for each face.

An input's first line also has its `sha256` and the `mask`. An input that could not be read has one
line, with the cause under `failed`.
"""

from __future__ import annotations

import hashlib
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from facefast.checks import one_of
from facefast.jobs.sources import Source
from facefast.jobs.tables import Record
from facefast.marks import ACTIONS, Mark, Sheet
from facefast.masks import Mask

_SUFFIXES = (".jsonl", ".ndjson")


@dataclass
class Entry:
    """What a record says of one input."""

    file: str
    sheets: list[Sheet] = field(default_factory=list)
    """Where the record states no size, theirs is 0."""
    sha256: str | None = None
    mask: Mask | None = None
    failed: str | None = None


def check_name(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"{path}: a record is JSON Lines, so its name must end in .jsonl")


def sha256_of(source: Source) -> str | None:
    """None for a camera or a pipe, which can be read only once."""
    if source.camera is not None or not source.path.is_file():
        return None
    with source.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def lines_of(entry: Entry, sheets: Iterable[Sheet] | None = None) -> Iterator[Record]:
    """`sheets` stand for the entry's own, if they are still being made."""
    head = _stated(sha256=entry.sha256, mask=entry.mask and asdict(entry.mask))
    if entry.failed:
        yield {"file": entry.file, **head, "failed": entry.failed, "faces": []}
    for sheet in entry.sheets if sheets is None else sheets:
        size = _stated(width=sheet.width or None, height=sheet.height or None)
        when = _stated(frame=sheet.frame, time=sheet.time)
        yield {"file": entry.file, **head, **when, **size, "faces": list(map(face_of, sheet.marks))}
        head = {}


def face_of(mark: Mark) -> Record:
    own = {"box": list(mark.box), "confidence": mark.confidence, "roll": mark.roll}
    return {**_stated(track_id=mark.track_id), "action": mark.action, **own}


def mark_of(face: Record) -> Mark:
    left, top, right, bottom = box = tuple(map(float, face["box"]))
    roll, confidence = float(face.get("roll") or 0), float(face.get("confidence", 1))
    if not all(abs(own) < 1e9 for own in (*box, roll)) or left > right or top > bottom:
        raise ValueError(f"{list(box)} is no box of left, top, right, bottom")
    one_of("action", action := face.get("action", "hide"), ACTIONS)
    track = None if face.get("track_id") is None else int(face["track_id"])
    confidence = confidence if math.isfinite(confidence) else 1
    return Mark((left, top, right, bottom), action, roll, confidence, track)


def _stated(**values: Any) -> Record:
    return {key: value for key, value in values.items() if value is not None}


def read_record(path: Path, labels: Path | None = None) -> list[Entry]:
    """Or any file of detections. `labels` names the photos of COCO results, which have only ids."""
    entries = dict[str, Entry]()
    for place, line in _lines(path, labels):
        try:
            record = json.loads(line) if isinstance(line, str) else line
            entry = entries.setdefault(record["file"], Entry(str(record["file"])))
            _add(entry, record)
        except KeyError as error:
            raise ValueError(f"{place}: {error} is missing") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"{place}: not a record of faces: {error}") from None
    return list(entries.values())


def _lines(path: Path, labels: Path | None) -> Iterator[tuple[str, Any]]:
    from facefast.datasets.text import lines

    return lines(path)


def _add(entry: Entry, record: Record) -> None:
    entry.sha256 = entry.sha256 or record.get("sha256")
    entry.mask = entry.mask or (Mask(**record["mask"]) if "mask" in record else None)
    if record.get("failed"):
        entry.failed = str(record["failed"])
        return
    frame, time = record.get("frame"), record.get("time")
    if (frame or 0) != len(entry.sheets):
        raise ValueError(f"{entry.file} needs a line for each frame, in order and once")
    width, height = (int(record.get(key) or 0) for key in ("width", "height"))
    marks = list(map(mark_of, record["faces"]))
    entry.sheets.append(Sheet(width, height, marks, frame, None if time is None else float(time)))


def fitted(path: Path, sources: list[Source], labels: Path | None = None) -> dict[Source, Entry]:
    """Each source's entry: by its content if the record has that, and otherwise by its name."""
    entries, by_content = read_record(path, labels), defaultdict(list)
    for own in entries:
        by_content[own.sha256].append(own)
    named, found = _by_name(entries, sources, path), {}
    for source in sources:
        entry = named.get(source)
        if by_content.keys() - {None} and (content := sha256_of(source)):
            if (entry is None or entry.sha256 not in (None, content)) and content in by_content:
                entry = max(by_content[content], key=lambda own: _shared(own.file, source.path))
            if entry and entry.sha256 not in (None, content):
                raise ValueError(f"{path} does not fit {source.path}, which has changed since")
        if entry is None:
            raise ValueError(f"{path} does not fit {source.path}: it says nothing of that file")
        found[source] = entry
    return found


def _shared(name: str, path: Path) -> int:
    """How many of two paths' last parts are the same."""
    pairs = zip(Path(name).parts[::-1], path.absolute().parts[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _by_name(entries: list[Entry], sources: list[Source], path: Path) -> dict[Source, Entry]:
    names = {Path(entry.file).resolve(): entry for entry in entries}
    return {s: names[s.path.resolve()] for s in sources if s.path.resolve() in names}
