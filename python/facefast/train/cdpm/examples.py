"""Placements of a mixture, as the latent SVM sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import Floats
from facefast.train.rows import Rows

Found = tuple[Floats, NDArray[np.uint8]]
"""The engine's table of placements, and their cells."""


@dataclass(frozen=True, eq=False)
class Examples(Rows):
    """Parallel arrays with a row for each placement."""

    identity: NDArray[np.int64]
    """Placements of one example share this, and share a slack."""
    component: NDArray[np.intp]
    score: Floats
    overlap: Floats
    boxes: Floats
    shifts: Floats
    """Each part's dx and dy."""
    traces: Floats
    """For a face, the tightest limits on deformation and score that each stage could have."""
    cells: NDArray[np.uint8]

    @classmethod
    def gather(cls, found: Sequence[Found], identity: NDArray[Any], parts: int) -> Examples:
        table, cells = (np.concatenate(column) for column in zip(*found, strict=True))
        component, score, overlap = table[:, :3].T
        boxes, shifts, traces = np.split(table[:, 3:], [4, 4 + 2 * parts], axis=1)
        return cls(
            identity, component.astype(np.intp), score, overlap, boxes, shifts, traces, cells
        )
