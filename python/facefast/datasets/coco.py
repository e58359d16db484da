"""COCO JSON, with the optional fields that docs/labels.md lists."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from facefast._support.extras import needing
from facefast.datasets.labels import face_classes, photo_of
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.pictures import Pictures
from facefast.datasets.text import read_json


def read_coco(
    path: str | os.PathLike[str],
    subset: str | None = None,
    *,
    pictures: Pictures | None = None,
    classes: Collection[str] = (),
) -> list[Photo]:
    """The photos of an annotation file. File names count from the file's folder.

    With a `subset`, such as WIDER's "easy", faces that do not list it become regions to ignore.
    """
    with needing("evaluate"):
        from facefast.datasets.coco_fields import Coco, Face, checked

    content = read_json(path := Path(path))
    if isinstance(content, list):
        raise DatasetError(f"{path}: is a list, as COCO's results are, and not COCO's labels")
    coco = checked(Coco, content, path)
    names = {f"#{own.id}": own.name or str(own.id) for own in coco.categories or []}
    kinds = [f"#{own.category_id}" for own in coco.annotations]
    faces, known = face_classes(path, kinds, classes, names), {image.id for image in coco.images}
    if len(known) < len(coco.images):
        raise DatasetError(f"{path}: two images have the same id")
    labels = defaultdict(list)
    for i, (own, kind) in enumerate(zip(coco.annotations, kinds, strict=True)):
        if own.image_id not in known:
            raise DatasetError(f"{path}: annotations[{i}]: no image has the id {own.image_id}")
        if faces[kind]:
            face = checked(Face, content["annotations"][i], path, f"annotations[{i}].")
            labels[own.image_id].append(face.label(subset))
    pictures, photos = pictures or Pictures([path.parent]), []
    for i, image in enumerate(coco.images):
        found = pictures.find(image.file_name, f"{path}: images[{i}]")
        size = (image.width, image.height) if image.width and image.height else None
        name = image.file_name.replace("\\", "/")
        more = {"size": size, "id": image.id, "name": name, "classes": faces}
        photos.append(photo_of(found, image.source or name, labels[image.id], **more))
    return photos
