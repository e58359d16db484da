"""Readers of labelled photos."""

from facefast.datasets.coco import read_coco
from facefast.datasets.fddb import read_fddb
from facefast.datasets.formats import read_folder, read_labels
from facefast.datasets.photo import DatasetError, Photo

__all__ = ["DatasetError", "Photo", "read_coco", "read_fddb", "read_folder", "read_labels"]
