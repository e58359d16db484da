"""Cuts the search of a frame into parts of about equal cost, to be done one in each frame."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np

from facefast.detector import ChannelOrder, Detector
from facefast.faces import Faces
from facefast.image import Pixels

# A tile reaches so many of its largest faces into its neighbours; sizes overlap by this factor.
_OVERLAP, _SIZE_OVERLAP = 0.6, 1.1


@dataclass(frozen=True)
class Part:
    region: tuple[float, float, float, float]
    sizes: tuple[float, float]

    def search(self, detector: Detector, pixels: Pixels, order: ChannelOrder) -> Faces:
        """The faces of these sizes, but for those that the region cuts in two."""
        frame = np.array([0, 0, *pixels.shape[1::-1]])
        left, top, right, bottom = region = np.clip(self.region, 0, frame[[2, 3] * 2]).astype(int)
        inside = pixels[top:bottom, left:right]
        faces = detector.within(*self.sizes).detect(
            inside if inside.size else pixels[:1, :1], channel_order=order
        )
        if not len(faces):
            return faces
        faces = faces.shifted(np.array([left, top], np.float32))
        cut = (np.abs(faces.xyxy - region) < 1) & (region != frame)
        return faces[np.flatnonzero(~cut.any(axis=1))]


def sweep(width: int, height: int, detector: Detector, count: int) -> list[Part]:
    """Each octave of sizes costs a quarter of the one below, so the smallest get most parts."""
    second = count // 6
    parts, low = list[Part](), detector.min_size
    for tiles in (count - 1 - second, second):
        if tiles and low < detector.max_size:
            parts += _tiles(width, height, tiles, (low, 2 * low * _SIZE_OVERLAP))
            low *= 2
    if low <= detector.max_size:
        parts.insert(0, Part((0, 0, width, height), (low, math.inf)))
    return parts


def _tiles(width: int, height: int, count: int, sizes: tuple[float, float]) -> list[Part]:
    grids = [(across, count // across) for across in range(1, count + 1) if count % across == 0]
    across, down = min(grids, key=lambda grid: grid[0] * height + grid[1] * width)
    reach = _OVERLAP * sizes[1]
    columns, rows = (
        itertools.pairwise(np.linspace(0, side, n + 1).tolist())
        for side, n in ((width, across), (height, down))
    )
    return [
        Part((left - reach, top - reach, right + reach, bottom + reach), sizes)
        for (top, bottom), (left, right) in itertools.product(rows, columns)
    ]
