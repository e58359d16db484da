"""Lines and numbers of annotation files."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from facefast.datasets.photo import DatasetError


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        if path.suffix.lower() == ".safetensors":
            raise DatasetError(f"{path}: is a model, where a text file was expected") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DatasetError(
            f"{path}: line {line}: not UTF-8; if it is text, save it as UTF-8"
        ) from None


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DatasetError(f"{path}: not JSON: {error}") from None


def identifier(value: object) -> str:
    """One spelling for an id, which tools write as 3, 3.0 or "3"."""
    return str(value).strip().removesuffix(".0")


def lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place for an error's message."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield f"{path}: line {number}", line.strip()


def numbers(place: str, line: str, counts: Collection[int]) -> list[float]:
    try:
        values = [float(word.strip("\"'")) for word in line.split()]
    except ValueError:
        values = [math.nan]
    if len(values) not in counts or not all(map(math.isfinite, values)):
        expected = " or ".join(map(str, counts))
        raise DatasetError(f"{place}: expected {expected} numbers, not {line[:80]!r}")
    return values


def blocks(path: Path, counts: Collection[int]) -> Iterator[tuple[str, str, list[list[float]]]]:
    """FDDB's and WIDER's lists: the place and name of a picture, a count, and so many rows."""
    rest = iter(lines(path))
    for place, name in rest:
        # WIDER writes a row of zeros after a count of 0.
        if set(name.split()) == {"0"} and len(name.split()) >= 4:
            continue
        at, count = next(rest, (place, ""))
        if not count.strip("\"'").isdecimal():
            raise DatasetError(f"{at}: expected the number of faces in {name[:80]!r}")
        wanted = int(count.strip("\"'"))
        rows = [numbers(*line, counts) for _, line in zip(range(wanted), rest, strict=False)]
        if len(rows) < wanted or len({len(row) for row in rows}) > 1:
            raise DatasetError(f"{at}: expected {wanted} rows of one length after this count")
        yield place, name, rows
