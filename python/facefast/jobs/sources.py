"""Finds a job's inputs."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from facefast.image import SUFFIXES
from facefast.jobs.summary import Summary

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv", ".mxf", ".dv", ".m2v", ".vob", ".m2t", ".asf", ".f4v"}
    | {".3g2", ".ogm", ".qt", ".mod", ".tod", ".y4m", ".h264", ".264", ".hevc", ".265", ".ivf"}
    | {".divx", ".lrv", ".insv"}
)

Inputs = str | os.PathLike[str] | int | Iterable[str | os.PathLike[str] | int]


@dataclass(frozen=True)
class Source:
    path: Path
    name: Path
    """Its path inside the folder that was given; of a file that was given, its name."""
    camera: int | None = None

    @property
    def is_video(self) -> bool:
        return self.camera is not None or self.path.suffix.lower() in VIDEO_SUFFIXES

    @cached_property
    def version(self) -> tuple[int, ...] | None:
        """The file's, when first asked for."""
        return version_of(self.path)

    @property
    def origin(self) -> Path | int:
        return self.path if self.camera is None else self.camera


def find(
    inputs: Inputs, summary: Summary, output: Path | None = None, videos: bool = True
) -> list[Source]:
    """Each file once, in order. A number is a camera. Folders are searched through for the usual
    suffixes, and whatever else they hold, but for the `output` folder, goes into the summary."""
    sources, empty = dict[object, Source](), None
    for given in [inputs] if isinstance(inputs, str | os.PathLike | int) else inputs:
        if isinstance(given, int):
            name = Path(f"camera-{given}.mp4")
            sources[given] = Source(name, name, given)
            continue
        root = Path(given)
        found = [Source(root, Path(root.name))]
        if root.is_dir():
            paths = _walk(root, summary, videos, {identity_of(output) if output else None}, set())
            if not (found := [Source(path, path.relative_to(root)) for path in paths]):
                empty = f"holds no pictures{' or videos' if videos else ''}"
                summary.pass_over(root, empty)
        for source in found:
            sources.setdefault(os.path.abspath(source.path), source)  # noqa: PTH100
    if empty and not sources:
        raise ValueError(f"{root}: {empty}")
    return list(sources.values())


def _walk(
    folder: Path, summary: Summary, videos: bool, avoided: set[object], above: set[object]
) -> Iterator[Path]:
    """Links are followed, but not in a circle."""
    try:
        entries = sorted((path.is_dir(), path) for path in folder.iterdir())
    except OSError as error:
        summary.fail(folder, error)
        return
    above = above | {identity_of(folder)}
    for is_folder, path in entries:
        suffix = path.suffix.lower()
        if is_folder and identity_of(path) in avoided:
            continue
        if path.name[0] == ".":
            summary.pass_over(path, "hidden")
        elif is_folder and identity_of(path) in above:
            summary.pass_over(path, "a link to a folder that holds it")
        elif is_folder:
            yield from _walk(path, summary, videos, avoided, above)
        elif suffix in VIDEO_SUFFIXES and not videos:
            summary.pass_over(path, "a video")
        elif suffix not in SUFFIXES and suffix not in VIDEO_SUFFIXES:
            summary.pass_over(path, "not the suffix of a picture or a video")
        elif path.exists() and not path.is_file():
            summary.pass_over(path, "not a plain file")
        else:
            yield path


def identity_of(path: Path) -> tuple[int, int] | None:
    """The same for every path to one file."""
    status = _status(path)
    return status and (status.st_dev, status.st_ino)


def version_of(path: Path) -> tuple[int, ...] | None:
    """Changes with a file's content, also if its date is set back."""
    status = _status(path)
    return status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
