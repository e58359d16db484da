"""The figures that docs/models.md and docs/experiments.md give. Each measure takes the data folder
and a detector, and returns named numbers."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facefast.boxes import iou
from facefast.datasets import Photo, read_coco, read_fddb, read_folder
from facefast.detector import Detector
from facefast.evaluate import baseline
from facefast.evaluate.detections import Found
from facefast.evaluate.fddb import fddb_roc
from facefast.evaluate.landmarks import landmark_errors
from facefast.evaluate.run import finder, run, sized
from facefast.evaluate.scores import judged, score
from facefast.evaluate.styles import adjusted
from facefast.image import Pixels, load
from facefast.parallel import ordered_map
from facefast.train.corpus import is_held_out
from facefast.train.shapes import in_box_units, in_pixels

Figures = dict[str, float]


@dataclass(frozen=True, eq=False)
class Subject:
    model: str | Path
    options: dict[str, Any]

    def detector(self, **options: Any) -> Detector:
        return Detector(self.model, **{"threads": 1, **self.options, **options})

    def finder(self, **options: Any) -> Callable[[Pixels], Found]:
        return finder(self.model, "voc", {**self.options, **options})  # type: ignore[typeddict-item]

    def find(self, photos: Sequence[Photo], gray: bool = False, **options: Any) -> list[Found]:
        """The long tail, unless the options give a threshold. The baseline has no styles, so its
        boxes get a fitted shift and scale."""
        find = self.finder(**options)
        found = run((lambda pixels: find(_in_gray(pixels))) if gray else find, photos, False)
        return adjusted(photos, found) if self.model == baseline.NAME else found


def _in_gray(pixels: Pixels) -> Pixels:
    return np.asarray(Image.fromarray(pixels).convert("L"))


@cache
def _fddb_photos(data: Path) -> list[Photo]:
    return [sized(photo) for photo in read_fddb(data / "dev/fddb", range(1, 6))]


def fddb(data: Path, subject: Subject, gray: bool = False) -> Figures:
    """The rates at 0.1 false positives an image; precision and recall at the default threshold."""
    photos = _fddb_photos(data)
    roc = fddb_roc(map(judged, photos, subject.find(photos, gray, style="fddb")))
    (rate, continuous), curve = roc.at_rate(0.1), roc.curve()
    figures = {"rate": rate, "continuous": continuous, "ap": curve.average_precision()}
    precision, recall = (
        np.append(0, own)[(curve.thresholds >= 0.5).sum()]
        for own in (curve.precision, curve.recall)
    )
    return figures | {"precision": precision, "recall": recall}


def fddb_in_gray(data: Path, subject: Subject) -> Figures:
    return {"rate": fddb(data, subject, gray=True)["rate"]}


def afw(data: Path, subject: Subject) -> Figures:
    photos = read_coco(data / "dev/afw/faces.json")
    return {"ap": score(photos, subject.find(photos, style="afw"), "voc")["sets"]["all"]["ap"]}


def wider(data: Path, subject: Subject) -> Figures:
    photos = read_coco(data / "dev/wider/faces.json")
    return {n: own["ap"] for n, own in score(photos, subject.find(photos), "wider")["sets"].items()}


def occlusion(data: Path, subject: Subject) -> Figures:
    """Of WIDER's faces from 40 px, the share found with one false positive an image."""
    photos = [photo.from_height(40) for photo in read_coco(data / "dev/wider/faces.json")]
    scores = score(photos, subject.find(photos), "voc", ["occlusion"])["sets"]["all"]
    return {name: own["rate"]["1"] for name, own in scores["by"]["occlusion"].items()}


def pose(data: Path, subject: Subject) -> Figures:
    """Mean errors over the faces found: points in units of the root of the box's area."""
    detector, points, yaws = subject.detector(), [], []
    photos = read_coco(data / "landmarks/aflw_dev/faces.json")
    for photo, faces in zip(
        photos, ordered_map(lambda p: detector.detect(p.path), photos), strict=True
    ):
        for box, truth, yaw in zip(photo.boxes, photo.points, photo.yaw, strict=True):
            if (overlaps := iou(box[None], faces.xyxy)[0]).max(initial=0) >= 0.5:
                face, size = faces[int(overlaps.argmax())], np.sqrt((box[2:] - box[:2]).prod())
                points.append(np.linalg.norm(face.landmarks - truth, axis=1).mean() / size)
                yaws.append(abs(face.yaw - yaw))
    found = len(points) / sum(len(photo.boxes) for photo in photos)
    return {"found": found, "point_error": float(np.mean(points)), "yaw_error": np.nanmean(yaws)}


def _point_errors(data: Path, find: Callable[[Sequence[Photo]], list[Found]]) -> Figures:
    """On 300-W over the outer eye distance, and on AFLW2000-3D over the root of the box's area."""
    figures = {}
    for name, unit in (("300w", "eyes"), ("aflw", "box")):
        photos = read_coco(data / f"landmarks/{name}_dev/faces.json")
        figures[f"{name}_error"] = (landmark_errors(photos, find(photos)) or {})[unit]["mean"]
    return figures


def points(data: Path, subject: Subject) -> Figures:
    return _point_errors(data, lambda photos: subject.find(photos, landmarks=68, threshold=0.5))


def mean_shapes(data: Path, subject: Subject) -> Figures:
    """The errors of 68 points before they are fitted: as each view's mean shape, and as one shape
    for all. That one is the mean of the others over the same faces, which favours it."""

    def own(photos: Sequence[Photo]) -> list[Found]:
        return subject.find(photos, landmarks=68, fitter=None, threshold=0.5)

    def single(photos: Sequence[Photo]) -> list[Found]:
        found = own(photos)
        units = [in_box_units(f.landmarks, f.boxes) for f in found if f.landmarks is not None]
        mean = np.concatenate(units).mean(axis=0)
        return [replace(f, landmarks=in_pixels(mean, f.boxes)) for f in found]

    one = {f"one_{name}": error for name, error in _point_errors(data, single).items()}
    return _point_errors(data, own) | one


def _hpid(data: Path, subject: Subject) -> tuple[Any, Any]:
    """The yaw of each face with a pitch within 30 degrees, and whether it is found. HPID's boxes
    are small and uneven: the best detection must hold the centre of one."""
    photos = read_coco(data / "dev/hpid/faces.json")
    photos, hits = [photo for photo in photos if abs(photo.attribute("pitch")[0]) <= 30], []
    for photo, found in zip(photos, run(subject.finder(threshold=0.5), photos, False), strict=True):
        truth, best = photo.boxes[0].reshape(2, 2), found.boxes[:1]
        low, high, center = best[:, :2], best[:, 2:], truth.mean(axis=0)
        small = (high - low).prod(axis=1) <= 4 * (truth[1] - truth[0]).prod()
        hits.append((small & ((low <= center) & (center <= high)).all(axis=1)).any())
    return np.abs([photo.yaw[0] for photo in photos]), np.array(hits)


def profiles(data: Path, subject: Subject) -> Figures:
    yaw, found = _hpid(data, subject)
    return {"to_75": found[yaw <= 75].mean(), "at_90": found[yaw > 75].mean()}


def by_yaw(data: Path, subject: Subject) -> Figures:
    yaw, found = _hpid(data, subject)
    return {f"{angle:g}": found[yaw == angle].mean() for angle in np.unique(yaw)}


def turned_and_tight(data: Path, subject: Subject) -> Figures:
    """The share of 300-W's faces found when turned by 45 degrees each way, and cut to their box."""
    detector = subject.detector()

    def found(photo: Photo) -> list[bool]:
        picture, box = Image.fromarray(load(photo.path)), photo.boxes[0]
        center, cut = (
            tuple((box[:2] + box[2:]) / 2),
            picture.crop(tuple(box.clip(0, picture.size * 2))),
        )
        views = [picture.rotate(a, Image.Resampling.BICUBIC, center=center) for a in (-45, 45)]
        boxes = np.array([[box], [box], [[0, 0, *cut.size]]], np.float32)
        pairs = zip(boxes, [*views, cut], strict=True)
        return [iou(own, detector.detect(view).xyxy).max(initial=0) >= 0.5 for own, view in pairs]

    hits = np.array(list(ordered_map(found, read_coco(data / "landmarks/300w_dev/faces.json"))))
    return {"turned": hits[:, :2].mean(), "tight": hits[:, 2].mean()}


def face_free(data: Path, subject: Subject) -> Figures:
    """The share of face-free photos, among those kept from training, that get no detection."""
    share = subject.detector().info["recipe"]["data"]["validation"]
    photos = [photo for photo in read_folder(data / "negatives") if is_held_out(photo, share)]
    return {
        "clean": float(np.mean([len(f.boxes) == 0 for f in subject.find(photos, threshold=0.5)]))
    }


def speed(data: Path, subject: Subject) -> Figures:
    """CPU time for every 20th FDDB photo, with nothing else running."""
    pictures, find = [load(photo.path) for photo in _fddb_photos(data)[::20]], subject.finder()
    find(pictures[0])
    start = time.process_time()
    for pixels in pictures:
        find(pixels)
    return {"ms": 1e3 * (time.process_time() - start) / len(pictures)}


_ALL = [fddb, fddb_in_gray, afw, wider, occlusion, pose, points, mean_shapes, profiles, by_yaw]
MEASURES: dict[str, Callable[[Path, Subject], Figures]] = {
    measure.__name__: measure for measure in [*_ALL, turned_and_tight, face_free, speed]
}
