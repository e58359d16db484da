"""A cascade's limits, from the running totals of faces."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def tightest_limits(traces: NDArray[np.int32], misses: NDArray[Any]) -> NDArray[np.int32]:
    """The highest limit for each column at which, by then, at most so many rows have fallen."""
    alive = np.ones(len(traces), bool)
    limits = np.empty(traces.shape[1], np.int32)
    for stage, totals in enumerate(np.ascontiguousarray(traces.T)):
        spare = int(misses[stage]) - (len(traces) - np.count_nonzero(alive))
        limits[stage] = np.partition(totals[alive], spare)[spare]
        alive &= totals >= limits[stage]
    return limits
