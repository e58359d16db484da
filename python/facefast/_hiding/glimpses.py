"""Follows a patch of a picture from one frame to another."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast._native import best_shift
from facefast.image import Pixels

Grey = NDArray[np.float32]
Pair = NDArray[np.float32]

# A glimpse has about this many pixels at most.
_GLIMPSE_PIXELS = 250_000
# A patch is compared in so many cells across, covers so many times its box, and at least so many
# pixels of a glimpse. It is looked for up to its own size away.
_CELLS, _CONTEXT, _LEAST = 16, 1.1, 24
# A match loses so much of its correlation for being a patch away from a guess.
_DETOUR = 0.3


class Glimpse:
    """A small grey copy of a frame. Seconds of them can be kept."""

    def __init__(self, pixels: Pixels) -> None:
        from PIL import Image

        self._step = int(np.ceil(np.sqrt(pixels.shape[0] * pixels.shape[1] / _GLIMPSE_PIXELS)))
        green = np.ascontiguousarray(pixels[:, :, 1])
        self._picture = Image.fromarray(green).reduce(self._step)
        self.least_size = _CELLS * self._step
        """A smaller box is mostly followed by its surroundings."""

    def follow(self, box: NDArray[Any], other: Glimpse, guesses: list[Pair]) -> tuple[Pair, float]:
        """How far what is in the box has moved in `other`, and how well it fits there."""
        side = max(_CONTEXT * float(np.max(box[2:] - box[:2])), _LEAST * self._step)
        centre, cell = (box[:2] + box[2:]) / 2, side / _CELLS
        patch = self._cells(centre, cell, _CELLS)
        best, found = -np.inf, guesses[0]
        for number, guess in enumerate(guesses):
            if any(np.abs(guess - earlier).max() < side / 4 for earlier in guesses[:number]):
                continue
            around = other._cells(centre + guess, cell, 3 * _CELLS)
            shift, fit = best_shift(patch, around, _CELLS**2 // 4, _DETOUR)
            if fit > best:
                best, found = fit, guess + cell * np.array(shift, np.float32)
        return found, best

    def _cells(self, centre: Pair, cell: float, count: int) -> Grey:
        """The means of count x count cells around a point; NaN outside the frame."""
        from PIL import Image

        size, cells = cell / self._step, np.full((count, count), np.nan, np.float32)
        corner = np.asarray(centre, float) / self._step - size * count / 2
        first = np.ceil(-corner / size).clip(0, count).astype(int)
        last = np.floor((self._picture.size - corner) / size).clip(0, count).astype(int)
        if (last > first).all():
            part = np.clip([corner + size * first, corner + size * last], 0, self._picture.size)
            shape = tuple((last - first).tolist())
            inside = self._picture.resize(shape, Image.Resampling.BILINEAR, tuple(part.flat))
            cells[first[1] : last[1], first[0] : last[0]] = np.asarray(inside)
        return cells
