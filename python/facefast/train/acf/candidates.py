"""The tests that one tree may choose among: single cells, and differences of two."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from facefast._native import NO_FEATURE

# The usual distance, in cells, within a pair; the share of pairs that compare two channels of one
# cell instead; and the share that are variations of pairs in use.
_REACH, _ACROSS, _VARIED = 2.5, 0.1, 0.4


def draw_candidates(
    window: tuple[int, int, int],
    count: int,
    used: NDArray[np.uint16],
    differences: float,
    rng: np.random.Generator,
) -> NDArray[np.uint16]:
    """Pairs of features in a window of so many rows, channels and columns.

    Neighbouring cells are much alike, and a threshold on one cannot see how they differ; so most
    pairs are near each other in one channel. Some are variations of the pairs `used` so far.
    """
    first = rng.integers(window, size=(count, 3))
    second = first + np.rint(rng.normal(0, _REACH, (count, 3)) * [1, 0, 1]).astype(int)
    across = rng.random(count) < _ACROSS
    second[across] = first[across]
    second[across, 1] = rng.integers(window[1], size=across.sum())
    cells, single = np.stack([first, second], axis=1), rng.random(count) >= differences
    if varied := round(_VARIED * count) if len(used) else 0:
        parents = used[rng.integers(len(used), size=varied)]
        single[:varied] = parents[:, 1] == NO_FEATURE
        places = np.stack(np.unravel_index(parents % np.prod(window), window), axis=-1)
        cells[:varied] = places + np.rint(rng.normal(0, 0.6, places.shape) * [1, 0, 1])
    pairs = np.ravel_multi_index(tuple(cells.transpose(2, 0, 1)), window, mode="clip")
    pairs[single | (pairs[:, 0] == pairs[:, 1]), 1] = NO_FEATURE
    return np.asarray(pairs, np.uint16)
