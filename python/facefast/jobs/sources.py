"""Finds a job's inputs, and gives each a place in an output folder."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from facefast.files import check_free, name_key, write_atomically
from facefast.image import SUFFIXES

VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".ogv", ".ts", ".webm", ".wmv"}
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
    def version(self) -> tuple[int, int] | None:
        """The file's size and time, when first asked for."""
        status = _status(self.path)
        return status and (status.st_size, status.st_mtime_ns)

    @property
    def origin(self) -> Path | int:
        return self.path if self.camera is None else self.camera


def find(inputs: Inputs, output: Path | None = None, videos: bool = True) -> list[Source]:
    """Each file once, in order. A number is a camera. Folders are searched through for the usual
    suffixes, but for hidden names and the `output` folder."""
    wanted, sources = SUFFIXES | (VIDEO_SUFFIXES if videos else set()), dict[object, Source]()
    for given in [inputs] if isinstance(inputs, str | os.PathLike | int) else inputs:
        if isinstance(given, int):
            name = Path(f"camera-{given}.mp4")
            sources[given] = Source(name, name, given)
            continue
        root = Path(given)
        found = [Source(root, Path(root.name))]
        if root.is_dir():
            paths = (path for path in _walk(root, output) if path.suffix.lower() in wanted)
            if not (found := [Source(path, path.relative_to(root)) for path in paths]):
                raise ValueError(f"{root}: holds no pictures{' or videos' if videos else ''}")
        for source in found:
            sources.setdefault(os.path.abspath(source.path), source)  # noqa: PTH100
    return list(sources.values())


def _walk(root: Path, skipped: Path | None) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    avoided = skipped.resolve() if skipped else None
    for folder, folders, files in os.walk(root, onerror=fail):
        folders[:] = sorted(
            f for f in folders if f[0] != "." and Path(folder, f).resolve() != avoided
        )
        yield from (Path(folder, name) for name in sorted(files) if name[0] != ".")


def targets(sources: list[Source], folder: Path, suffix: Callable[[Source], str]) -> list[Path]:
    """A path in `folder` for each source, numbered where two would be one file on any system."""
    taken, paths, counts = set[str](), [], dict[str, int]()
    for source in sources:
        stem, ending = folder / source.name.with_suffix(""), suffix(source)
        first = name_key(path := stem.with_name(stem.name + ending))
        while name_key(path) in taken:
            counts[first] = counts.get(first, 1) + 1
            path = stem.with_name(f"{stem.name}-{counts[first]}{ending}")
        taken.add(name_key(path))
        paths.append(path)
    return paths


class Guard:
    """Never writes over an input, whatever path leads to it, nor over any file unless told to."""

    def __init__(self, sources: list[Source], overwrite: bool) -> None:
        self.overwrite = overwrite
        self._inputs = {_identity(source.path) for source in sources} - {None}

    def check(self, path: Path) -> None:
        if _identity(path) in self._inputs:
            raise ValueError(f"{path} is an input, and is never overwritten: choose another output")
        check_free(path, self.overwrite)

    def write(self, path: Path, data: bytes) -> None:
        self.check(path)
        write_atomically(path, data, durable=False)


def _identity(path: Path) -> tuple[int, int] | None:
    status = _status(path)
    return status and (status.st_dev, status.st_ino)


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except (OSError, ValueError):
        return None
