"""Follows faces through the frames of a video."""

from __future__ import annotations

import os
from typing import Unpack

from facefast._support.checks import check_count, check_optional_count, one_of
from facefast._tracking.following import Follower
from facefast.detector import ChannelOrder, Detector, Options
from facefast.faces import Faces
from facefast.image import ImageLike, is_array, load

# A known face needs only this share of the threshold.
_KEEP = 0.3


class Tracker:
    """Gives each face in a sequence of frames a steady box and a `track_id`. A cut ends all tracks.

    Args:
        model: a name or a path. The further options are `Detector`'s.
        every: the search for new faces is spread over so many frames, for which a face that enters
            may go unreported. By default it is from 12 for small frames to 30 from 720p on, where
            faces of four times `min_size` are searched for twice as often. The first frame of a
            shot is searched whole.
        patience: the frames for which a face that is not found is still reported where it should
            be, as `predicted`.
        memory: the frames after which a face that comes back where it was lost still has its id.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        *,
        every: int | None = None,
        patience: int = 10,
        memory: int = 150,
        **options: Unpack[Options],
    ) -> None:
        check_optional_count("every", every)
        check_count("patience", patience)
        check_count("memory", memory)
        self.every, self.patience, self.memory = every, patience, memory
        self.cut = False
        """Whether the latest frame was the first of a shot."""
        detector = Detector(model, **options)
        start, detector.threshold = detector.threshold, _KEEP * detector.threshold
        self._follower = Follower(
            detector,
            every=every,
            patience=patience,
            memory=memory,
            start=start,
            keep=detector.threshold,
        )

    def update(self, frame: ImageLike, *, channel_order: ChannelOrder = "rgb") -> Faces:
        """The faces in the next frame, the best first."""
        one_of("channel_order", channel_order, ["rgb", "bgr"])
        pixels = load(frame)
        self.cut = self._follower.advance(pixels)
        return self._follower.faces(pixels, channel_order if is_array(frame) else "rgb")
