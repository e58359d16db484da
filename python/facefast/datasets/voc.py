"""PASCAL VOC's XML: a file for each picture. A `difficult` face is a region to ignore."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

from facefast.datasets.labels import Label, check_box, face_classes, photo_of
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.pictures import Pictures
from facefast.datasets.text import numbers
from facefast.image import SUFFIXES


def read_voc(folder: Path, pictures: Pictures, classes: Collection[str] = ()) -> list[Photo]:
    files = {path: _parse(path) for path in sorted(folder.rglob("[!.]*.[xX][mM][lL]"))}
    names = (_text(own, "name") for root in files.values() for own in root.findall("object"))
    faces, photos = face_classes(folder, names, classes), []
    for path, root in files.items():
        objects = enumerate(root.findall("object"), 1)
        labels = [
            _label(own, f"{path}: object {i}") for i, own in objects if _text(own, "name") in faces
        ]
        # A picture that was renamed with its XML file is no longer what that file calls it.
        near, named = (
            Pictures([path.parent, *pictures.folders], pictures.required),
            _text(root, "filename"),
        )
        suffixes = [Path(named).suffix, *sorted(SUFFIXES)]
        twins = (folder / f"{path.stem}{suffix}" for suffix in suffixes for folder in near.folders)
        found = next((twin for twin in twins if twin.is_file()), None)
        found = found or near.find(named or f"{path.stem}.jpg", str(path))
        sides = " ".join(_text(root, f"size/{side}") or "0" for side in ("width", "height"))
        width, height = map(round, numbers(f"{path}: size", sides, [2]))
        size = (width, height) if width and height else None
        photos.append(photo_of(found, found.name, labels, size))
    return photos


def _parse(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DatasetError(f"{path}: not XML: {error}") from None
    if root.tag != "annotation":
        raise DatasetError(f"{path}: not PASCAL VOC, whose outer element is <annotation>")
    return root


def _text(element: ElementTree.Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def _label(own: ElementTree.Element, place: str) -> Label:
    corners = " ".join(_text(own, f"bndbox/{name}") for name in ("xmin", "ymin", "xmax", "ymax"))
    left, top, right, bottom = numbers(f"{place}: bndbox", corners, [4])
    check_box([left, top, right - left, bottom - top], place)
    # VOC counts pixels from 1, and a box includes both its corners.
    box = [left - 1, top - 1, right - left + 1, bottom - top + 1]
    return Label(box, _text(own, "difficult").lower() in ("1", "true"))
