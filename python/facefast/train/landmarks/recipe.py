"""What the recipe for a model of landmarks may say. docs/training.md describes each setting."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from facefast.train.recipe import BaseRecipe, Spread

_Schedule = tuple[Annotated[float, Field(gt=0, le=1)], Annotated[float, Field(gt=0, le=1)]]


class LandmarkRecipe(BaseRecipe):
    kind: Literal["landmarks"] = "landmarks"
    stages: Annotated[int, Field(ge=1, le=64)] = 12
    trees: Annotated[int, Field(ge=1, le=10_000)] = 150
    depth: Annotated[int, Field(ge=1, le=8)] = 5
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.15
    probes: Annotated[int, Field(ge=16, le=4096)] = 400
    offset: _Schedule = (0.15, 0.025)
    radius: _Schedule = (0.025, 0.005)
    candidates: PositiveInt = 32
    split_samples: PositiveInt = 4000
    starts: PositiveInt = 24
    blind: Spread = 0.35
    jitter: Annotated[float, Field(ge=0, le=3)] = 1
    noise: Annotated[float, Field(ge=0, le=64)] = 4
