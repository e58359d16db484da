"""What a recipe file may say. docs/training.md describes each setting."""

from __future__ import annotations

import os
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from facefast.datasets.validation import explain

SHIPPED = Path(__file__).with_name("recipes")

Share = Annotated[float, Field(ge=0, lt=1)]
Spread = Annotated[float, Field(ge=0, le=1)]
Radius = Annotated[int, Field(ge=0, le=3)]
DataPath = Annotated[str, AfterValidator(lambda path: path.replace("\\", "/"))]
ColorSpace = Literal["none", "gray", "rgb", "hsv", "luv"]


class RecipeError(ValueError):
    """A recipe that cannot be followed."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(Section):
    faces: list[DataPath] = Field(min_length=1)
    backgrounds: list[DataPath] = []
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.08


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
    scales: list[Scale] = Field([Scale()], min_length=1, max_length=4)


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
    rounds: list[PositiveInt] = Field([4, 24, 96, 256, 448, 640], min_length=1)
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
    max_overlap: Share = 0.3
    outliers: Share = 0.12

    @model_validator(mode="after")
    def _rounds_grow(self) -> Self:
        if any(a >= b for a, b in pairwise(self.rounds)):
            raise ValueError("rounds count the trees so far, so each must be above the last")
        return self


class Cascade(Section):
    floor: Share = 0.2
    miss_rate: Share = 0.12


class Merging(Section):
    reranking: Literal["none", "normalization", "new_score", "overlap_rerank", "sum_of_overlap"] = (
        "sum_of_overlap"
    )
    method: Literal["greedy_nms", "combination"] = "combination"
    overlap: Share = 0.65
    suppression: Share = 0.5


class Style(Section):
    path: DataPath
    fddb_folds: list[PositiveInt] = []


class Recipe(Section):
    kind: Literal["acf"]
    description: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    min_size: Annotated[float, Field(ge=1)] | None = None
    data: Data
    window: Window = Window()
    channels: Channels = Channels()
    pyramid: Pyramid = Pyramid()
    views: list[View] = Field(
        [View(yaw=(-10, 25), frontal=True), View(yaw=(15, 55)), View(yaw=(45, 120))],
        min_length=1,
        max_length=16,
    )
    augmentation: Augmentation = Augmentation()
    boosting: Boosting = Boosting()
    cascade: Cascade = Cascade()
    merging: Merging = Merging()
    styles: dict[str, Style] = {}


def read_recipe(recipe: str | os.PathLike[str]) -> Recipe:
    """A recipe by path, or a shipped one by name."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.toml"))}
    path = shipped.get(recipe, Path(recipe)) if isinstance(recipe, str) else Path(recipe)
    if not path.is_file():
        raise RecipeError(f"{path} is neither a file nor a shipped recipe ({', '.join(shipped)})")
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        raise RecipeError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise RecipeError(f"{path}: not TOML in UTF-8: {error}") from None
