"""`facefast evaluate`."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from PIL import Image

from facefast.checks import one_of
from facefast.datasets import DatasetError, Photo, read_labels
from facefast.datasets.fddb import ellipses_of
from facefast.detector import Detector, Options
from facefast.evaluate import baseline
from facefast.evaluate.detections import Found, fddb_text, read_detections
from facefast.evaluate.groups import GROUPINGS
from facefast.evaluate.mistakes import worst
from facefast.evaluate.report import render
from facefast.evaluate.scores import PROTOCOLS, protocol_of, score
from facefast.evaluate.styles import adjusted
from facefast.files import check_free, write_atomically
from facefast.image import Pixels, load
from facefast.parallel import ordered_map
from facefast.progress import shown

PathLike = str | os.PathLike[str]

_MISTAKES = 32


def evaluate(
    labels: PathLike,
    model: PathLike | None = None,
    *,
    detections: PathLike | None = None,
    output: PathLike | None = None,
    protocol: str | None = None,
    by: Sequence[str] = (),
    images: PathLike | None = None,
    classes: Collection[str] = (),
    adjust: bool = False,
    ellipses: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Scores a model, or a file of detections, and returns what `scores.json` holds.

    Args:
        labels: as for `read_labels`, with `images` and `classes`.
        model: a name or a path, or "viola-jones". It runs with `Detector`'s `options`; by default
            with a threshold of 0.02, and on FDDB in that style.
        output: a folder for `scores.json`, `report.html` and `detections.txt`.
        protocol: "fddb", "voc" or "wider"; by default that of the labels.
        by: any of "yaw", "occlusion" and "size".
        adjust: gives all boxes the one shift and scale that fits the first fifth of the photos.
        ellipses: for FDDB, turns boxes into upright ellipses.
    """
    if model is not None and detections is not None:
        raise ValueError("give a model or detections, not both")
    one_of("protocol", protocol, [None, *PROTOCOLS])
    for grouping in by:
        one_of("by", grouping, list(GROUPINGS))
    names = ("scores.json", "report.html", "detections.txt")
    paths = [Path(output, name) for name in names] if output else []
    for path in paths:
        check_free(path, overwrite)
        if detections and path.exists() and path.samefile(detections):
            raise ValueError(f"{path} is an input, and is never overwritten: choose another output")

    photos = read_labels(labels, Path(images) if images else None, classes, detections is None)
    if not any(len(photo.boxes) for photo in photos):
        raise DatasetError(f"{labels}: no face is labelled")
    protocol = protocol or protocol_of(photos)
    if protocol == "wider" and protocol_of(photos) != "wider":
        raise DatasetError(f"{labels}: does not say which faces are easy, medium and hard")
    photos = [sized(photo) for photo in photos] if protocol == "fddb" else photos
    if detections is None:
        found = run(finder(model or "default", protocol, options), photos, progress)
    else:
        found = read_detections(Path(detections), photos)
    found = adjusted(photos, found) if adjust else found
    if ellipses:
        found = [
            replace(own, ellipses=ellipses_of(own.boxes)) if own.ellipses is None else own
            for own in found
        ]

    result = {"detector": os.fspath(detections or model or "default"), "labels": os.fspath(labels)}
    result |= score(photos, found, protocol, by)
    if paths:
        page = render(result, *worst(photos, found, protocol, _MISTAKES))
        for path, text in zip(
            paths, (json.dumps(result), page, fddb_text(photos, found)), strict=True
        ):
            write_atomically(path, text.encode(errors="backslashreplace"))
    return result


def finder(model: PathLike, protocol: str, options: Options) -> Callable[[Pixels], Found]:
    if model == baseline.NAME:
        return baseline.ViolaJones(options.get("min_size"))
    style = "fddb" if protocol == "fddb" and "fddb" in Detector(model).styles else None
    settings: Options = {"threshold": 0.02, "threads": 1, "style": style, **options}
    detector = Detector(model, **settings)
    return lambda pixels: Found.of(detector.detect(pixels))


def run(find: Callable[[Pixels], Found], photos: Sequence[Photo], progress: bool) -> list[Found]:
    found = ordered_map(lambda photo: find(load(photo.path)), photos)
    return list(shown(found, len(photos), "photo", progress))


def sized(photo: Photo) -> Photo:
    """FDDB's regions end at the picture's edge."""
    if not photo.path.is_file():
        return photo
    with Image.open(photo.path) as picture:
        return replace(photo, size=picture.size)
