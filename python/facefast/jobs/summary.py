"""How a job went."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")

FILE_ERRORS = (OSError, ValueError, MemoryError, ModuleNotFoundError)


@dataclass
class Summary:
    files: int = 0
    """Those that were done."""
    faces: int = 0
    """In a video, each track counts once."""
    failures: list[str] = field(default_factory=list)
    """A line for each file that was not."""

    def add(self, faces: int) -> None:
        self.files, self.faces = self.files + 1, self.faces + faces

    def fail(self, path: Path | int, error: BaseException) -> None:
        line = describe(error)
        name = f"camera {path}" if isinstance(path, int) else str(path)
        self.failures.append(line if name in line else f"{name}: {line}")
        tqdm.write(f"facefast: {self.failures[-1]}", sys.stderr)


def describe(error: BaseException) -> str:
    """One line, in which a file's name cannot steer the terminal."""
    named = isinstance(error, OSError) and error.filename
    text = f"{error.filename}: {error.strerror}" if named else str(error) or type(error).__name__  # type: ignore[attr-defined]
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def attempt(work: Callable[[T], R], item: T) -> R | BaseException:
    """A bad file's error is a result like any other, so that the rest go on."""
    try:
        return work(item)
    except FILE_ERRORS as error:
        return error
