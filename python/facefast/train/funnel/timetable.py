"""How long a funnel's training has yet to run."""

from __future__ import annotations

from time import monotonic

from facefast._native import CELL, CELL_DEPTH
from facefast.train.funnel.recipe import FunnelRecipe, Layers, Learned
from facefast.train.funnel.sheets import TILE

# Cutting and changing a sample takes as long, for each pixel, as this many of a net's products.
_PIXEL_WORK = 400
# A small backbone's products for each pixel.
_TEACHER_WORK = 36_000


class Timetable:
    """Knows the work that is left for each net, and how fast work has gone so far."""

    def __init__(self, recipe: FunnelRecipe) -> None:
        self._nets: list[Learned] = [recipe.proposer, *recipe.nets]
        self._work = [
            _work(TILE, TILE // CELL, CELL_DEPTH, recipe.proposer.layers, padded=True),
            *(
                _work(net.side, net.side, net.depth, net.layers, padded=False)
                for net in recipe.nets
            ),
        ]
        if recipe.teacher and any(own.taught for net in recipe.nets for own in net.stages):
            self._nets.append(recipe.teacher)
            self._work.append(_TEACHER_WORK * recipe.teacher.enlarged**2)
        self._left = [float(sum(_steps(net))) for net in self._nets]
        self._start, self._done = monotonic(), 0.0

    def skip(self, net: Learned, stage: int, share: float) -> None:
        """An earlier run has taken a net through this share of a stage."""
        i, samples = self._nets.index(net), _steps(net)[stage:]
        self._left[i] = min(self._left[i], sum(samples) - share * samples[0])

    def reach(self, net: Learned, stage: int, share: float) -> float:
        """This run has. Gives the seconds that all nets still need."""
        before = self._work_left()
        self.skip(net, stage, share)
        self._done += before - self._work_left()
        return self._work_left() * (monotonic() - self._start) / max(self._done, 1)

    def _work_left(self) -> float:
        return sum(work * left for work, left in zip(self._work, self._left, strict=True))


def _steps(net: Learned) -> list[int]:
    return [own.samples * own.repeats for own in net.stages]


def _work(pixels: int, side: int, depth: int, layers: Layers, padded: bool) -> int:
    """Of one sample, which is `pixels` wide, and `side` wide as the first layer's input."""
    work = _PIXEL_WORK * pixels**2
    for kernel, stride, channels in layers:
        side = (side - (1 if padded else kernel)) // stride + 1
        work, depth = work + (side * kernel) ** 2 * depth * channels, channels
    return work
