"""What a funnel's recipe may say. docs/training.md describes each setting."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from facefast.train.acf.recipe import AcfRecipe, Cascade, Growing
from facefast.train.recipe import Recipe, Section, Spread

_Strength = Annotated[float, Field(ge=0, le=2)]
_Kernel = Annotated[int, Field(ge=1, le=8)]
_Channels = Annotated[int, Field(ge=16, le=512, multiple_of=16)]


class Net(Section):
    side: Annotated[int, Field(ge=8, le=96, multiple_of=2)]
    color: bool = False
    layers: list[tuple[_Kernel, _Kernel, _Channels]] = Field(min_length=1, max_length=16)
    samples: PositiveInt
    batch: Annotated[int, Field(ge=8)] = 256
    learning_rate: PositiveFloat = 0.015
    jitter: tuple[_Strength, _Strength] = (0.2, 1)
    shape_weight: PositiveFloat = 1
    phases: Annotated[int, Field(ge=1, le=100)] = 1
    smeared: Spread = 0
    backgrounds: PositiveInt = 500_000

    @property
    def depth(self) -> int:
        return 3 if self.color else 1

    @property
    def inputs(self) -> int:
        return self.side**2 * self.depth

    @model_validator(mode="after")
    def _ends_in_one_pixel(self) -> Self:
        side = self.side
        for kernel, stride, _ in self.layers:
            if not stride <= kernel <= side:
                raise ValueError("a kernel must fit its input and be as wide as its stride")
            side = (side - kernel) // stride + 1
        if side != 1 or self.layers[0][0] % 4:
            raise ValueError("the layers must start with a kernel of 4 or 8, and end in one pixel")
        return self


class Band(Cascade):
    from_size: Annotated[float, Field(ge=0)] = 0
    tilted: Cascade | None = None


class Suppression(Section):
    overlap: Spread = 0.45
    inside: Spread = 1
    softness: Annotated[float, Field(ge=0, le=100)] = 0


class Look(Section):
    net: NonNegativeInt
    mirrored: bool = False
    zoom: Annotated[float, Field(ge=0.5, le=2)] = 1
    settled: float = 1e6
    keep_score: Spread = 0
    keep_shape: Spread = 0
    threshold: float = -4
    suppression: Suppression = Suppression()


class FunnelRecipe(Recipe):
    kind: Literal["funnel"] = "funnel"
    proposer: Growing
    context: Annotated[float, Field(ge=1, le=3)] = 1.5
    nets: list[Net] = Field(min_length=1, max_length=8)
    bands: list[Band] = Field(min_length=1, max_length=8)
    suppression: Suppression = Suppression()
    looks: list[Look] = Field(min_length=1, max_length=8)

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        channels = self.proposer.channels
        if {channels.color, channels.gradient} - {"gray", "none"}:
            raise ValueError('the proposer\'s color and gradient must be "gray" or "none"')
        if any(look.net >= len(self.nets) for look in self.looks):
            raise ValueError("a look names a net that is not there; the first is 0")
        if any(a.from_size >= b.from_size for a, b in pairwise(self.bands)):
            raise ValueError("the bands must be in order of from_size")
        return self

    def proposer_recipe(self) -> AcfRecipe:
        return AcfRecipe(seed=self.seed, data=self.data, **dict(self.proposer))
