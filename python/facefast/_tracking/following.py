"""The engine's tracker, run with a `Detector`'s model and options."""

from __future__ import annotations

from facefast import _native
from facefast.detector import ChannelOrder, Detector
from facefast.faces import Faces
from facefast.image import Pixels


class Follower:
    """Each frame goes to `advance`, and then to `faces`. The arguments are the engine's `Settings`,
    and the detector's threshold is the least confidence of any face that a search gives."""

    def __init__(
        self,
        detector: Detector,
        *,
        patience: int,
        memory: int,
        start: float,
        keep: float,
        every: int | None = None,
        of_larger: float = 0,
    ) -> None:
        self._detector = detector
        self._engine = _native.Tracker(
            detector._model,
            every=every,
            patience=patience,
            memory=memory,
            start=start,
            keep=keep,
            of_larger=of_larger,
            **detector._engine_options(),
        )
        self.advance, self.pan = self._engine.advance, self._engine.pan

    def faces(self, pixels: Pixels, order: ChannelOrder, found: Faces | None = None) -> Faces:
        """A caller that has searched the frame gives what it has `found`."""

        def turned(region: list[int], min_size: float, max_size: float) -> Faces:
            (left, top, right, bottom), narrow = region, self._detector.within(min_size, max_size)
            return narrow.detect(pixels[top:bottom, left:right], channel_order=order)

        search = None if self._detector.rotations == (0,) else turned
        return Faces(**self._engine.faces(pixels, order == "bgr", found, search))
