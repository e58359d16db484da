"""`facefast blur`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from facefast import hiding
from facefast.checks import check_optional_count
from facefast.detector import Detector, Options
from facefast.image import Pixels, first_frame, pixels_of
from facefast.jobs.blur_clip import blur_clip
from facefast.jobs.encoding import WRITTEN, encode
from facefast.jobs.footage import video_suffix
from facefast.jobs.sources import VIDEO_SUFFIXES, Guard, Inputs, Source, find, targets
from facefast.jobs.summary import FILE_ERRORS, Summary, attempt
from facefast.masks import Mask
from facefast.parallel import for_batch, ordered_map
from facefast.progress import shown

Boxes = NDArray[np.float32]
Hider = Callable[[Pixels, Boxes], None]


def blur_files(
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] = hiding.MODEL,
    method: hiding.Method = "blur",
    margin: float = hiding.MARGIN,
    overwrite: bool = False,
    skip_existing: bool = False,
    workers: int | None = None,
    progress: bool = True,
    **options: Unpack[Options],
) -> Summary:
    """Writes copies of photos and videos with their faces hidden and their metadata gone. A file
    that cannot be processed is reported, and gets no copy.

    Args:
        output: a folder; or, for one input, a file with a picture's or a video's suffix.
        method, margin: as for `hide`.
        skip_existing: passes over an input whose copy exists, which resumes a run.
        options: `Detector`'s. The threshold is 0.1, and photos are searched at all rotations.
    """
    hiding.check_settings(method, margin)
    check_optional_count("workers", workers)
    sources, summary = find(inputs, Path(output)), Summary()
    guard, jobs = Guard(sources, overwrite), []
    for source, path in zip(sources, _targets(sources, Path(output)), strict=True):
        if not (skip_existing and path.exists()):
            jobs.append((source, path))
    options = {"threshold": hiding.THRESHOLD, **options}
    hide = partial(hiding.hide_in_place, method=method, margin=margin)
    photos = [(source.path, path) for source, path in jobs if not source.is_video]
    turning: Options = {"rotations": (0, 90, 180, 270), **for_batch(options, len(photos))}
    work = partial(attempt, partial(_blur_photo, Detector(model, **turning), hide, guard))
    with closing(ordered_map(work, photos, workers)) as results:
        for source, path in shown(jobs, len(jobs), "file", progress):
            try:
                if source.is_video:
                    guard.check(path)
                    mask = Mask(method, "rectangle", margin)
                    sheets = blur_clip(source, path, model, options, mask, progress)
                    faces = len({mark.track_id for sheet in sheets for mark in sheet.marks})
                elif isinstance(result := next(results), BaseException):
                    raise result
                else:
                    data, faces = result
                    guard.write(path, data)
                summary.add(faces)
            except FILE_ERRORS as error:
                summary.fail(source.origin, error)
    return summary


def _targets(sources: list[Source], output: Path) -> list[Path]:
    suffix = output.suffix.lower()
    if output.is_dir() or suffix not in WRITTEN | VIDEO_SUFFIXES:
        return targets(sources, output, _suffix)
    if len(sources) != 1 or sources[0].is_video != (suffix in VIDEO_SUFFIXES):
        raise ValueError(f"{output}: a file can take one input of its own kind; name a folder")
    return [output]


def _suffix(source: Source) -> str:
    if source.is_video:
        return video_suffix(source)
    suffix = source.path.suffix
    return suffix if suffix.lower() in WRITTEN else ".png" if suffix in (".pgm", ".ppm") else ".jpg"


def _blur_photo(
    detector: Detector, hide: Hider, guard: Guard, job: tuple[Path, Path]
) -> tuple[bytes, int]:
    """Of the original, only the first picture's pixels and their colour profile are kept."""
    guard.check(job[1])
    picture, more = first_frame(job[0])
    pixels = pixels_of(picture)
    if more:
        warnings.warn(f"{job[0]}: only its first frame or page is kept", stacklevel=1)
    boxes = detector.detect(pixels).xyxy
    if picture.has_transparency_data:
        pixels = np.dstack([pixels, np.asarray(picture.convert("RGBA"))[:, :, 3]])
    hide(pixels := pixels.copy(), boxes)
    profile = picture.info.get("icc_profile") if picture.mode in ("RGB", "RGBA", "L") else None
    return encode(pixels, job[1].suffix, profile), len(boxes)
