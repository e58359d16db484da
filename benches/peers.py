"""The detectors that facefast is timed beside, each on one thread."""

import importlib.util
import os
from functools import cache
from pathlib import Path

import cv2
import dlib
import pytest

cv2.setNumThreads(1)
_HOG = dlib.get_frontal_face_detector()
_HAAR = cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")


def hog(picture):
    return _HOG(picture, 0)


def haar(picture):
    gray = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if picture.ndim == 3 else picture
    return _HAAR.detectMultiScale(gray, 1.1, minSize=(24, 24))


def folder():
    """Where the nets of other projects are kept, as docs/benchmarks.md describes."""
    if not os.environ.get("FACEFAST_PEERS"):
        pytest.skip("needs the other detectors: set FACEFAST_PEERS to their folder")
    return Path(os.environ["FACEFAST_PEERS"])


@cache
def nets():
    """That folder's `peers.py`, which has `peer`, `FRONTIER` and `lead`."""
    spec = importlib.util.spec_from_file_location("peer_nets", folder() / "peers.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
