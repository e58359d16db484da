"""The figures that docs/models.md and docs/experiments.md give. Each measure takes the data folder
and a detector, and returns named numbers."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy.stats import bootstrap

from facefast._geometry.boxes import iou
from facefast._support.parallel import ordered_map
from facefast.datasets import Photo, read_coco, read_folder
from facefast.evaluate.detections import Found
from facefast.evaluate.fddb import fddb_roc
from facefast.evaluate.landmarks import landmark_errors
from facefast.evaluate.run import run
from facefast.evaluate.scores import judged, score
from facefast.evaluate.styles import adjusted
from facefast.experiments.sets import accuracy, photos_of, read_set
from facefast.experiments.spoilings import SPOILINGS, plain
from facefast.experiments.subject import Figures, Subject
from facefast.image import load
from facefast.train.corpus import is_held_out
from facefast.train.shapes import in_box_units, in_pixels


def fddb(data: Path, subject: Subject, gray: bool = False) -> Figures:
    """The rates at 0.1 false positives an image; precision and recall at the default threshold."""
    photos = photos_of(data, "fddb")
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
    photos = photos_of(data, "afw")
    return accuracy("afw", photos, subject.find(photos, style="afw"))


def wider(data: Path, subject: Subject) -> Figures:
    photos = photos_of(data, "wider")
    return accuracy("wider", photos, subject.find(photos))


def covered(data: Path, subject: Subject) -> Figures:
    """On MAFA, whose boxes have a style of their own: ours get one shift and scale toward it."""
    photos = photos_of(data, "covered")
    return accuracy("covered", photos, adjusted(photos, subject.find(photos)))


def spoiled(data: Path, subject: Subject) -> Figures:
    """Of AFW's faces from 80 px, the share found as they are; and the number found under each
    spoiling, over the number found as they are."""
    detector = subject.detector()

    def found(photo: Photo) -> list[list[bool]]:
        picture, hits = Image.fromarray(load(photo.path)), []
        for box in photo.from_height(80).boxes:
            sample = plain(picture, box)
            views = [sample, *(spoil(*sample) for spoil in SPOILINGS)]
            overlaps = (iou(own[None], detector.detect(view).xyxy) for view, own in views)
            hits.append([own.max(initial=0) >= 0.5 for own in overlaps])
        return hits

    rows = [row for own in ordered_map(found, photos_of(data, "afw")) for row in own]
    unspoiled, *shares = np.mean(rows, axis=0)
    names = [spoil.__name__ for spoil in SPOILINGS]
    return {"plain": unspoiled, **dict(zip(names, shares / unspoiled, strict=True))}


def skin(data: Path, subject: Subject) -> Figures:
    """Of WIDER's faces from 40 px, the share found with light skin (Fitzpatrick I to III) and with
    dark (IV to VI). `gap` is light less dark. Its 95% interval comes from resampling whole photos,
    since the faces of one photo share its light and blur."""
    sized = (photo.from_height(40) for photo in photos_of(data, "wider"))
    photos = [own for photo in sized if len((own := photo.only(photo.attribute("skin") > 0)).boxes)]
    # For each photo: light and dark faces, missed and found.
    counts = {photo: np.zeros((2, 2)) for photo in photos}
    for photo, i, face in subject.matches(photos):
        counts[photo][int(photo.attribute("skin")[i] > 3), int(face is not None)] += 1
    table = np.array(list(counts.values()))

    def recalls(chosen: Any) -> Any:
        total = table[chosen].sum(axis=0)
        return total[:, 1] / total.sum(axis=1)

    every = np.arange(len(table))
    (light, dark), faces = recalls(every), table.sum(axis=(0, 2))
    low, high = bootstrap(
        (every,), lambda own: np.subtract(*recalls(own)), method="percentile", random_state=0
    ).confidence_interval
    figures = {"light": light, "dark": dark, "light_faces": faces[0], "dark_faces": faces[1]}
    return figures | {"gap": light - dark, "gap_low": low, "gap_high": high}


def covering(data: Path, subject: Subject) -> Figures:
    """How often `occlusion` is on the wrong side of 0.5, over the faces found: on WIDER's faces
    from 40 px that are clear, partly and heavily covered, and on MAFA's faces behind a mask."""

    def errors(photos: Sequence[Photo]) -> dict[float, float]:
        wrong = defaultdict(list)
        for photo, i, face in subject.matches(photos):
            if face is not None and (level := float(photo.attribute("occlusion")[i])) >= 0:
                wrong[level].append(abs(np.round(face.occlusion) - (level > 0)))
        return {level: float(np.mean(own)) for level, own in wrong.items()}

    sized = (photo.from_height(40) for photo in photos_of(data, "wider"))
    own = errors([photo for photo in sized if len(photo.boxes)])
    figures = {f"{name}_error": own[i] for i, name in enumerate(["clear", "partial", "heavy"])}
    return figures | {"masked_error": errors(photos_of(data, "covered"))[2]}


def occlusion(data: Path, subject: Subject) -> Figures:
    """Of the faces from 40 px in `dev/wider`, the share found with one false positive an image."""
    photos = [photo.from_height(40) for photo in read_set(data, "wider")]
    scores = score(photos, subject.find(photos), "voc", ["occlusion"])["sets"]["all"]
    return {name: own["rate"]["1"] for name, own in scores["by"]["occlusion"].items()}


def pose(data: Path, subject: Subject) -> Figures:
    """Mean errors over the faces found: points in units of the root of the box's area."""
    errors, faces = [], 0
    for photo, i, face in subject.matches(read_coco(data / "landmarks/aflw_dev/faces.json")):
        faces += 1
        if face is not None:
            size = np.sqrt((photo.boxes[i, 2:] - photo.boxes[i, :2]).prod())
            point = np.linalg.norm(face.landmarks - photo.points[i], axis=1).mean() / size
            pitch = face.pitch - photo.attribute("pitch")[i]
            errors.append((point, face.yaw - photo.yaw[i], pitch))
    names = ("point_error", "yaw_error", "pitch_error")
    means = map(_mean_of_known, np.abs(errors).T)
    return {"found": len(errors) / faces, **dict(zip(names, means, strict=True))}


def _mean_of_known(values: Sequence[float]) -> float:
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan


def nodding(data: Path, subject: Subject) -> Figures:
    """The mean error of the best face's pitch, on HPID's poses with a pitch within 60 degrees and a
    yaw within 45. Its people aimed their heads at marks, so its angles are rough."""
    detector, photos = subject.detector(), read_coco(data / "dev/hpid/faces.json")
    photos = [p for p in photos if abs(p.attribute("pitch")[0]) <= 60 and abs(p.yaw[0]) <= 45]

    def error(photo: Photo) -> float:
        faces = detector.detect(photo.path)
        return float(abs(faces.pitch[0] - photo.attribute("pitch")[0])) if len(faces) else np.nan

    return {"pitch_error": _mean_of_known(list(ordered_map(error, photos)))}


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
            picture.crop(tuple(box.clip(0, picture.size * 2).tolist())),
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
    pictures, find = [load(photo.path) for photo in photos_of(data, "fddb")[::20]], subject.finder()
    find(pictures[0])
    start = time.process_time()
    for pixels in pictures:
        find(pixels)
    return {"ms": 1e3 * (time.process_time() - start) / len(pictures)}


MEASURES: dict[str, Callable[[Path, Subject], Figures]] = {
    measure.__name__: measure
    for measure in [
        *(fddb, fddb_in_gray, afw, wider, covered, spoiled, skin, occlusion, covering),
        *(pose, nodding, points, mean_shapes, profiles, by_yaw, turned_and_tight, face_free, speed),
    ]
}
