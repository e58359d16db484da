"""Follows faces through the frames of a video."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from facefast.boxes import iou
from facefast.checks import check_count, one_of
from facefast.detector import ChannelOrder, Detector, Options
from facefast.faces import Faces
from facefast.image import ImageLike, Pixels, is_array, load

# A look near a track covers this many face heights on each side of its box, and these sizes.
_REACH, _SIZES = 0.45, (0.72, 1.35)
# A look costs about as much as searching this many pixels of a frame.
_LOOK_PIXELS = 40_000
# A known face needs only this share of the threshold, and this overlap with where it should be.
_KEEP, _SAME_FACE = 0.3, 0.15
# A box follows a jump of this share of its height at once, and smaller ones at least this much.
_JUMP, _LEAST_GAIN = 0.12, 0.25


@dataclass(eq=False)
class _Track:
    face: Faces
    """The latest detection, with the track's id."""
    box: NDArray[np.float32]
    velocity: NDArray[np.float32]
    missed: int = 0

    def advance(self) -> None:
        self.box = self.box + np.concatenate([self.velocity] * 2)
        self.velocity = self.velocity * np.float32(0.8 if self.missed else 1)
        self.missed += 1

    def correct(self, face: Faces) -> None:
        error = face.xyxy[0] - self.box
        shift, height = (error[:2] + error[2:]) / 2, self.box[3] - self.box[1]
        gain = min(max(float(np.abs(error).sum() / (4 * _JUMP * height)), _LEAST_GAIN), 1)
        self.box = self.box + gain * error
        self.velocity = self.velocity + gain * shift / (2 * self.missed)
        self.face, self.missed = replace(face, track_id=self.face.track_id), 0

    def report(self, width: int, height: int) -> Faces:
        moved = self.box - self.face.xyxy[0]
        box = np.minimum(np.maximum(self.box, 0), np.array([width, height] * 2, np.float32))
        return replace(self.face.shifted((moved[:2] + moved[2:]) / 2), xyxy=box[None])


class Tracker:
    """Gives each face in a sequence of frames a steady box and a `track_id`.

    Most frames are searched only near the known faces.

    Args:
        model: a name or a path. The further options are `Detector`'s.
        every: the whole frame is searched this often, and whenever a face is lost. A face that
            enters may go unreported until then.
        patience: the frames for which a face that is not found is still reported, where it should
            be, and keeps its id.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        *,
        every: int = 12,
        patience: int = 10,
        **options: Unpack[Options],
    ) -> None:
        check_count("every", every)
        check_count("patience", patience)
        self.every, self.patience = every, patience
        self._detector = Detector(model, **options)
        self._threshold = self._detector.threshold
        self._detector.threshold *= _KEEP
        self._tracks: list[_Track] = []
        self._nothing = self._detector.detect(np.zeros((1, 1), np.uint8))
        self._nothing = replace(self._nothing, track_id=np.zeros(0, np.int64))
        self._ids = self._until_search = 0
        self._shape: tuple[int, ...] = ()

    def update(self, frame: ImageLike, *, channel_order: ChannelOrder = "rgb") -> Faces:
        """The faces in the next frame, the best first."""
        one_of("channel_order", channel_order, ["rgb", "bgr"])
        pixels, order = load(frame), channel_order if is_array(frame) else "rgb"
        height, width = pixels.shape[:2]
        if (height, width) != self._shape:
            self._shape, self._tracks, self._until_search = (height, width), [], 0
        for track in self._tracks:
            track.advance()
        crowded = len(self._tracks) * _LOOK_PIXELS > width * height
        if self._until_search <= 0 or crowded or not self._look_near(pixels, order):
            self._search(pixels, order)
            self._until_search = self.every
        self._until_search -= 1

        self._tracks = [track for track in self._tracks if track.missed <= self.patience]
        faces = Faces.join(
            [track.report(width, height) for track in self._tracks] or [self._nothing]
        )
        return faces[np.flatnonzero((faces.xyxy[:, 2:] > faces.xyxy[:, :2]).all(axis=1))]

    def _look_near(self, pixels: Pixels, order: ChannelOrder) -> bool:
        """Whether every face of the last frame is found again. If not, nothing is changed."""
        found = Faces.join(
            [self._look(track.box, pixels, order) for track in self._tracks] or [self._nothing]
        )
        # Two looks may have seen one face.
        if len(found) > 1:
            found = found[np.tril(iou(found.xyxy, found.xyxy), -1).max(axis=1) <= 0.4]
        pairs = self._pair(found)
        if any(track.missed == 1 and i not in pairs for i, track in enumerate(self._tracks)):
            return False
        for track, face in pairs.items():
            self._tracks[track].correct(found[face : face + 1])
        return True

    def _look(self, box: NDArray[np.float32], pixels: Pixels, order: ChannelOrder) -> Faces:
        size = float((box[2:] - box[:2]).max())
        left, top, right, bottom = (
            (box + _REACH * size * np.array([-1, -1, 1, 1])).clip(0).astype(int)
        )
        region = pixels[top:bottom, left:right]
        detector = self._detector.within(_SIZES[0] * size, _SIZES[1] * size)
        faces = detector.detect(region if region.size else pixels[:1], channel_order=order)
        return faces.shifted(np.array([left, top], np.float32))

    def _search(self, pixels: Pixels, order: ChannelOrder) -> None:
        found = self._detector.detect(pixels, channel_order=order)
        pairs = self._pair(found)
        for track, face in pairs.items():
            self._tracks[track].correct(found[face : face + 1])
        for i in sorted(
            set(np.flatnonzero(found.confidence >= self._threshold)) - {*pairs.values()}
        ):
            self._ids += 1
            new = replace(found[i : i + 1], track_id=np.array([self._ids]))
            self._tracks.append(_Track(new, new.xyxy[0], np.zeros(2, np.float32)))

    def _pair(self, found: Faces) -> dict[int, int]:
        """For each track the face that it takes, the closest pairs first."""
        boxes = np.array([track.box for track in self._tracks], np.float32).reshape(-1, 4)
        overlaps, pairs, taken = iou(boxes, found.xyxy), dict[int, int](), set[Any]()
        near = np.argwhere(overlaps > _SAME_FACE)
        for track, face in near[np.argsort(-overlaps[tuple(near.T)], kind="stable")].tolist():
            if track not in pairs and face not in taken:
                pairs[track] = face
                taken.add(face)
        return pairs
