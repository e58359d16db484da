"""What a detection returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from facefast.alignment import aligned
from facefast.image import ImageLike, Pixels, load


@dataclass(frozen=True, eq=False)
class Face:
    """One face. `box` is left, top, right, bottom in pixels; angles are in degrees."""

    box: tuple[float, float, float, float]
    confidence: float
    landmarks: NDArray[np.float32]
    yaw: float
    roll: float

    def crop(self, image: ImageLike, *, align: bool = False, size: int = 112) -> Pixels:
        """A copy of the pixels that the box touches.

        With `align`, the upright square of `size` pixels that recognition models expect.
        """
        if align:
            return aligned(load(image), self.landmarks, size)
        left, top, right, bottom = self.box
        return load(image)[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].copy()

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and floats, ready for `json.dumps`."""
        return {
            "box": list(self.box),
            "confidence": self.confidence,
            "landmarks": self.landmarks.tolist(),
            "yaw": self.yaw,
            "roll": self.roll,
        }


@dataclass(frozen=True, eq=False)
class Faces:
    """The faces in one picture as parallel arrays, the best first."""

    xyxy: NDArray[np.float32]
    """(n, 4): left, top, right, bottom, clipped to the picture."""
    confidence: NDArray[np.float32]
    """(n,): from 0 to 1."""
    landmarks: NDArray[np.float32]
    """(n, 5, 2): the eyes, the nose and the mouth corners; of a pair, the picture's left first."""
    yaw: NDArray[np.float32]
    """(n,): degrees, positive when the nose points to the picture's left."""
    roll: NDArray[np.float32]
    """(n,): degrees, positive clockwise."""

    def __len__(self) -> int:
        return len(self.confidence)

    def __iter__(self) -> Iterator[Face]:
        return (self[i] for i in range(len(self)))

    @overload
    def __getitem__(self, index: slice | list[int] | NDArray[Any]) -> Faces: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, index: SupportsIndex) -> Face: ...
    def __getitem__(self, index: Any) -> Face | Faces:
        """One face for an integer; several for a slice, a mask or a list of indices."""
        box, confidence, landmarks, yaw, roll = (
            column[index]
            for column in (self.xyxy, self.confidence, self.landmarks, self.yaw, self.roll)
        )
        if confidence.ndim:
            return Faces(box, confidence, landmarks, yaw, roll)
        return Face(tuple(box.tolist()), float(confidence), landmarks, float(yaw), float(roll))

    def to_dicts(self) -> list[dict[str, Any]]:
        """A plain dictionary for each face, ready for `json.dumps`."""
        return [face.to_dict() for face in self]
