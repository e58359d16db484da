"""The soft cascade's rejection thresholds, from the running totals of held-out faces."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from facefast.train.rejections import tightest_limits


def learn_rejections(
    traces: NDArray[np.int32], floor: float, miss_rate: float
) -> NDArray[np.int32]:
    """A threshold for each tree; `traces` has a row for each window and a column for each tree.

    The share `floor` of windows with the lowest final score are given up, which lets every
    threshold rise (Zhang and Viola's backward pruning). Of the rest, `miss_rate` are rejected on
    the way. The same number goes in each doubling of the tree count, since an early rejection
    saves the most time (Bourdev and Brandt's rejection schedule).
    """
    trees = traces.shape[1]
    kept = traces[traces[:, -1] >= np.quantile(traces[:, -1], floor, method="lower")]
    allowed = miss_rate * len(kept) * np.log1p(np.arange(1, trees + 1) / 4) / np.log1p(trees / 4)
    return tightest_limits(kept, allowed)
