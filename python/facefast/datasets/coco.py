"""COCO JSON, with the optional fields `keypoints` (5 or 68), `yaw`, `subsets` and `source`."""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, FiniteFloat, ValidationError

from facefast.datasets.photo import DatasetError, Floats, Photo
from facefast.datasets.validation import explain
from facefast.points import five

_Box = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


def _not_empty(box: _Box) -> _Box:
    if min(box[2:]) <= 0:
        raise ValueError("the box is empty: it must be x, y, width, height")
    return box


def _five_or_68(keypoints: list[float]) -> list[float]:
    if len(keypoints) not in (0, 15, 204):
        raise ValueError("expected x, y and visibility for 5 or 68 points")
    return keypoints


_Id = Annotated[int | str, AfterValidator(str)]


class _Image(BaseModel):
    id: _Id
    file_name: str
    source: str | None = None


class _Annotation(BaseModel):
    image_id: _Id
    category_id: _Id | None = None
    bbox: Annotated[_Box, AfterValidator(_not_empty)]
    iscrowd: bool | None = False
    keypoints: Annotated[list[FiniteFloat], AfterValidator(_five_or_68)] | None = None
    yaw: FiniteFloat | None = None
    subsets: list[str] = []


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def read_coco(path: Path, subset: str | None = None) -> list[Photo]:
    """The photos of an annotation file. File names count from the file's folder.

    With a `subset`, such as WIDER's "easy", faces that do not list it become regions to ignore.
    """
    try:
        coco = _Coco.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        raise DatasetError(f"{path}: {explain(error)}") from None
    except ValueError as error:
        raise DatasetError(f"{path}: not JSON: {error}") from None
    if len(categories := {label.category_id for label in coco.annotations}) > 1:
        raise DatasetError(f"{path}: has {len(categories)} categories; keep only the faces")
    known = {image.id for image in coco.images}
    if len(known) < len(coco.images):
        raise DatasetError(f"{path}: two images have the same id")
    labels = defaultdict(list)
    for i, label in enumerate(coco.annotations):
        if label.image_id not in known:
            raise DatasetError(f"{path}: annotations[{i}]: no image has the id {label.image_id}")
        if subset is not None and subset not in label.subsets:
            label.iscrowd = True
        labels[label.image_id].append(label)
    photos = [_photo(path.parent, image, labels[image.id]) for image in coco.images]
    for i, photo in enumerate(photos):
        if not photo.path.is_file():
            raise DatasetError(f"{path}: images[{i}]: {photo.path} is missing")
    return photos


def _photo(folder: Path, image: _Image, labels: list[_Annotation]) -> Photo:
    name = image.file_name.replace("\\", "/")
    faces = [label for label in labels if not label.iscrowd]
    points, unknown = [_points(face.keypoints) for face in faces], np.full((68, 2), np.nan)
    shapes = [own if len(own) == 68 else unknown for own in points]
    return Photo(
        folder / name,
        image.source or name,
        boxes=_corners(faces),
        points=np.array([five(own) for own in points], np.float32).reshape(-1, 5, 2),
        yaw=np.array([face.yaw for face in faces], np.float32),
        ignored=_corners([label for label in labels if label.iscrowd]),
        shapes=np.array(shapes, np.float32) if any(len(own) == 68 for own in points) else None,
    )


def _corners(labels: list[_Annotation]) -> Floats:
    boxes = np.array([label.bbox for label in labels], np.float32).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _points(keypoints: list[float] | None) -> Floats:
    points = np.array(keypoints or [0] * 15, np.float32).reshape(-1, 3)
    points[points[:, 2] == 0] = np.nan
    return points[:, :2]
