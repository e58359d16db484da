"""The trees of one view while they are being trained."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast._native import SCORE_UNIT, tree_outputs

PARTS = ("head", "tail")
_COLUMNS = {"features": np.uint16, "thresholds": np.int8, "leaves": np.int8}


class Forest:
    """Arrays with a row for each tree, named as in a model file: `head.features` and so on."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self.arrays = dict(arrays)

    @classmethod
    def empty(cls, tail_depth: int) -> Forest:
        arrays = {}
        for part, leaves in zip(PARTS, (4, 2**tail_depth), strict=True):
            shapes = [(0, leaves - 1, 2), (0, leaves - 1), (0, leaves)]
            for (column, kind), shape in zip(_COLUMNS.items(), shapes, strict=True):
                arrays[f"{part}.{column}"] = np.zeros(shape, kind)
        return cls(arrays)

    def count(self, *parts: str) -> int:
        return sum(len(self.arrays[f"{part}.leaves"]) for part in parts or PARTS)

    def nodes(self) -> NDArray[np.uint16]:
        """The pair of features of every node."""
        return np.concatenate([self.arrays[f"{part}.features"].reshape(-1, 2) for part in PARTS])

    def append(self, part: str, *tree: list[Any]) -> None:
        """Adds a tree, given as its features, thresholds and leaves."""
        for (column, kind), row in zip(_COLUMNS.items(), tree, strict=True):
            name = f"{part}.{column}"
            self.arrays[name] = np.concatenate([self.arrays[name], np.array([row], kind)])

    def _outputs(self, windows: NDArray[np.uint8]) -> NDArray[np.int8]:
        trees = ([self.arrays[f"{part}.{column}"] for column in _COLUMNS] for part in PARTS)
        return np.hstack([tree_outputs(windows, *arrays) for arrays in trees])

    def traces(self, windows: NDArray[np.uint8]) -> NDArray[np.int32]:
        """Each window's integer total after each tree."""
        return self._outputs(windows).cumsum(axis=1, dtype=np.int32)

    def scores(self, windows: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Each window's total, as half the log-odds."""
        return np.asarray(self._outputs(windows).sum(axis=1, dtype=np.int32) / SCORE_UNIT)

    def with_rejections(self, rejections: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
        head, tail = np.split(rejections, [self.count("head")], axis=1)
        return {**self.arrays, "head.rejections": head, "tail.rejections": tail}
