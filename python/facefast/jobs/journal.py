"""The finished part of a run, from which the same command resumes.

The file has a line of JSON for the settings, and then each input's records, followed by a line
that names it as done. Whatever follows the last such line is dropped.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from facefast.jobs.sources import Source
from facefast.jobs.tables import Record, identities


class Journal:
    def __init__(self, output: Path, settings: dict[str, Any], overwrite: bool) -> None:
        self.path = output.with_name(f"{output.name}.partial")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        head = json.dumps(settings).encode() + b"\n"
        self._done: dict[str, tuple[int, int, int]] = {}
        self._file = self.path.open("a+b")
        self._file.seek(0)
        first = self._file.readline()
        self.resumed = first == head
        if not self.resumed and not head.startswith(first) and not overwrite:
            self._file.close()
            raise ValueError(
                f"{self.path} is from a run with other settings: repeat those, or ask to overwrite"
            )
        self._file.truncate(self._read() if self.resumed else 0)
        if not self.resumed:
            self._file.write(head)
            self._file.flush()

    def _read(self) -> int:
        """Notes where each finished input's records lie, and returns where the last ends."""
        start = at = self._file.tell()
        for line in self._file:
            if line.startswith(b"[") and line.endswith(b"\n"):
                key, faces = json.loads(line)
                self._done[key], start = (start, at, faces), at + len(line)
            at += len(line)
        return start

    def faces(self, source: Source) -> int | None:
        """The number found in an input, if it is done and has not changed since."""
        return self._done.get(_key(source), (0, 0, None))[2]

    def add(self, source: Source, records: Iterable[Record]) -> None:
        """An input's records, all or none."""
        start, faces = self._file.seek(0, 2), set[int]()
        try:
            for record in records:
                self._file.write(json.dumps(record).encode() + b"\n")
                faces |= identities(record)
        except BaseException:
            self._file.truncate(start)
            raise
        self._done[key := _key(source)] = (start, self._file.tell(), len(faces))
        self._file.write(json.dumps([key, len(faces)]).encode() + b"\n")
        self._file.flush()

    def records(self, sources: Iterable[Source]) -> Iterator[Record]:
        for source in sources:
            start, end, _ = self._done.get(_key(source), (0, 0, 0))
            self._file.seek(start)
            while self._file.tell() < end:
                yield json.loads(self._file.readline())

    def close(self) -> None:
        self._file.close()


def _key(source: Source) -> str:
    return f"{source.path} {source.version}"
