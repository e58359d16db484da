"""What a CDPM's recipe may say. docs/training.md describes each setting."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from facefast.train.recipe import Merging, Recipe, Section, Share, Spread

_Levels = Annotated[int, Field(ge=1, le=32)]
_Cells = Annotated[int, Field(ge=3, le=20)]


class Geometry(Section):
    columns: _Cells = 8
    rows: _Cells = 10
    face_rows: PositiveFloat = 10
    parts: Annotated[int, Field(ge=1, le=32)] = 6
    part_side: Annotated[int, Field(ge=2, le=12)] = 6
    reach: Annotated[int, Field(ge=0, le=7)] = 4
    padding: NonNegativeInt = 3
    cell: Literal[4, 8] = 8
    color: bool = False
    levels_per_octave: _Levels = 5

    @property
    def face_height(self) -> float:
        """The height in pixels of the smallest face that needs no enlarging."""
        return 4 * self.face_rows

    @model_validator(mode="after")
    def _fits_the_root(self) -> Self:
        shorter = min(self.columns, self.rows)
        if self.part_side > 2 * shorter or self.padding >= shorter:
            raise ValueError("a part and the padding must be smaller than the root")
        if not 0.5 <= self.face_rows / self.rows <= 1.5:
            raise ValueError("face_rows must be 0.5 to 1.5 times rows")
        return self


class Component(Section):
    yaw: tuple[float, float]
    frontal: bool = False


class Positives(Section):
    count: PositiveInt = 40_000
    min_height: PositiveFloat = 0.9
    easy_overlap: Annotated[float, Field(ge=0.3, lt=1)] = 0.7
    hard_overlap: Annotated[float, Field(ge=0.3, lt=1)] = 0.6
    outliers: Share = 0.03
    cut: Spread = 0.04


class Negatives(Section):
    count: PositiveInt = 8000
    a_photo: PositiveInt = 15
    refills: PositiveInt = 10
    photos: PositiveInt = 7000
    max_overlap: Share = 0.3
    levels_per_octave: _Levels = 3


class Svm(Section):
    cost: PositiveFloat = 0.001
    positive_weight: PositiveFloat = 1.5
    tolerance: Annotated[float, Field(gt=0, lt=1)] = 0.03
    min_rounds: PositiveInt = 5
    max_rounds: PositiveInt = 7


class Cascade(Section):
    enabled: bool = True
    threshold: Annotated[float, Field(ge=-10, le=10)] = -0.65
    miss_rate: Share = 0.025
    levels_per_octave: _Levels = 4
    tailored_root: bool = True
    post_optimization: bool = True


class CdpmRecipe(Recipe):
    kind: Literal["cdpm"] = "cdpm"
    geometry: Geometry = Geometry()
    components: list[Component] = Field(
        default=[
            Component(yaw=(0, 30), frontal=True),
            Component(yaw=(-30, 0), frontal=True),
            Component(yaw=(30, 120)),
            Component(yaw=(-120, -30)),
        ],
        min_length=1,
        max_length=32,
    )
    positives: Positives = Positives()
    negatives: Negatives = Negatives()
    svm: Svm = Svm()
    cascade: Cascade = Cascade()
    merging: Merging = Merging(overlap=0.55)
