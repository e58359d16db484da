"""What an ACF recipe may say. docs/training.md describes each setting."""

from __future__ import annotations

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from facefast.train.recipe import Merging, Recipe, Section, Share, Spread

Radius = Annotated[int, Field(ge=0, le=3)]
ColorSpace = Literal["none", "gray", "rgb", "hsv", "luv"]


class Window(Section):
    width: PositiveInt = 40
    height: PositiveInt = 40
    face_height: float = 32


class Scale(Section):
    subsampling: Literal[1, 2, 4, 8, 16] = 2
    pre_smoothing: Radius = 0
    post_smoothing: Radius = 1


class Channels(Section):
    color: ColorSpace = "luv"
    gradient: ColorSpace = "rgb"
    magnitude: bool = True
    histograms: bool = True
    normalization: Radius = 2
    pooling: Literal["average", "max", "stochastic"] = "average"
    scales: list[Scale] = Field(default=[Scale()], min_length=1, max_length=4)


class Pyramid(Section):
    levels_per_octave: PositiveInt = 8
    approximated: Annotated[int, Field(ge=0)] = 7


class View(Section):
    yaw: tuple[float, float]
    roll: Annotated[float, Field(ge=-90, le=90)] = 0
    frontal: bool = False


class Augmentation(Section):
    min_height: Annotated[float, Field(gt=0)] = 0.85
    align: Spread = 0.7
    shift: Spread = 0.035
    scale: Spread = 0.05
    stretch: Spread = 0.08
    roll: Annotated[float, Field(ge=0, le=180)] = 6
    max_roll: Annotated[float, Field(ge=0, le=180)] = 30
    exposure: Spread = 0.3
    tint: Spread = 0.05
    noise: Annotated[float, Field(ge=0, le=64)] = 3
    gray: Spread = 0.08
    blur: Spread = 0.1
    cut: Spread = 0.05


class Boosting(Section):
    rounds: list[PositiveInt] = Field(default=[4, 24, 96, 256, 448, 640], min_length=1)
    head_trees: Annotated[int, Field(ge=0, le=255)] = 96
    depth: Annotated[int, Field(ge=1, le=6)] = 4
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.3
    head_learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.6
    candidates: PositiveInt = 256
    differences: Spread = 0.8
    split_samples: PositiveInt = 12_000
    positives: PositiveInt = 40_000
    negatives: PositiveInt = 40_000
    negatives_a_photo: PositiveInt = 25
    negatives_from: Literal["all", "faces", "backgrounds"] = "all"
    max_overlap: Share = 0.3
    outliers: Share = 0.12

    @model_validator(mode="after")
    def _rounds_grow(self) -> Self:
        if any(a >= b for a, b in pairwise(self.rounds)):
            raise ValueError("rounds count the trees so far, so each must be above the last")
        return self


class Cascade(Section):
    floor: Share = 0.2
    miss_rate: Share = 0.1


class Growing(Section):
    """The settings that decide the trees."""

    window: Window = Window()
    channels: Channels = Channels()
    pyramid: Pyramid = Pyramid()
    views: list[View] = Field(
        default=[View(yaw=(-10, 25), frontal=True), View(yaw=(15, 55)), View(yaw=(45, 120))],
        min_length=1,
        max_length=16,
    )
    augmentation: Augmentation = Augmentation()
    boosting: Boosting = Boosting()


class AcfRecipe(Growing, Recipe):
    kind: Literal["acf"] = "acf"
    cascade: Cascade = Cascade()
    rivals: Annotated[int, Field(ge=0, le=8)] = 0
    merging: Merging = Merging()
