"""The filters with which each net of the default pipeline reads grey levels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast._native import CELL
from facefast.evaluate.inspection.panels import Row, heat
from facefast.models.container import Arrays

_SIDE, _ACROSS = 48, 16


def net_rows(arrays: Arrays) -> Iterator[Row]:
    cells = arrays["dense.0.weights"][..., : CELL * CELL]
    count, kernel = cells.shape[:2]
    pixels = cells.reshape(count, kernel, kernel, CELL, CELL).swapaxes(2, 3)
    yield from _rows("proposer", pixels.reshape(count, kernel * CELL, kernel * CELL))
    for name in sorted(own for own in arrays if own.startswith("net") and ".0.weights" in own):
        yield from _rows(name.split(".")[0], arrays[name][..., 0])


def _rows(title: str, filters: NDArray[Any]) -> Iterator[Row]:
    """Each filter from dark, where it is most negative, to bright."""
    values = filters.astype(np.float32)
    values = 0.5 + 0.5 * values / np.abs(values).max(axis=(1, 2), keepdims=True).clip(1)
    panels = [(str(i), heat(own, max(1, _SIDE // len(own)))) for i, own in enumerate(values)]
    for first in range(0, len(panels), _ACROSS):
        yield f"{title}: first layer", panels[first : first + _ACROSS]
