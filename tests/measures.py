"""The figures of docs/models.md. `python tests/measures.py DATA MODEL...` prints them."""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import facefast
from facefast.boxes import iou
from facefast.datasets import read_coco, read_fddb, read_folder
from facefast.evaluate import score_fddb, score_voc
from facefast.train.corpus import is_held_out


class Gray(facefast.Detector):
    def detect(self, image):
        return super().detect(Image.fromarray(image).convert("L"))


@cache
def fddb_curve(data, model, kind=facefast.Detector, min_size=None):
    detector = kind(model, min_size=min_size, threshold=0.02, style="fddb")
    return score_fddb(detector, read_fddb(data / "dev/fddb", range(1, 6)))


def fddb(data, model):
    """The rates at 0.1 false positives an image; precision and recall at the default threshold."""
    roc = fddb_curve(data, model)
    faces = sum(len(photo.boxes) for photo in read_fddb(data / "dev/fddb", range(1, 6)))
    last = np.flatnonzero(roc.thresholds >= 0.5)[-1]
    found = roc.discrete[last] * faces
    precision = found / (found + roc.false_positives[last])
    rate, continuous = roc.at_rate(0.1)
    return {"rate": rate, "continuous": continuous, "precision": precision, "recall": found / faces}


def fddb_in_gray(data, model):
    return {"rate": fddb_curve(data, model, Gray).at_rate(0.1)[0]}


def afw(data, model):
    detector = facefast.Detector(model, threshold=0.02, style="afw")
    return {"ap": score_voc(detector, read_coco(data / "dev/afw/faces.json"))}


def wider(data, model):
    detector, path = facefast.Detector(model, threshold=0.02), data / "dev/wider/faces.json"
    return {part: score_voc(detector, read_coco(path, part)) for part in ("easy", "medium", "hard")}


def pose(data, model):
    """Mean errors over the faces found: points in units of the root of the box's area."""
    detector, points, yaws = facefast.Detector(model), [], []
    photos = read_coco(data / "landmarks/aflw_dev/faces.json")
    for photo in photos:
        faces = detector.detect(photo.path)
        for box, truth, yaw in zip(photo.boxes, photo.points, photo.yaw, strict=True):
            if (overlaps := iou(box[None], faces.xyxy)[0]).max(initial=0) >= 0.5:
                face, size = faces[overlaps.argmax()], np.sqrt((box[2:] - box[:2]).prod())
                points.append(np.linalg.norm(face.landmarks - truth, axis=1).mean() / size)
                yaws.append(abs(face.yaw - yaw))
    found = len(points) / sum(len(photo.boxes) for photo in photos)
    return {"found": found, "point_error": np.mean(points), "yaw_error": np.nanmean(yaws)}


def profiles(data, model):
    """HPID's boxes are small and uneven: the best detection must hold the centre of one."""
    path, detector, found = data / "dev/hpid/faces.json", facefast.Detector(model), []
    pitch = {
        label["image_id"]: label["pitch"] for label in json.loads(path.read_text())["annotations"]
    }
    for photo, image in zip(read_coco(path), json.loads(path.read_text())["images"], strict=True):
        if abs(pitch[image["id"]]) <= 30:
            truth, best = photo.boxes[0].reshape(2, 2), detector.detect(photo.path).xyxy[:1]
            low, high, center = best[:, :2], best[:, 2:], truth.mean(axis=0)
            small = (high - low).prod(axis=1) <= 4 * (truth[1] - truth[0]).prod()
            found.append((small & ((low <= center) & (center <= high)).all(axis=1)).any())
    return {"found": np.mean(found)}


def turned_and_tight(data, model):
    """The share of 300-W's faces found when turned by 45 degrees each way, and cut to their box."""
    detector, turned, tight = facefast.Detector(model), [], []
    for photo in read_coco(data / "landmarks/300w_dev/faces.json"):
        picture, box = Image.fromarray(facefast.load(photo.path)), photo.boxes[0]
        for angle in (-45, 45):
            center = tuple((box[:2] + box[2:]) / 2)
            faces = detector.detect(picture.rotate(angle, Image.Resampling.BICUBIC, center=center))
            turned.append(iou(box[None], faces.xyxy).max(initial=0) >= 0.5)
        cut = picture.crop(tuple(box.clip(0, picture.size * 2)))
        whole = np.float32([[0, 0, *cut.size]])
        tight.append(iou(whole, detector.detect(cut).xyxy).max(initial=0) >= 0.5)
    return {"turned": np.mean(turned), "tight": np.mean(tight)}


def face_free(data, model):
    """The share of face-free photos, among those kept from training, that get no detection."""
    detector = facefast.Detector(model)
    share = detector.info["recipe"]["data"]["validation"]
    photos = [photo for photo in read_folder(data / "negatives") if is_held_out(photo, share)]
    return {"clean": np.mean([len(detector.detect(photo.path)) == 0 for photo in photos])}


MEASURES = [fddb, fddb_in_gray, afw, wider, pose, profiles, turned_and_tight, face_free]

if __name__ == "__main__":
    for name in sys.argv[2:]:
        for measure in MEASURES:
            figures = measure(Path(sys.argv[1]), name).items()
            print(name, measure.__name__, *(f"{key}={value:.4f}" for key, value in figures))
