"""A mixture of star models in floating point, and its integer form for the engine."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import Floats
from facefast.models.container import Arrays
from facefast.train.cdpm.recipe import Geometry

VALUES, REDUCED = 32, 5
# The byte that stands for a HOG value of 1, and the integer for 1 in the basis.
HOG_ONE, _BASIS_ONE = 300, 16384
# A reduced response is a sum of 16 bits. With at most this integer for a score of 1, it reaches 8.
_LARGEST_UNIT = 1 << 19
# From a projected integer weight to the engine's, which multiplies in 15 bits.
_REDUCED_GAIN = 4

NO_LIMIT = np.iinfo(np.int32).min


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each array has a row for each component."""

    filters: Floats
    """(components, cells, 32): the root's cells, and then each part's."""
    bias: Floats
    anchors: NDArray[np.uint8]
    """(components, parts, 2): x and y in the parts' cells."""
    deformations: Floats
    """(components, parts, 4): the costs of dx squared, dx, dy squared and dy."""
    tailored: Floats | None = None
    """Roots that were trained without parts, for the first stages of the cascade."""

    @classmethod
    def of_roots(cls, roots: Floats) -> Mixture:
        count = len(roots)
        anchors, costs = np.zeros((count, 0, 2), np.uint8), np.zeros((count, 0, 4), np.float32)
        return cls(roots, np.zeros(count, np.float32), anchors, costs)

    @property
    def parts(self) -> int:
        return int(self.anchors.shape[1])

    @property
    def unit(self) -> float:
        """The integer score for 1: the largest at which every weight fits a byte."""
        largest = float(np.abs(self.filters).max())
        return float(int(min(_LARGEST_UNIT, 127 * HOG_ONE / max(largest, 1e-9))))

    def normalized(self, component: NDArray[np.intp], scores: Floats) -> Mixture:
        """Scores these faces with a mean and a spread of 1 in every component, so that the
        components compare."""
        own = [scores[component == i] for i in range(len(self.bias))]
        mean = np.array([part.mean() if len(part) else 0 for part in own], np.float32)
        spread = np.array([part.std() if len(part) else 0 for part in own], np.float32)
        gain: NDArray[Any] = 1 / np.maximum(spread, 0.2)
        filters = self.filters * gain[:, None, None]
        return replace(self, filters=filters, bias=(self.bias - mean) * gain + 1)

    def reordered(self, order: NDArray[np.intp], geometry: Geometry) -> Mixture:
        """With each component's parts in its row of `order`."""
        rows, root = np.arange(len(order))[:, None], geometry.rows * geometry.columns
        parts = self.filters[:, root:].reshape(*order.shape, -1, VALUES)[rows, order]
        filters = np.hstack([self.filters[:, :root], parts.reshape(len(order), -1, VALUES)])
        anchors, costs = self.anchors[rows, order], self.deformations[rows, order]
        return replace(self, filters=filters, anchors=anchors, deformations=costs)

    def arrays(self, basis: Floats, limits: NDArray[Any] | None, boxes: Floats | None) -> Arrays:
        """A model's arrays. Without `limits` nothing is pruned, and without `boxes` none moves."""
        count, parts = self.anchors.shape[:2]
        filters = self.filters * (self.unit / HOG_ONE)
        early, stages, columns = filters.copy(), 2 * parts + 2, Arrays()
        if self.tailored is not None:
            gain = min(self.unit / HOG_ONE, 127 / max(float(np.abs(self.tailored).max()), 1e-9))
            early[:, : self.tailored.shape[1]], stages = gain * self.tailored, stages + 1
            columns["tailored"] = np.rint(gain * self.tailored).astype(np.int8)
        # The flag for the outside has a row in the basis, but its own weight has no projection.
        reduced = _REDUCED_GAIN * early[..., :-1] @ basis[:-1]
        columns |= {
            "filters": np.rint(filters).astype(np.int8),
            "reduced": np.rint(reduced).astype(np.int16),
            "anchors": self.anchors,
            "deformations": np.rint(self.deformations * self.unit).astype(np.int32),
            "limits": np.full((count, stages, 2), NO_LIMIT) if limits is None else limits,
            "box": np.zeros((count, 2 * parts + 1, 4), np.float32) if boxes is None else boxes,
        }
        columns["limits"] = columns["limits"].astype(np.int32)
        arrays = {f"component{i}.{k}": own[i] for k, own in columns.items() for i in range(count)}
        return arrays | {"basis": np.rint(basis.clip(-1.99, 1.99) * _BASIS_ONE).astype(np.int16)}
