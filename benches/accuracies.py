"""Any detector's accuracy on a set. The peers' is kept in pytest's cache."""

import hashlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import peers

import facefast
from facefast.evaluate.detections import Found
from facefast.evaluate.styles import adjusted
from facefast.experiments.sets import accuracy, photos_of


def in_bgr(photo):
    pixels = facefast.load(photo.path)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR if pixels.ndim == 3 else cv2.COLOR_GRAY2BGR)


def scored(data, name, found):
    """Every detector's boxes get one shift and scale toward the set's style."""
    photos = photos_of(data, name)
    return accuracy(name, photos, adjusted(photos, found))


def of_peer(store, data, name, setting):
    """Its boxes are kept until its files or the photos change, and its figures until the labels or
    the scoring do too."""

    def kept(key, compute):
        if (value := store.get(key, None)) is None:
            store.set(key, value := compute())
        return value

    def detections():
        detect = peers.nets().peer(*setting)
        return [detect(in_bgr(photo)).round(6).tolist() for photo in photos_of(data, name)]

    def figures():
        return scored(data, name, [_found(rows) for rows in kept(f"{key}/boxes", detections)])

    inputs, scoring = _digests(data, name)
    key = f"peers/{name}-{inputs}/{setting[0]}-{setting[1]}"
    return kept(f"{key}/{scoring}", figures)


def _found(rows):
    table = np.reshape(sorted(rows, key=lambda row: -row[4]), (-1, 5))
    return Found(np.float32(np.hstack([table[:, :2], table[:, :2] + table[:, 2:4]])), table[:, 4])


@cache
def _digests(data, name):
    package = Path(facefast.__file__).parent
    weights = [path for path in peers.folder().iterdir() if path.suffix not in ("", ".md")]
    labels = [*data.glob("dev/*/faces.json"), *data.glob("dev/fddb/FDDB-folds/*")]
    code = [*package.glob("evaluate/*.py"), *package.glob("datasets/*.py"), Path(__file__)]
    pictures = [photo.path for photo in photos_of(data, name)]
    return _digest([*sorted(weights), *pictures]), _digest([*sorted(labels), *sorted(code)])


def _digest(paths):
    digest = hashlib.sha256()
    for path in paths:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
