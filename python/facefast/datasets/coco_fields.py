"""The fields of a COCO file. Those of a face are checked only in the classes that are faces."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, FiniteFloat, NonNegativeInt, ValidationError

from facefast.datasets.labels import Label
from facefast.datasets.photo import WIDER_SUBSETS, DatasetError
from facefast.datasets.text import identifier
from facefast.datasets.validation import explain

M = TypeVar("M", bound=BaseModel)

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
_SKIN_TONES = ("I", "II", "III", "IV", "V", "VI")


def _not_empty(box: _Box) -> _Box:
    if min(box[2:]) <= 0:
        raise ValueError("the box is empty: it must be x, y, width, height")
    return box


def _five_or_68(keypoints: list[float]) -> list[float]:
    if len(keypoints) % 3 == 0 and not any(keypoints[2::3]):
        return []
    if len(keypoints) not in (15, 204):
        raise ValueError("expected x, y and visibility for 5 or 68 points")
    return keypoints


Id = Annotated[int | str, AfterValidator(identifier)]


class _Image(BaseModel):
    id: Id
    file_name: str
    source: str | None = None
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None


class _Annotation(BaseModel):
    image_id: Id
    category_id: Id | None = None


class _Category(BaseModel):
    id: Id | None = None
    name: str | None = None


class Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] | None = None


class Face(BaseModel):
    bbox: Annotated[_Box, AfterValidator(_not_empty)]
    iscrowd: bool | None = False
    ignore: bool | None = False
    keypoints: Annotated[list[FiniteFloat], AfterValidator(_five_or_68)] | None = None
    yaw: FiniteFloat | None = None
    pitch: FiniteFloat | None = None
    occlusion: FiniteFloat | None = None
    masked: bool | None = None
    skin: Any = None
    subsets: list[Literal["easy", "medium", "hard"]] | None = None

    def label(self, subset: str | None) -> Label:
        attributes = self.model_dump(include={"pitch", "occlusion"}, exclude_none=True)
        if self.masked:
            attributes.setdefault("occlusion", 2)
        if self.skin in _SKIN_TONES:
            attributes["skin"] = _SKIN_TONES.index(self.skin) + 1
        if self.subsets is not None:
            attributes |= {name: float(name in self.subsets) for name in WIDER_SUBSETS}
        outside = subset is not None and subset not in (self.subsets or [])
        crowd, points = bool(self.iscrowd), self.keypoints or ()
        return Label(
            self.bbox, crowd or self.ignore or outside, points, self.yaw, attributes, crowd
        )


def checked(model: type[M], content: Any, path: Path, place: str = "") -> M:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise DatasetError(f"{path}: {place}{explain(error)}") from None
