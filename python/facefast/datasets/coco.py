"""COCO JSON, with the optional fields that docs/training.md lists."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, FiniteFloat, NonNegativeInt, ValidationError

from facefast.datasets.labels import Label, face_classes, photo_of
from facefast.datasets.photo import WIDER_SUBSETS, DatasetError, Photo
from facefast.datasets.pictures import Pictures
from facefast.datasets.validation import explain

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
_SKIN_TONES = ("I", "II", "III", "IV", "V", "VI")


def _not_empty(box: _Box) -> _Box:
    if min(box[2:]) <= 0:
        raise ValueError("the box is empty: it must be x, y, width, height")
    return box


def _five_or_68(keypoints: list[float]) -> list[float]:
    if len(keypoints) not in (0, 15, 204):
        raise ValueError("expected x, y and visibility for 5 or 68 points")
    return keypoints


Id = Annotated[int | str, AfterValidator(str)]


class _Image(BaseModel):
    id: Id
    file_name: str
    source: str | None = None
    width: NonNegativeInt | None = None
    height: NonNegativeInt | None = None


class _Annotation(BaseModel):
    image_id: Id
    category_id: Id | None = None
    bbox: Annotated[_Box, AfterValidator(_not_empty)]
    iscrowd: bool | None = False
    keypoints: Annotated[list[FiniteFloat], AfterValidator(_five_or_68)] | None = None
    yaw: FiniteFloat | None = None
    pitch: FiniteFloat | None = None
    occlusion: FiniteFloat | None = None
    masked: bool | None = None
    skin: str | int | None = None
    subsets: list[str] | None = None


class _Category(BaseModel):
    id: Id | None = None
    name: str | None = None


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] | None = None


def read_coco(
    path: Path,
    subset: str | None = None,
    *,
    pictures: Pictures | None = None,
    classes: Collection[str] = (),
) -> list[Photo]:
    """The photos of an annotation file. File names count from the file's folder.

    With a `subset`, such as WIDER's "easy", faces that do not list it become regions to ignore.
    """
    try:
        coco = _Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise DatasetError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise DatasetError(f"{path}: not JSON: {error}") from None
    names = {category.id: category.name for category in coco.categories or []}
    kinds = [names.get(own.category_id) or str(own.category_id) for own in coco.annotations]
    faces, known = face_classes(path, kinds, classes), {image.id for image in coco.images}
    if len(known) < len(coco.images):
        raise DatasetError(f"{path}: two images have the same id")
    labels = defaultdict(list)
    for i, (own, kind) in enumerate(zip(coco.annotations, kinds, strict=True)):
        if own.image_id not in known:
            raise DatasetError(f"{path}: annotations[{i}]: no image has the id {own.image_id}")
        if kind in faces:
            labels[own.image_id].append(_label(own, subset))
    pictures, photos = pictures or Pictures([path.parent]), []
    for i, image in enumerate(coco.images):
        found = pictures.find(image.file_name, f"{path}: images[{i}]")
        size = (image.width, image.height) if image.width and image.height else None
        source = image.source or image.file_name.replace("\\", "/")
        photos.append(photo_of(found, source, labels[image.id], size, str(image.id)))
    return photos


def _label(own: _Annotation, subset: str | None) -> Label:
    attributes = own.model_dump(include={"pitch", "occlusion"}, exclude_none=True)
    if own.masked:
        attributes.setdefault("occlusion", 2)
    if own.skin in _SKIN_TONES:
        attributes["skin"] = _SKIN_TONES.index(own.skin) + 1
    if own.subsets is not None:
        attributes |= {name: float(name in own.subsets) for name in WIDER_SUBSETS}
    ignored = bool(own.iscrowd) or (subset is not None and subset not in (own.subsets or []))
    return Label(own.bbox, ignored, own.keypoints or (), own.yaw, attributes)
