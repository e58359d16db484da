"""Decides what to hide in each frame of a video."""

from __future__ import annotations

import copy
import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from facefast._hiding.bridging import Bridges, Moment
from facefast._hiding.glimpses import Glimpse
from facefast._hiding.marks import Sheet, marks_of
from facefast._hiding.panorama import seam_faces
from facefast._hiding.weighing import DISCOUNT, MOST_FAVOR, favored, scaled
from facefast._tracking.following import Follower
from facefast.detector import Detector, Options
from facefast.faces import Faces
from facefast.hiding import DOUBT, ROTATIONS
from facefast.image import Pixels, load

if TYPE_CHECKING:
    from facefast.video import Frame

# Each frame gives a face another chance, so a lone box gets only this share of a photo's favor.
_FAVOR = 0.25
# Two boxes are two faces unless they share this much of the larger: a small box may outrank a large
# face that it lies in, but cannot hide it.
_OF_LARGER = 0.25
# In frames: how long a lost face is looked for in each, and how long it keeps its id.
_PATIENCE, _MEMORY = 3, 150


def cover(
    frames: Iterable[Frame], model: str | os.PathLike[str], options: Options
) -> Iterator[Sheet]:
    """A sheet for each frame, some seconds after the frame is read."""
    watcher = _Watcher(Detector(model, **{"rotations": ROTATIONS, **options}))
    bridges = Bridges(watcher.threshold)
    for number, frame in enumerate(frames):
        yield from bridges.add(watcher.moment(frame, number))
    yield from bridges.finish()


class _Watcher:
    """Searches much harder than a `Tracker`, and follows doubtful faces too.

    Each frame is searched upright. In every second one the smallest faces are passed over, and the
    time goes to one of the other rotations.
    """

    def __init__(self, detector: Detector) -> None:
        self.threshold = detector.threshold
        self._doubt = detector.threshold = min(DOUBT, self.threshold)
        self._follower = Follower(
            detector,
            patience=_PATIENCE,
            memory=_MEMORY,
            start=self._doubt,
            keep=self.threshold,
            of_larger=_OF_LARGER,
        )
        self._upright, *turned = (copy.copy(detector) for _ in detector.rotations)
        for own, angle in zip((self._upright, *turned), detector.rotations, strict=True):
            own.rotations = (angle,)
        self._upright.threshold /= MOST_FAVOR
        self._turned, self._odd = deque(turned), False

    def moment(self, frame: Frame, number: int) -> Moment:
        pixels, (height, width) = load(frame.pixels), frame.pixels.shape[:2]
        cut = self._follower.advance(pixels)
        faces = self._follower.faces(pixels, "rgb", self._search(pixels, cut))
        marks = [
            mark for mark, face in zip(marks_of(faces), faces, strict=True) if not face.predicted
        ]
        sheet = Sheet(width, height, marks, number, round(float(frame.time), 6))
        pan = np.array(self._follower.pan(), np.float32)
        return Moment(sheet, float(frame.time), Glimpse(pixels), cut, pan)

    def _search(self, pixels: Pixels, cut: bool) -> Faces:
        self._odd = not (self._odd or cut)
        detectors = [self._upright, *self._turned] if cut else [self._upright]
        if self._odd and self._turned:
            self._turned.rotate()
            detectors = [self._upright.within(2 * self._upright.min_size, 1e9), self._turned[0]]
        upright, *turned = (detector.detect(pixels) for detector in detectors)
        found = [faces[scaled(faces, DISCOUNT).confidence >= self.threshold] for faces in turned]
        for faces in (upright, seam_faces(self._upright, pixels)):
            raised = favored(faces, self._upright.rotations[0] % 180 > 0, _FAVOR)
            kept = (raised.confidence >= self.threshold) | (faces.confidence >= self._doubt)
            found.append(raised[kept])
        return Faces.join(found)
