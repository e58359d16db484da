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
from facefast._hiding.weighing import DISCOUNT, DOUBT, favored, most_favor, scaled
from facefast._tracking.following import Follower
from facefast.detector import Detector, Options
from facefast.faces import Faces
from facefast.hiding import ROTATIONS
from facefast.image import Pixels, load

if TYPE_CHECKING:
    from facefast.video import Frame

# Each frame gives a face another chance, so a lone box gets only this share of a photo's favor.
# The smallest faces get no second opinion here, and may be favored so many times.
_FAVOR, _SMALL_FAVOR = 0.25, 12
# Two boxes are two faces unless they share this much of the larger: a small box may outrank a large
# face that it lies in, but cannot hide it.
_OF_LARGER = 0.25
# In frames: how long a lost face is looked for in each, and how long it keeps its id.
_PATIENCE, _MEMORY = 3, 150
# A rotation is usual for so many seconds, once it has faces of this confidence, and half as many as
# any other.
_USUAL, _SURE = 3.0, 0.85


def cover(
    frames: Iterable[Frame], model: str | os.PathLike[str], options: Options
) -> Iterator[Sheet]:
    """A sheet for each frame, some seconds after the frame is read."""
    options = {"rotations": ROTATIONS, **options}
    watcher = _Watcher(Detector(model, **options))
    bridges = Bridges(watcher.threshold)
    for number, frame in enumerate(frames):
        yield from bridges.add(watcher.moment(frame, number))
    yield from bridges.finish()


class _Watcher:
    """Searches much harder than a `Tracker`, and follows doubtful faces too.

    Each frame is searched upright. In every second one the smallest faces are passed over, and the
    time goes to one of the other rotations. A rotation at which faces have lately lain is usual,
    and is searched as the upright one is.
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
        self._detectors = {angle: copy.copy(detector) for angle in detector.rotations}
        for angle, own in self._detectors.items():
            own.rotations = (angle,)
        self._first, *rest = detector.rotations
        self._turns, self._odd = deque(rest), False
        self._until = dict[int, float]()
        """For a rotation at which faces have lain, the time up to which it stays usual."""

    def moment(self, frame: Frame, number: int) -> Moment:
        pixels, time = load(frame.pixels), float(frame.time)
        cut = self._follower.advance(pixels)
        faces = self._follower.faces(pixels, "rgb", self._search(pixels, time, cut))
        quarters = np.rint(faces.roll[faces.confidence >= _SURE] / 90).astype(int) % 4
        for quarter, count in enumerate(counts := np.bincount(quarters)):
            if 2 * count >= counts.max():
                self._until[90 * quarter] = time + _USUAL
        marks = [
            mark for mark, face in zip(marks_of(faces), faces, strict=True) if not face.predicted
        ]
        sheet = Sheet(pixels.shape[1], pixels.shape[0], marks, number, round(time, 6))
        return Moment(sheet, time, Glimpse(pixels), cut, np.array(self._follower.pan(), np.float32))

    def _search(self, pixels: Pixels, time: float, cut: bool) -> Faces:
        self._odd = not (self._odd or cut) and bool(self._turns)
        self._turns.rotate(self._odd)
        found = list[Faces]()
        for angle, detector in self._detectors.items():
            due = cut or (self._odd and angle == self._turns[0])
            if angle == self._first or time < self._until.get(angle, time):
                found += self._searched_hard(detector, pixels, coarse=self._odd and not due)
            elif due:
                faces = detector.detect(pixels)
                found.append(faces[scaled(faces, DISCOUNT).confidence >= self.threshold])
        return Faces.join(found)

    def _searched_hard(self, detector: Detector, pixels: Pixels, coarse: bool) -> Iterator[Faces]:
        keen = copy.copy(detector)
        keen.threshold /= most_favor(_SMALL_FAVOR)
        sized = keen.within(2 * keen.min_size, keen.max_size) if coarse else keen
        for faces in (sized.detect(pixels), seam_faces(keen, pixels)):
            raised = favored(faces, keen.rotations[0] % 180 > 0, _FAVOR, _SMALL_FAVOR)
            yield raised[(raised.confidence >= self.threshold) | (faces.confidence >= self._doubt)]
