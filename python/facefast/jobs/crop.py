"""`facefast crop`."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from facefast.checks import check_optional_count, one_of
from facefast.cropping import aligned, boxed, check_settings
from facefast.detector import Detector, Options
from facefast.faces import Face
from facefast.hiding import wiped
from facefast.jobs.encoding import encode
from facefast.jobs.outputs import Outputs, fingerprint
from facefast.jobs.sources import Inputs, Source, find
from facefast.jobs.summary import FILE_ERRORS, Summary, attempt
from facefast.pages import Page, read_pages
from facefast.parallel import for_batch, ordered_map
from facefast.points import five
from facefast.progress import shown

FORMATS = ["jpg", "png", "webp"]


def crop_files(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] = "default",
    margin: float | None = None,
    size: int | None = None,
    align: bool = False,
    format: str = "jpg",
    overwrite: bool = False,
    skip_existing: bool = False,
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Summary:
    """Saves the faces of each photo in the folder `output`, as `<name>.face1.jpg` and so on.

    Args:
        margin, size, align: as for `Face.crop`, but the margin is 0.2 unless faces are aligned.
        skip_existing: passes over a photo whose crops this same call has made, which resumes a run.
    """
    margin = (0 if align else 0.2) if margin is None else margin
    check_settings(size, margin)
    one_of("format", format, FORMATS)
    check_optional_count("workers", workers)
    sources = find(inputs, summary := Summary(), Path(output), videos=False)
    settings = {"margin": margin, "size": size, "align": align}
    making = fingerprint(model, options, "crop", settings)
    with Outputs(sources, making, overwrite, skip_existing) as outputs:
        jobs = outputs.places(Path(output), lambda _: f".face1.{format}")
        for source in [source for source in jobs if _is_done(outputs, source, jobs[source])]:
            summary.pass_over(source.path, "done already")
            del jobs[source]
        detector = Detector(model, **for_batch(options, len(jobs)))
        work = partial(attempt, partial(_crop, detector, settings, f".{format}"))
        with closing(ordered_map(work, (source.path for source in jobs), workers)) as results:
            for source, first in shown(jobs.items(), len(jobs), "file", progress):
                try:
                    if isinstance(crops := next(results), BaseException):
                        raise crops
                    paths = _paths(first, len(crops))
                    for path in paths:
                        outputs.check(path)
                    for path, crop in zip(paths, crops, strict=True):
                        outputs.write(path, crop)
                        outputs.note(source, path, len(crops))
                    summary.add(source.path, len(crops))
                except FILE_ERRORS as error:
                    summary.fail(source.path, error)
    return summary


def _paths(first: Path, count: int) -> list[Path]:
    return [first.with_suffix("").with_suffix(f".face{i + 1}{first.suffix}") for i in range(count)]


def _is_done(outputs: Outputs, source: Source, first: Path) -> bool:
    paths = _paths(first, outputs.done(source, first) or 1)
    return all(outputs.done(source, path) for path in paths)


def _crop(detector: Detector, settings: dict[str, Any], suffix: str, path: Path) -> list[bytes]:
    return [
        encode([replace(page, samples=_cut(page, face, **settings), number=None)], suffix)
        for page in map(wiped, read_pages(path))
        for face in detector.detect(page.pixels())
    ]


def _cut(page: Page, face: Face, margin: float, size: int | None, align: bool) -> NDArray[Any]:
    """In the page's own depth and channels."""

    def cut(samples: NDArray[Any]) -> NDArray[Any]:
        if align:
            return aligned(samples, five(face.landmarks), size, margin)
        return boxed(samples, face.box, size, margin)

    kind = page.samples.dtype
    if (kind == np.uint8 and not page.cmyk) or not (align or size):
        return cut(page.samples)
    # Pillow resamples deeper pictures only as single planes of floats.
    planes = np.moveaxis(np.atleast_3d(page.samples), 2, 0)
    square = np.dstack([np.atleast_3d(cut(own.astype(np.float32)))[:, :, 0] for own in planes])
    square = square if kind.kind == "f" else np.rint(square.clip(0, np.iinfo(kind).max))
    return square.astype(kind).reshape(square.shape[: page.samples.ndim])
