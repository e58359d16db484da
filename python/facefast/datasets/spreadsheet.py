"""A table with a header, as programs and spreadsheets save it."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from facefast.datasets.photo import DatasetError
from facefast.datasets.text import read_text


def read_table(
    path: Path, needed: Sequence[str], numeric: Collection[str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place, and its cells that are not empty, by their columns in lower case. The
    header is the first line that has the `needed` columns, and it shows what parts the cells."""
    text = io.StringIO(read_text(path))
    try:
        above, delimiter, header = _header(path, text, needed)
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        rows = [(f"{path}: line {above + reader.line_num}", cells) for cells in reader]
    except csv.Error as error:
        raise DatasetError(f"{path}: not CSV: {error}") from None
    # Where commas do not part the cells, they may be decimal marks.
    columns = [i for i, name in enumerate(header) if name in numeric]
    values = (cells[i] for _, cells in rows for i in columns if i < len(cells))
    mark = "," if delimiter != "," and any("," in value for value in values) else "."
    for place, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise DatasetError(f"{place}: has more cells than the header")
        row = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}
        if own := {name: cell for name, cell in row.items() if cell}:
            read = {name: _number(place, name, own[name], mark) for name in own if name in numeric}
            yield place, own | read


def _header(path: Path, text: io.StringIO, needed: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(text, 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            if set(needed) <= set(header := [cell.strip().lower() for cell in cells]):
                for name in (own for own in header if own and header.count(own) > 1):
                    raise DatasetError(f"{path}: line {number}: has the column {name} twice")
                return number, delimiter, header
    raise DatasetError(f"{path}: has no header with the columns {', '.join(needed)}")


def _number(place: str, column: str, cell: str, mark: str) -> float:
    try:
        return float(cell.translate(str.maketrans(",.", ".,")) if mark == "," else cell)
    except ValueError:
        raise DatasetError(
            f"{place}: {column} must be a number such as 1234{mark}5, not {cell[:40]!r}"
        ) from None
