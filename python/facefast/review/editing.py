"""The changes that a person makes to a record."""

from __future__ import annotations

import json
import threading
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facefast._hiding.marks import Mark
from facefast._support.files import replacing
from facefast.jobs.record import Entry, face_of, lines_of, mark_of
from facefast.jobs.sources import Source

# The new marks of some frames.
Change = dict[int, list[Mark]]
Row = dict[str, Any]


class Item:
    """One input. Its faces are indexed, so that a change in a long clip looks only at its own."""

    def __init__(self, source: Source, entry: Entry) -> None:
        self.source, self.entry = source, entry
        self._places = defaultdict[str, dict[int, list[int]]](dict)
        """For each face, the frames that have it and its places among their marks."""
        for frame in range(len(entry.sheets)):
            self._index(frame)
        self.rows = {key: self._row(key) for key in self._places}

    def _index(self, frame: int) -> None:
        for place, mark in enumerate(self.entry.sheets[frame].marks):
            self._places[_key(mark, frame, place)].setdefault(frame, []).append(place)

    def places(self, key: str) -> list[tuple[int, int]]:
        return sorted((frame, i) for frame, own in self._places[key].items() for i in own)

    def mark(self, frame: int, place: int) -> Mark:
        return self.entry.sheets[frame].marks[place]

    def _row(self, key: str) -> Row:
        """A face at its best frame."""
        places = self.places(key)
        best = max(places, key=lambda own: self.mark(*own).confidence)
        span = {"first": places[0][0], "last": places[-1][0], "frame": best[0]}
        return {"key": key, **face_of(self.mark(*best)), **span}

    def listing(self) -> list[Row]:
        """The likeliest doubts first, then the least likely others."""
        rows = list(self.rows.values())
        doubts = [row for row in rows if row["action"] == "doubt"]
        others = [row for row in rows if row["action"] != "doubt"]
        doubts.sort(key=lambda row: -row["confidence"])
        return doubts + sorted(others, key=lambda row: row["confidence"])

    def take(self, change: Change) -> dict[str, Row | None]:
        """Makes a change, and gives the rows that it touches. A face that is gone has None."""
        touched, sheets = set[str](), self.entry.sheets
        for frame, marks in change.items():
            old, new = (
                {(_key(mark, frame, i), mark) for i, mark in enumerate(own)}
                for own in (sheets[frame].marks, marks)
            )
            for key, _ in old:
                self._places[key].pop(frame, None)
            sheets[frame] = replace(sheets[frame], marks=marks)
            self._index(frame)
            touched |= {key for key, _ in old ^ new}
        rows = {key: self._row(key) if self._places[key] else None for key in sorted(touched)}
        self.rows = {key: row for key, row in (self.rows | rows).items() if row}
        return rows

    def sheet(self, frame: int) -> dict[str, Any]:
        sheet = self.entry.sheets[frame]
        marks = [{"key": _key(own, frame, i), **face_of(own)} for i, own in enumerate(sheet.marks)]
        return {"width": sheet.width, "height": sheet.height, "time": sheet.time, "marks": marks}

    def acted(self, key: str, action: str, frame: int | None) -> Change:
        """Gives a face an action: in one frame, or in all."""
        change = Change()
        for own, place in self.places(key):
            if frame in (None, own):
                marks = change.setdefault(own, list(self.entry.sheets[own].marks))
                marks[place] = mark_of({**face_of(marks[place]), "action": action})
        return change

    def placed(self, key: str | None, frame: int, box: list[float]) -> tuple[str, Change]:
        """Puts a new face in a frame, or a known one. That then moves evenly to this place from the
        nearest frame that has it."""
        sheets, drawn = self.entry.sheets, mark_of({"box": box})
        start, place, known = frame, len(sheets[frame].marks), drawn
        if key is not None:
            start, place = min(self.places(key), key=lambda own: abs(own[0] - frame))
            known = self.mark(start, place)
        if known.track_id is None and len(sheets) > 1:
            tracks = (mark.track_id or 0 for sheet in sheets for mark in sheet.marks)
            known = replace(known, track_id=max(tracks, default=0) + 1)
        change = {start: list(sheets[start].marks)}
        change[start][place : place + 1] = [
            replace(known, box=drawn.box) if start == frame else known
        ]
        steps = abs(frame - start)
        for step, corners in enumerate(
            np.linspace(known.box, drawn.box, steps + 1)[1:].tolist(), 1
        ):
            own = start + (step if frame > start else -step)
            change[own] = [*sheets[own].marks, replace(known, box=tuple(corners))]
        return _key(known, start, place), change


def _key(mark: Mark, frame: int, place: int) -> str:
    return f"{frame}.{place}" if mark.track_id is None else str(mark.track_id)


class Editor:
    """Holds the record's lines as text too, so that saving an hour of video takes a moment."""

    def __init__(self, path: Path, entries: list[Entry], given: dict[Source, Entry]) -> None:
        self.path, self.lock = path, threading.Lock()
        self.failed = [str(source.path) for source, entry in given.items() if entry.failed]
        # Copies of one file may share an entry, which is then shown once.
        once = {id(entry): (source, entry) for source, entry in given.items() if not entry.failed}
        items = (Item(*own) for own in once.values())
        self.items = sorted(items, key=_likeliest_doubt, reverse=True)
        self._lines = {own.file: [json.dumps(line) for line in lines_of(own)] for own in entries}
        self._earlier = list[tuple[int, str, Change]]()

    def change(self, item: int, key: str, change: Change) -> dict[str, Row | None]:
        """Gives the rows that it touches."""
        if not change:
            return {}
        before = {frame: self.items[item].entry.sheets[frame].marks for frame in change}
        rows = self._save(item, change)
        self._earlier.append((item, key, before))
        return rows

    def undo(self) -> tuple[int, int, str] | None:
        """The item, a frame and the face of the change that is taken back."""
        if not self._earlier:
            return None
        item, key, change = self._earlier[-1]
        self._save(item, change)
        self._earlier.pop()
        return item, min(change), key

    def _save(self, item: int, change: Change) -> dict[str, Row | None]:
        """If the file cannot be written, the marks stay as they were."""
        entry = self.items[item].entry
        lines = {**self._lines, entry.file: list(self._lines[entry.file])}
        for frame, marks in change.items():
            sheet = replace(entry.sheets[frame], marks=marks)
            (line,) = lines_of(Entry(entry.file) if frame else entry, [sheet])
            lines[entry.file][frame] = json.dumps(line)
        with replacing(self.path) as partial, partial.open("w", encoding="ascii") as file:
            file.writelines("\n".join(own) + "\n" for own in lines.values())
        self._lines = lines
        return self.items[item].take(change)


def _likeliest_doubt(item: Item) -> float:
    doubts = (row for row in item.rows.values() if row["action"] == "doubt")
    return max((row["confidence"] for row in doubts), default=-1.0)
