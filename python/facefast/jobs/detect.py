"""`facefast detect`."""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from facefast import models
from facefast.checks import check_count, check_optional_count, one_of
from facefast.detector import Detector, Options
from facefast.drawing import draw as drawn
from facefast.faces import Faces
from facefast.files import replacing
from facefast.image import Pixels, load
from facefast.jobs.detect_clip import detect_clip
from facefast.jobs.encoding import encode
from facefast.jobs.footage import video_suffix
from facefast.jobs.journal import Journal
from facefast.jobs.sources import Guard, Inputs, Source, find, targets
from facefast.jobs.summary import FILE_ERRORS, Summary, attempt
from facefast.jobs.tables import BY_SUFFIX, WRITERS, Record, identities
from facefast.parallel import for_batch, ordered_map
from facefast.progress import shown


def detect_files(
    inputs: Inputs,
    output: str | os.PathLike[str] | None = None,
    *,
    model: str | os.PathLike[str] = "default",
    format: str | None = None,
    draw: str | os.PathLike[str] | None = None,
    every: int = 12,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Summary:
    """Lists the faces in photos, videos and folders of them. A bad file is reported and skipped.

    Args:
        output: the file to write; by default, standard output. Until the run ends, its results are
            kept in `<output>.partial`, from which the same call resumes.
        format: "jsonl", "csv" or "coco"; by default as the output's suffix says.
        draw: a folder for copies with the faces marked.
        every: as for `Tracker`.
        workers, scheduler: as for `detect_many`. The other options are `Detector`'s.
    """
    path, folder = (None if own is None else Path(own) for own in (output, draw))
    format = format or BY_SUFFIX.get(path.suffix.lower() if path else "", "jsonl")
    one_of("format", format, list(WRITERS))
    check_optional_count("workers", workers)
    check_count("every", every)
    sources = find(inputs, folder)
    places = targets(sources, folder, _drawing_suffix) if folder else []
    drawings, guard = dict(zip(sources, places, strict=False)), Guard(sources, overwrite)
    job = _Job(model, options, every, drawings, guard, progress, workers, scheduler)
    detector = Detector(model, **options)
    points = detector.detect(np.zeros((1, 1), np.uint8)).landmarks.shape[1]
    if path is None:
        WRITERS[format](job.streamed(sources), sys.stdout, points, Path())
        return job.summary

    guard.check(path)
    settings = {name: own for name, own in options.items() if name != "threads"}
    fingerprint = [zlib.crc32(models.load(model).data), repr(sorted(settings.items())), every]
    with closing(Journal(path, {"facefast": fingerprint, "draw": str(draw)}, overwrite)) as journal:
        job.journaled(sources, journal)
        # Excel reads a CSV file as UTF-8 only after a byte order mark.
        marked = format == "csv" and not all(str(source.path).isascii() for source in sources)
        encoding = "utf-8-sig" if marked else "utf-8"
        with (
            replacing(path) as whole,
            whole.open("w", -1, encoding, "backslashreplace", "") as file,
        ):
            WRITERS[format](journal.records(sources), file, points, path.parent)
    journal.path.unlink()
    return job.summary


def _drawing_suffix(source: Source) -> str:
    return ".faces" + (video_suffix(source) if source.is_video else ".jpg")


@dataclass
class _Job:
    model: str | os.PathLike[str]
    options: Options
    every: int
    drawings: dict[Source, Path]
    guard: Guard
    progress: bool
    workers: int | None
    scheduler: str | None
    summary: Summary = field(default_factory=Summary)

    def streamed(self, sources: list[Source]) -> Iterator[Record]:
        for source, records in self._results(sources, resumed=False):
            try:
                faces = set[int]()
                for record in records:
                    faces |= identities(record)
                    yield record
                self.summary.add(len(faces))
            except FILE_ERRORS as error:
                self.summary.fail(source.origin, error)

    def journaled(self, sources: list[Source], journal: Journal) -> None:
        left = [source for source in sources if journal.faces(source) is None]
        for source, records in self._results(left, journal.resumed):
            try:
                journal.add(source, records)
            except FILE_ERRORS as error:
                self.summary.fail(source.origin, error)
        for faces in map(journal.faces, sources):
            if faces is not None:
                self.summary.add(faces)

    def _results(
        self, sources: list[Source], resumed: bool
    ) -> Iterator[tuple[Source, Iterable[Record]]]:
        """Each source with its records, which raise its error when they are read."""
        photos = [
            s.path.absolute() if self.scheduler else s.path for s in sources if not s.is_video
        ]
        detector = Detector(self.model, **for_batch(self.options, len(photos)))
        work = partial(attempt, partial(_detect, detector, bool(self.drawings)))
        with closing(ordered_map(work, photos, self.workers, self.scheduler)) as results:
            for source in shown(sources, len(sources), "file", self.progress):
                if source.is_video:
                    yield source, self._track(source)
                else:
                    yield source, self._finish(source, next(results), resumed)

    def _finish(
        self, source: Source, result: tuple[Record, bytes] | BaseException, resumed: bool
    ) -> Iterator[Record]:
        if isinstance(result, BaseException):
            raise result
        (record, drawing), path = result, self.drawings.get(source)
        # An interruption may have come between a drawing and its record.
        if path and not (resumed and path.is_file() and path.read_bytes() == drawing):
            self.guard.write(path, drawing)
        yield {"file": str(source.path), **record}

    def _track(self, source: Source) -> Iterator[Record]:
        if path := self.drawings.get(source):
            self.guard.check(path)
        yield from detect_clip(source, path, self.model, self.options, self.every, self.progress)


def _record(pixels: Pixels, faces: Faces) -> Record:
    return {"width": pixels.shape[1], "height": pixels.shape[0], "faces": faces.to_dicts()}


def _detect(detector: Detector, draw: bool, path: Path) -> tuple[Record, bytes]:
    faces = detector.detect(pixels := load(path))
    return _record(pixels, faces), encode(np.asarray(drawn(pixels, faces)), ".jpg") if draw else b""
