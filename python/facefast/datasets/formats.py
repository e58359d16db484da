"""Reads labels of any format, which their path tells."""

from __future__ import annotations

import os
from collections.abc import Collection
from pathlib import Path

from facefast.datasets.coco import read_coco
from facefast.datasets.fddb import FOLDS, read_ellipses, read_fddb
from facefast.datasets.photo import DatasetError, Photo
from facefast.datasets.pictures import Pictures, under
from facefast.datasets.voc import read_voc
from facefast.datasets.wider import TOOL_FILE, read_wider, read_wider_tool
from facefast.datasets.yolo import read_yolo
from facefast.datasets.yolo_layout import YAML


def read_labels(
    path: str | os.PathLike[str],
    images: Path | None = None,
    classes: Collection[str] = (),
    need_pictures: bool = True,
    split: str = "val",
) -> list[Photo]:
    """The photos of a COCO, WIDER or YOLO file, or of a folder of VOC, YOLO or FDDB.

    Args:
        images: the folder that file names count from; by default, where each format keeps it.
        classes: those that are faces, if there are several.
        split: the photos to take of a YOLO `data.yaml`: "train", "val" or "test".
    """
    path = Path(path)
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    pictures = Pictures([images] if images else _usual_folders(path), need_pictures)
    if path.is_file() and path.suffix.lower() == ".json":
        return read_coco(path, pictures=pictures, classes=classes)
    if path.name.endswith("ellipseList.txt"):
        return list(read_ellipses(path, images or path.parent / "../originalPics"))
    if path.is_file() and path.suffix.lower() == ".txt":
        return read_wider(path, pictures)
    if path.is_file() and path.suffix.lower() in YAML:
        return read_yolo(path, classes, split=split)
    if path.is_file():
        expected = "COCO's .json, WIDER's .txt, YOLO's .yaml, or the data set's folder"
        raise DatasetError(f"{path}: expected {expected}")
    if (path / FOLDS).is_dir():
        return list(read_fddb(path, images=images))
    if (path / TOOL_FILE).is_file():
        return read_wider_tool(path, pictures)
    if photos := read_voc(path, pictures, classes):
        return photos
    photos = read_yolo(path, classes, images)
    if not any(len(photo.boxes) for photo in photos):
        raise DatasetError(f"{path}: holds no VOC or YOLO labels; of COCO or WIDER, name the file")
    return photos


def _usual_folders(path: Path) -> list[Path]:
    here, split = path if path.is_dir() else path.parent, "train" if "train" in path.name else "val"
    names = ["images", "JPEGImages", f"WIDER_{split}/images", path.stem.removeprefix("instances_")]
    return [here, *(folder / name for folder in (here, here / "..") for name in names)]


def read_folder(folder: str | os.PathLike[str]) -> list[Photo]:
    """Every picture under a folder, as a photo without faces."""
    if not (folder := Path(folder)).is_dir():
        raise DatasetError(f"{folder}: no such folder")
    if not (paths := under(folder)):
        raise DatasetError(f"{folder}: holds no pictures")
    return [Photo(path, path.name) for path in paths]
