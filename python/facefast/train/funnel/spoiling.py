"""How each training crop is made worse: cut off, blurred, darkened, noisy or partly hidden."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def spoil(
    frames: NDArray[np.float64], smeared: float, rng: np.random.Generator
) -> NDArray[np.float64]:
    """The columns that follow a crop's frame and stretch in the engine's `train::crops`.

    Faces and backgrounds are spoiled alike, so that spoiling tells a net nothing. The share
    `smeared` lose nearly all detail, as faces far away or far out of focus do.
    """
    n, height = len(frames), frames[:, 2]

    def sometimes(share: float, low: float, high: float, otherwise: float) -> NDArray[np.float64]:
        return np.where(rng.random(n) < share, rng.uniform(low, high, n), otherwise)

    # The picture's border cuts one side deeply, or lies close on all four.
    reach = np.where(rng.random((n, 1)) < 0.03, rng.uniform(0.3, 0.65, (n, 4)), 1e3)
    cut = np.flatnonzero(rng.random(n) < 0.07)
    reach[cut, rng.integers(4, size=len(cut))] = rng.uniform(0.1, 0.55, len(cut))
    bounds = np.tile(frames[:, :2], 2) + reach * [-1, -1, 1, 1] * height[:, None]

    # Only a face with detail to lose is made coarser.
    coarseness = np.where(height > 30, sometimes(0.12, 1.5, 3.2, 1), 1)
    blur = np.where(height > 30, sometimes(0.12, 0.3, 3, 0), 0) + sometimes(0.4, -0.25, 0.25, 0)
    gain = np.exp(rng.uniform(-0.4, 0.25, n) + sometimes(0.1, -1.5, 0, 0))
    curve, noise = rng.uniform(-0.7, 0.7, n), sometimes(0.4, 0, 9, 0) * np.sqrt(gain)
    balance = np.exp(rng.normal(0, [0.07, 0.025, 0.07], (n, 3)))
    saturation = sometimes(0.87, 0.5, 1.4, 0)
    tone = [gain, curve, noise, balance, saturation]

    # Something covers a side, the mouth as a mask does, or the eyes as dark glasses do.
    angle, kind = rng.uniform(0, 2 * np.pi, n), rng.random((n, 1))
    beside = np.column_stack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.25, 0.6, (n, 1))
    covers = np.select(
        [kind < 0.1, kind < 0.125, kind < 0.135],
        [
            np.hstack([beside, rng.uniform(0.25, 0.9, (n, 2))]),
            rng.normal([0, 0.33, 0.8, 0.5], 0.04, (n, 4)),
            rng.normal([0, -0.1, 0.75, 0.22], 0.03, (n, 4)),
        ],
    )
    covers[height < 28] = 0
    seeds = rng.integers(1 << 24, size=n)
    if smeared:
        blur = np.where(rng.random(n) < smeared, 2 ** rng.uniform(0, 3, n), blur)
    return np.column_stack([bounds, coarseness, blur, *tone, covers, seeds])
