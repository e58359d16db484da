"""`facefast crop`."""

from __future__ import annotations

import os
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from facefast.checks import check_optional_count, one_of
from facefast.cropping import check_settings
from facefast.detector import Detector, Options
from facefast.image import load
from facefast.jobs.encoding import encode
from facefast.jobs.sources import Guard, Inputs, find, targets
from facefast.jobs.summary import FILE_ERRORS, Summary, attempt
from facefast.parallel import for_batch, ordered_map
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
        skip_existing: passes over a photo that has its crops, which resumes a run.
    """
    margin = (0 if align else 0.2) if margin is None else margin
    check_settings(size, margin)
    one_of("format", format, FORMATS)
    check_optional_count("workers", workers)
    sources, summary = find(inputs, Path(output), videos=False), Summary()
    guard, firsts = Guard(sources, overwrite), targets(sources, Path(output), lambda _: ".face1")
    jobs = [
        (source, first)
        for source, first in zip(sources, firsts, strict=True)
        if not (skip_existing and Path(f"{first}.{format}").exists())
    ]
    detector = Detector(model, **for_batch(options, len(jobs)))
    settings = {"margin": margin, "size": size, "align": align}
    work = partial(attempt, partial(_crop, detector, settings, f".{format}"))
    results = ordered_map(work, (source.path for source, _ in jobs), workers)
    for (source, first), crops in zip(
        jobs, shown(results, len(jobs), "file", progress), strict=True
    ):
        try:
            if isinstance(crops, BaseException):
                raise crops
            paths = [first.with_suffix(f".face{i + 1}.{format}") for i in range(len(crops))]
            for path in paths[: 1 if skip_existing else None]:
                guard.check(path)
            # The first is written last, so that it marks a photo as done.
            for path, crop in reversed(list(zip(paths, crops, strict=True))):
                if not (skip_existing and path.exists()):
                    guard.write(path, crop)
            summary.add(len(crops))
        except FILE_ERRORS as error:
            summary.fail(source.path, error)
    return summary


def _crop(detector: Detector, settings: dict[str, Any], suffix: str, path: Path) -> list[bytes]:
    pixels = load(path)
    return [encode(face.crop(pixels, **settings), suffix) for face in detector.detect(pixels)]
