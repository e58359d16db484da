"""What a funnel's recipe may say. docs/training.md describes each setting."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from facefast.train.recipe import DataPath, Recipe, Section, Spread

_Strength = Annotated[float, Field(ge=0, le=2)]
_Gain = Annotated[float, Field(ge=0, le=10)]
_Kernel = Annotated[int, Field(ge=1, le=8)]
_Channels = Annotated[int, Field(ge=16, le=512, multiple_of=16)]
Layers = Annotated[list[tuple[_Kernel, _Kernel, _Channels]], Field(min_length=1, max_length=16)]


class Stage(Section):
    samples: PositiveInt
    learning_rate: PositiveFloat = 0.015
    final_rate: NonNegativeFloat = 0
    phases: Annotated[int, Field(ge=1, le=100)] = 1
    behind: NonNegativeInt | None = None
    repeats: Annotated[int, Field(ge=1, le=16)] = 1
    taught: Spread = 0


class Learned(Stage):
    """A net's first stage, and those that go on from it."""

    then: list[Stage] = Field(default=[])
    batch: Annotated[int, Field(ge=16, multiple_of=16)] = 256
    shape_weight: PositiveFloat = 1

    @property
    def stages(self) -> list[Stage]:
        return [self, *self.then]

    def up_to(self, stage: int) -> dict[str, Any]:
        """The settings that the weights after a stage depend on."""
        return self.model_copy(update={"then": self.then[:stage]}).model_dump()


class Proposer(Learned):
    layers: Layers
    head: Layers

    @property
    def stride(self) -> int:
        return math.prod(stride for _, stride, _ in self.layers)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if any(k % 2 == 0 or stride > k for k, stride, _ in [*self.layers, self.head[0]]):
            raise ValueError("a proposer's kernels must be odd, and as wide as their strides")
        if self.stride != 2 or any(kernel != 1 for kernel, _, _ in self.head[1:]):
            raise ValueError("one layer must have a stride of 2, and the head end in kernels of 1")
        return self


class OnCrops(Learned):
    side: Annotated[int, Field(ge=8, le=96, multiple_of=2)]
    color: bool = False
    bulge: _Strength = 0
    jitter: tuple[_Strength, _Strength] = (0.2, 1)
    smeared: Spread = 0
    backgrounds: PositiveInt = 500_000

    @property
    def crop(self) -> dict[str, Any]:
        return self.model_dump(include={"side", "color", "bulge"})

    @property
    def depth(self) -> int:
        return 3 if self.color else 1

    @property
    def inputs(self) -> int:
        return self.side**2 * self.depth


class Teacher(OnCrops):
    backbone: str
    enlarged: Annotated[int, Field(ge=32, le=256)] = 128
    options: dict[str, Any] = Field(default={})


class Net(OnCrops):
    layers: Layers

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


class Band(Section):
    from_size: Annotated[float, Field(ge=0)] = 0
    gate: float = -4
    threshold: float = -3


class Suppression(Section):
    overlap: Spread = 0.45
    inside: Spread = 1
    softness: Annotated[float, Field(ge=0, le=100)] = 0


class Look(Section):
    net: Annotated[int, Field(ge=-1)]
    mirrored: bool = False
    zoom: Annotated[float, Field(ge=0.5, le=2)] = 1
    settled: float = 1e6
    faint: float = -1e6
    from_size: NonNegativeFloat = 0
    keep_score: Spread = 0
    keep_shape: Spread = 0
    small_cost: _Gain = 0
    small_doubt: _Gain = 0
    threshold: float = -4
    suppression: Suppression = Suppression()
    company: _Gain = 0


class FunnelRecipe(Recipe):
    posed: ClassVar[bool] = False

    kind: Literal["funnel"] = "funnel"
    start: DataPath | None = None
    nets_from: DataPath | None = None
    weights: dict[DataPath, PositiveFloat] = Field(default={})
    proposer: Proposer
    context: Annotated[float, Field(ge=1, le=3)] = 1.5
    nets: list[Net] = Field(min_length=1, max_length=8)
    teacher: Teacher | None = None
    bands: list[Band] = Field(min_length=1, max_length=8)
    focus: float | None = None
    suppression: Suppression = Suppression()
    looks: list[Look] = Field(min_length=1, max_length=8)
    temperature: Annotated[float, Field(ge=0.25, le=4)] = 1
    variants: list[Literal["fast", "accurate"]] = Field(default=[])

    def run_as(self, other: FunnelRecipe) -> Self:
        """This recipe with the other's settings that cost no training."""
        names = (
            "description",
            "min_size",
            "false_weight",
            "temperature",
            "bands",
            "focus",
            "suppression",
            "looks",
            "variants",
        )
        return self.model_copy(update={name: getattr(other, name) for name in names})

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if any(look.net >= len(self.nets) for look in self.looks):
            raise ValueError("a look names a net that is not there; the first is 0")
        if unknown := set(self.weights) - set(self.data.faces):
            raise ValueError(
                f"weights names {', '.join(sorted(unknown))}, which data.faces does not"
            )
        for net in (net for net in self.nets if any(own.taught for own in net.stages)):
            if not self.teacher or self.teacher.crop != net.crop:
                raise ValueError("a net that is taught needs a teacher with its side, color, bulge")
        if self.nets[0].taught:
            raise ValueError(
                "the teacher learns behind the first net's first stage, so that comes first"
            )
        if any(a.from_size >= b.from_size for a, b in pairwise(self.bands)):
            raise ValueError("the bands must be in order of from_size")
        return self
