"""What the samples of the proposer and of the nets share: which faces are drawn, and how squares
are cut from their photos. Points are complex numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facefast._native import CROP_FIELDS
from facefast.datasets.photo import Floats
from facefast.image import Pixels
from facefast.train.corpus import Corpus
from facefast.train.faces import FaceTable, rows_by_photo
from facefast.train.funnel.spoiling import Columns, Doubles
from facefast.train.rows import Rows
from facefast.train.shrinking import COPIES, STEP

Points = NDArray[np.complex128]

_SMALLEST_FACE = 8
# The shorter side of the smallest copy of a photo.
_NARROWEST = 8
_LENGTHS = "x", "y", "extent", "left", "top", "right", "bottom"
_PHOTOS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Frames(Rows):
    """Where squares lie in their photos."""

    photo: NDArray[np.intp]
    center: Points
    unit: Doubles
    """The length in the photo of one unit of the square's own coordinates."""
    roll: Doubles
    stretch: Doubles
    """Widens a square; a negative value mirrors it too."""

    def inward(self, places: Points) -> Points:
        """From the photos to the squares. The last axis counts the squares."""
        own = (places - self.center) * np.exp(-1j * self.roll) / self.unit
        return np.asarray(own.real / self.stretch + 1j * own.imag)

    def outward(self, places: Points) -> Points:
        own = places.real * self.stretch + 1j * places.imag
        return np.asarray(self.center + own * self.unit * np.exp(1j * self.roll))

    def seen(self, sizes: Doubles, roll: Doubles) -> Doubles:
        """The log width, log height and roll that faces have in the squares."""
        logs = np.log(sizes / np.column_stack([abs(self.stretch) * self.unit, self.unit]))
        turn = np.angle(np.exp(1j * (roll - self.roll)))
        return np.column_stack([logs, np.sign(self.stretch) * turn])


def as_points(pairs: Floats | Doubles) -> Points:
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1], np.complex128)


def stretches(mirrored: NDArray[np.bool_], rng: np.random.Generator) -> Doubles:
    return np.exp(rng.uniform(-0.1, 0.1, len(mirrored))) * np.where(mirrored, -1, 1)


def face_chances(corpus: Corpus, weights: Mapping[str, float]) -> Doubles:
    """How likely each face is to be drawn: those of each named set so many times as likely."""
    faces, sets = corpus.faces, corpus.summary
    of_photo = np.repeat(
        [weights.get(own["name"], 1) for own in sets], [own["photos"] for own in sets]
    )
    heights = faces.sizes[:, 1].astype(np.float64)
    # Small faces are the least exactly labelled, and profiles are few.
    chances = (heights / 36).clip(0.9, 1.5) * (1 + abs(np.nan_to_num(faces.yaw)) / 150)
    chances *= (of_photo * ~corpus.held_out)[faces.photo] * (
        heights >= min(_SMALLEST_FACE, heights.max())
    )
    return np.asarray(chances / chances.sum())


def upright_sizes(faces: FaceTable) -> Doubles:
    """The width and height of the tilted ellipse that a face's box bounds."""
    lean = np.sin(np.radians(faces.roll.astype(np.float64).clip(-25, 25)))[:, None] ** 2
    squares = faces.sizes**2
    upright = (squares * (1 - lean) - squares[:, ::-1] * lean) / (1 - 2 * lean)
    return np.asarray(np.sqrt(np.maximum(upright, 0.7 * squares)))


def cut(
    corpus: Corpus,
    frames: Frames,
    extent: float,
    spoils: Columns,
    keep: Callable[[NDArray[np.intp], Pixels, Floats], None],
) -> None:
    """Calls `keep` for each photo or shrunk copy with its squares' numbers, its pixels, and their
    rows for the engine. A square is `extent` units wide."""
    columns = {"x": frames.center.real, "y": frames.center.imag, "extent": frames.unit * extent}
    columns |= {"roll": frames.roll, "stretch": frames.stretch, **spoils}
    shrinking = np.minimum(spoils["shrinking"], corpus.sizes.min(axis=1)[frames.photo] / _NARROWEST)
    copy = (np.log(shrinking) / np.log(STEP)).clip(0, COPIES).astype(np.intp)
    columns |= {name: columns[name] / STEP**copy for name in _LENGTHS}
    source = frames.photo * (COPIES + 1) + copy
    order = np.argsort(source, kind="stable")
    rows = np.array([columns[name] for name in CROP_FIELDS], np.float32).T[order]
    runs = rows_by_photo(source[order])

    def of_photos(first: int) -> None:
        for number, run in runs[first : first + _PHOTOS_AT_ONCE]:
            keep(order[run], corpus.pixels(*divmod(number, COPIES + 1)), rows[run])

    list(corpus.map("cropping", of_photos, range(0, len(runs), _PHOTOS_AT_ONCE)))
