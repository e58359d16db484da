"""PASCAL VOC's XML: a file for each picture. A `difficult` face is a region to ignore."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

from facefast.datasets.labels import Label, check_box, face_classes, photo_of
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.pictures import Pictures, under
from facefast.datasets.text import numbers
from facefast.image import SUFFIXES


def read_voc(folder: Path, pictures: Pictures, classes: Collection[str] = ()) -> list[Photo]:
    """XML files of other kinds are no labels, so a folder may give no photos."""
    roots = ((path, _parse(path)) for path in under(folder, [".xml"]))
    if not (files := {path: root for path, root in roots if root.tag == "annotation"}):
        return []
    names = (_text(own, "name") for root in files.values() for own in root.findall("object"))
    faces, photos = face_classes(folder, names, classes), []
    top = os.path.commonpath([path.parent for path in files])
    for path, root in files.items():
        objects = enumerate(root.findall("object"), 1)
        labels = [
            _label(own, f"{path}: object {i}") for i, own in objects if faces[_text(own, "name")]
        ]
        # The pictures' subfolders may mirror those of the labels.
        mirrored = [own / path.parent.relative_to(top) for own in pictures.folders]
        folders = dict.fromkeys([path.parent, *mirrored, *pictures.folders])
        near, named = Pictures(folders, pictures.required), _text(root, "filename")
        # A picture that was renamed with its XML file is no longer what that file calls it.
        suffixes = [Path(named).suffix, *sorted(SUFFIXES)]
        twins = (folder / f"{path.stem}{suffix}" for suffix in suffixes for folder in near.folders)
        found = next((twin for twin in twins if twin.is_file()), None)
        found = found or near.find(named or f"{path.stem}.jpg", str(path))
        sides = " ".join(_text(root, f"size/{side}") or "0" for side in ("width", "height"))
        width, height = map(round, numbers(f"{path}: size", sides, [2]))
        size = (width, height) if width and height else None
        photos.append(photo_of(found, found.name, labels, size=size, classes=faces))
    return photos


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DatasetError(f"{path}: not XML: {error}") from None


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _label(own: ElementTree.Element, place: str) -> Label:
    corners = " ".join(_text(own, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax"))
    left, top, right, bottom = numbers(f"{place}: bndbox", corners, [4])
    check_box([left, top, right - left, bottom - top], place)
    # VOC counts pixels from 1, and a box includes both its corners.
    box = [left - 1, top - 1, right - left + 1, bottom - top + 1]
    return Label(box, _text(own, "difficult").lower() in ("1", "true"))
