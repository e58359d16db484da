"""What the recipes of all kinds of model share."""

from __future__ import annotations

from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt

Share = Annotated[float, Field(ge=0, lt=1)]
Spread = Annotated[float, Field(ge=0, le=1)]

BACKSLASHES = "a backslash between double quotes starts an escape, so write a path with /"


def _portable(path: str) -> str:
    if any(letter < " " for letter in path):
        raise ValueError(BACKSLASHES)
    return path.replace("\\", "/")


DataPath = Annotated[str, AfterValidator(_portable)]


class RecipeError(ValueError):
    """A recipe that cannot be followed."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(Section):
    faces: list[DataPath] = Field(min_length=1)
    backgrounds: list[DataPath] = []
    validation: Annotated[float, Field(gt=0, le=0.5)] = 0.08
    images: DataPath | None = None
    classes: list[Annotated[str, BeforeValidator(str)]] = []
    megapixels: Annotated[float, Field(ge=0.01)] = 3


class Style(Section):
    path: DataPath
    fddb_folds: list[PositiveInt] = []


class Merging(Section):
    reranking: Literal["none", "normalization", "new_score", "overlap_rerank", "sum_of_overlap"] = (
        "sum_of_overlap"
    )
    method: Literal["greedy_nms", "combination"] = "combination"
    overlap: Share = 0.65
    suppression: Share = 0.5


class BaseRecipe(Section):
    posed: ClassVar[bool] = True
    """Whether the model learns only from faces whose yaw is known."""

    kind: str
    description: str = ""
    seed: Annotated[int, Field(ge=0)] = 0
    data: Data


class Recipe(BaseRecipe):
    """That of a detector."""

    min_size: Annotated[float, Field(ge=1)] | None = None
    false_weight: Annotated[float, Field(ge=0.01, le=100)] = 1
    styles: dict[str, Style] = {}
