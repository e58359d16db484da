"""The sets that detectors are compared on, and their headline figures."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from facefast.datasets import Photo, read_coco, read_fddb
from facefast.datasets.checks import sized
from facefast.evaluate.detections import Found
from facefast.evaluate.scores import score

_FILES = {"wider": ["wider", "wider_more"], "afw": ["afw"], "covered": ["covered"]}


@cache
def photos_of(data: Path, name: str) -> list[Photo]:
    """Those of "fddb", "wider", "afw" or "covered"."""
    if name == "fddb":
        return [sized(photo) for photo in read_fddb(data / "dev/fddb", range(1, 6))]
    return [photo for own in _FILES[name] for photo in read_set(data, own)]


def read_set(data: Path, name: str) -> list[Photo]:
    """These files mark single doubtful faces as crowds."""
    return [photo.without_crowds() for photo in read_coco(data / f"dev/{name}/faces.json")]


def accuracy(name: str, photos: Sequence[Photo], found: Sequence[Found]) -> dict[str, float]:
    """FDDB's rate at 0.1 false positives an image, the AP of WIDER's subsets, or else the AP."""
    sets = score(photos, found, name if name in ("fddb", "wider") else "voc")["sets"]
    if name == "fddb":
        return {"rate": sets["all"]["rate"]["0.1"]}
    return {"ap" if subset == "all" else subset: own["ap"] for subset, own in sets.items()}
