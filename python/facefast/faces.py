"""What a detection returns."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import NDArray

from facefast.alignment import aligned
from facefast.image import ImageLike, Pixels, load
from facefast.points import five


@dataclass(frozen=True, eq=False)
class Face:
    """One face. `box` is left, top, right, bottom in pixels; angles are in degrees."""

    box: tuple[float, float, float, float]
    confidence: float
    landmarks: NDArray[np.float32]
    yaw: float
    roll: float
    component: int
    parts: NDArray[np.float32]

    def crop(self, image: ImageLike, *, align: bool = False, size: int = 112) -> Pixels:
        """A copy of the pixels that the box touches.

        With `align`, the upright square of `size` pixels that recognition models expect.
        """
        if align:
            return aligned(load(image), five(self.landmarks), size)
        left, top, right, bottom = self.box
        return load(image)[int(top) : math.ceil(bottom), int(left) : math.ceil(right)].copy()

    def to_dict(self) -> dict[str, Any]:
        """Plain lists and floats, ready for `json.dumps`."""
        parts = {"component": self.component, "parts": self.parts.tolist()}
        return {
            "box": list(self.box),
            "confidence": self.confidence,
            "landmarks": self.landmarks.tolist(),
            "yaw": self.yaw,
            "roll": self.roll,
            **(parts if len(self.parts) else {}),
        }


@dataclass(frozen=True, eq=False)
class Faces:
    """The faces in one picture as parallel arrays, the best first."""

    xyxy: NDArray[np.float32]
    """(n, 4): left, top, right, bottom, clipped to the picture."""
    confidence: NDArray[np.float32]
    """(n,): from 0 to 1."""
    landmarks: NDArray[np.float32]
    """(n, 5, 2): the eyes, the nose and the mouth corners; of a pair, the picture's left first.
    (n, 68, 2) if the detector is asked for 68."""
    yaw: NDArray[np.float32]
    """(n,): degrees, positive when the nose points to the picture's left."""
    roll: NDArray[np.float32]
    """(n,): degrees, positive clockwise."""
    component: NDArray[np.int32]
    """(n,): the component or view of the model that found the face."""
    parts: NDArray[np.float32]
    """(n, parts, 4): the boxes of a deformable part model's parts. Other models have none."""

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
        columns = [getattr(self, field.name)[index] for field in fields(self)]
        box, confidence, points, yaw, roll, component, parts = columns
        if confidence.ndim:
            return Faces(*columns)
        return Face(
            tuple(box.tolist()),
            float(confidence),
            points,
            float(yaw),
            float(roll),
            int(component),
            parts,
        )

    def to_dicts(self) -> list[dict[str, Any]]:
        """A plain dictionary for each face, ready for `json.dumps`."""
        return [face.to_dict() for face in self]
