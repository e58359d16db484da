"""`facefast blur`."""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from facefast import hiding
from facefast._hiding.marks import Sheet
from facefast._hiding.masks import Mask, Method, Shape
from facefast._hiding.seeking import find_marks
from facefast._pictures.pages import fitting_suffix
from facefast._support.checks import check_optional_count
from facefast._support.encoders import QUALITY, Codec, Encoding
from facefast._support.files import replacing
from facefast._support.parallel import for_batch, ordered_map
from facefast._support.progress import shown
from facefast.detector import Detector, Options
from facefast.jobs import record as records
from facefast.jobs.blur_clip import blur_clip
from facefast.jobs.blur_photo import blur_photo
from facefast.jobs.encoding import WRITTEN
from facefast.jobs.footage import video_suffix
from facefast.jobs.journal import Journal, journal_of
from facefast.jobs.outputs import Outputs, fingerprint
from facefast.jobs.record import Entry, lines_of, sha256_of
from facefast.jobs.sources import VIDEO_SUFFIXES, Inputs, Source, find
from facefast.jobs.summary import FILE_ERRORS, Summary, attempt, describe
from facefast.jobs.tables import identities, write_lines

Place = str | os.PathLike[str]


def blur_files(
    inputs: Inputs,
    output: Place | None,
    *,
    model: Place = hiding.MODEL,
    method: Method | None = None,
    shape: Shape | None = None,
    margin: float | None = None,
    record: Place | None = None,
    apply: Place | None = None,
    labels: Place | None = None,
    keep_metadata: bool = False,
    codec: Codec | None = None,
    quality: float = QUALITY,
    mute: bool = False,
    overwrite: bool = False,
    skip_existing: bool = False,
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Summary:
    """Writes copies of photos and videos with their faces hidden and their metadata gone. A file
    that cannot be processed is reported, and gets no copy.

    Args:
        output: a folder; or, for one input, a file with a picture's or a video's suffix. With None,
            only the record is written.
        method, shape, margin: as for `hide`, or as the applied record says.
        record: a .jsonl file to write, which says what was hidden and what was doubtful.
        apply: a record or a file of detections, to hide in place of a search.
        labels: the labels that name the photos of `apply`, if that has only their ids.
        keep_metadata: keeps captions, credits, dates and panorama tags.
        codec, quality: of a video's copy. The quality is from 1 to 100.
        mute: leaves the sound out of a video's copy.
        skip_existing: passes over an input whose copy this same call has made, which resumes a run.
        options: `Detector`'s. The threshold is 0.15, and all rotations are searched.
    """
    style: dict[str, Any] = {"method": method, "shape": shape, "margin": margin}
    style = {name: own for name, own in style.items() if own is not None}
    mask, encoding = Mask(**style), Encoding(codec, quality, keep_metadata, mute)
    check_optional_count("workers", workers)
    if output is None and record is None:
        raise ValueError("name an output for the copies, or a record")
    if record is not None:
        records.check_name(Path(record))
    if apply is not None and options.keys() - {"threads"}:
        raise ValueError(f"{', '.join(options)}: nothing is searched for when a record is applied")
    sources = find(inputs, summary := Summary(), None if output is None else Path(output))
    given = {}
    if apply is not None:
        given = records.fitted(Path(apply), records.read_record(Path(apply), labels), sources)
    options = {"threshold": hiding.THRESHOLD, **options}
    making = fingerprint(model, options, "blur", style, encoding)
    with Outputs(sources, making, overwrite, skip_existing) as outputs, ExitStack() as stack:
        paths = {} if output is None else _places(outputs, Path(output))
        journal = None if record is None else stack.enter_context(journal_of(Path(record), outputs))
        jobs = []
        for source in sources:
            entry = given.get(source)
            own = replace(entry.mask, **style) if entry and entry.mask else mask
            job = _Job(source, paths.get(source), own, entry)
            if _is_done(job, outputs, journal):
                summary.pass_over(source.path, "done already")
            else:
                jobs.append(job)
        _Run(model, options, encoding, outputs, journal, summary, progress).do(jobs, workers)
        if journal and record is not None:
            with replacing(Path(record)) as whole, whole.open("w", encoding="ascii") as file:
                write_lines(journal.records(sources), file)
    return summary


@dataclass(frozen=True)
class _Job:
    source: Source
    path: Path | None
    mask: Mask
    given: Entry | None

    @property
    def sheets(self) -> list[Sheet] | None:
        if self.given and self.given.failed:
            raise ValueError(f"it could not be searched for the record ({self.given.failed})")
        return self.given.sheets if self.given else None


def _is_done(job: _Job, outputs: Outputs, journal: Journal | None) -> bool:
    if journal and journal.faces(job.source, job.given) is None:
        return False
    return job.path is None or outputs.done(job.source, job.path, job.given) is not None


@dataclass(frozen=True)
class _Run:
    model: Place
    options: Options
    encoding: Encoding
    outputs: Outputs
    journal: Journal | None
    summary: Summary
    progress: bool

    def do(self, jobs: list[_Job], workers: int | None) -> None:
        photos = [job for job in jobs if not job.source.is_video]
        options: Options = {"rotations": hiding.ROTATIONS, **for_batch(self.options, len(photos))}
        detector = Detector(self.model, **options)
        work = partial(attempt, partial(self._photo, detector))
        with closing(ordered_map(work, photos, workers)) as results:
            for job in shown(jobs, len(jobs), "file", self.progress):
                sheets = self._clip(job) if job.source.is_video else self._saved(job, next(results))
                self._account(job, sheets)

    def _photo(self, detector: Detector, job: _Job) -> tuple[list[Sheet], bytes]:
        if job.path:
            self.outputs.check(job.path)
        search = partial(find_marks, detector)
        suffix, credits = job.path.suffix if job.path else None, self.encoding.keep_metadata
        return blur_photo(job.source.path, job.sheets or search, job.mask, suffix, credits)

    def _saved(
        self, job: _Job, result: tuple[list[Sheet], bytes] | BaseException
    ) -> Generator[Sheet]:
        if isinstance(result, BaseException):
            raise result
        if job.path:
            self.outputs.write(job.path, result[1])
        yield from result[0]

    def _clip(self, job: _Job) -> Generator[Sheet]:
        with self.outputs.writing(job.path) if job.path else nullcontext() as path:
            search = (self.model, self.options, job.mask, self.progress)
            yield from blur_clip(
                job.source, path, *search, given=job.sheets, encoding=self.encoding
            )

    def _account(self, job: _Job, sheets: Generator[Sheet]) -> None:
        source, entry = job.source, Entry(str(job.source.path), mask=job.mask)
        try:
            with closing(sheets):
                if self.journal:
                    entry.sha256 = sha256_of(source)
                    faces = self.journal.add(source, lines_of(entry, sheets), job.given)
                else:
                    faces = len(
                        {face for own in lines_of(entry, sheets) for face in identities(own)}
                    )
        except FILE_ERRORS as error:
            self.summary.fail(source.origin, error)
            if self.journal:
                self.journal.add_failure(source, lines_of(replace(entry, failed=describe(error))))
            return
        if job.path:
            self.outputs.note(source, job.path, faces, job.given)
        self.summary.add(source.path, faces, source.is_video)


def _places(outputs: Outputs, output: Path) -> dict[Source, Path]:
    sources, suffix = outputs.sources, output.suffix.lower()
    if output.is_dir() or suffix not in WRITTEN | VIDEO_SUFFIXES:
        return outputs.places(output, _suffix)
    if len(sources) != 1 or sources[0].is_video != (suffix in VIDEO_SUFFIXES):
        raise ValueError(f"{output}: a file can take one input of its own kind; name a folder")
    return {sources[0]: output}


def _suffix(source: Source) -> str:
    if source.is_video:
        return video_suffix(source)
    suffix = source.path.suffix
    return suffix if suffix.lower() in WRITTEN else fitting_suffix(source.path)
