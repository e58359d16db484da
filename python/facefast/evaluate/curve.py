"""True and false positives as a threshold falls, whichever protocol counted them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Curve:
    thresholds: NDArray[Any]
    true_positives: NDArray[Any]
    false_positives: NDArray[Any]
    faces: int
    images: int
    recalls: int | None = None
    """If given, AP is the mean over so many even steps of recall."""

    @property
    def recall(self) -> NDArray[np.float64]:
        return np.asarray(self.true_positives / max(self.faces, 1), np.float64)

    @property
    def precision(self) -> NDArray[np.float64]:
        reported = np.maximum(self.true_positives + self.false_positives, 1)
        return np.asarray(self.true_positives / reported, np.float64)

    def average_precision(self) -> float:
        """The area under the envelope of precision."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        if self.recalls:
            steps = np.searchsorted(self.recall, np.linspace(0, 1, self.recalls))
            return float(np.append(envelope, 0)[steps].mean())
        return float(envelope @ np.diff(self.recall, prepend=0))

    def rate_at(self, per_image: float) -> float:
        """The best recall with at most so many false positives an image."""
        # No threshold parts detections of one score.
        real = np.diff(self.thresholds, append=-np.inf) < 0
        return float(
            self.recall[real & (self.false_positives <= per_image * self.images)].max(initial=0)
        )
