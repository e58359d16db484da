"""One round's crops for a net, and what it should say of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facefast._native import crops
from facefast.datasets.photo import Floats
from facefast.train.corpus import Corpus
from facefast.train.faces import FaceTable, rows_by_photo
from facefast.train.funnel.backgrounds import Backgrounds
from facefast.train.funnel.recipe import Net
from facefast.train.funnel.spoiling import spoil

Doubles = NDArray[np.float64]

_FACE_SHARE = 0.42

# At a jitter of 1, the standard deviations of a crop's shift in face heights, of the log of its
# size, and of its roll in radians.
_JITTER = np.array([0.1, 0.1, 0.16, 0.3])
_BACKGROUND_JITTER = 0.45


@dataclass(frozen=True, eq=False)
class Samples:
    """The faces come first, and then the backgrounds."""

    crops: NDArray[np.uint8]
    shapes: Floats
    """For each face, the outputs after the score. What is not known is NaN."""
    backgrounds: NDArray[np.intp]
    """The rows of the pool that were drawn."""


def draw_samples(
    corpus: Corpus,
    faces: FaceTable,
    pool: Backgrounds,
    net: Net,
    context: float,
    count: int,
    smeared: float,
    rng: np.random.Generator,
) -> Samples:
    # Small faces are the most, but the least exactly labelled; profiles are few.
    weights = (faces.sizes[:, 1].astype(np.float64) / 40).clip(0.3, 1.8) * (
        1 + abs(faces.yaw) / 120
    )
    faces = faces[rng.choice(len(faces), round(count * _FACE_SHARE), p=weights / weights.sum())]
    drawn = pool.draw(count - len(faces), rng)

    sizes = _upright_sizes(faces)
    true = np.column_stack([faces.centers, sizes[:, 1], np.radians(faces.roll)])
    strength = np.append(
        rng.uniform(min(net.jitter), max(net.jitter), len(faces)), [_BACKGROUND_JITTER] * len(drawn)
    )
    frames = _jittered(np.vstack([true, pool.frames[drawn]]), strength, rng)
    mirrored = np.append(faces.mirrored, rng.random(len(drawn)) < 0.5)
    stretch = np.exp(rng.uniform(-0.1, 0.1, count)) * np.where(mirrored, -1, 1)

    spoils = spoil(frames, smeared, rng)
    rows = np.column_stack([frames, stretch, spoils]).astype(np.float32)
    photos = np.append(faces.photo, pool.photo[drawn])
    order = np.argsort(photos, kind="stable")
    pixels = np.empty((count, net.inputs), np.uint8)

    def fill(run: tuple[int, slice]) -> None:
        own = order[run[1]]
        pixels[own] = crops(corpus.pixels(run[0]), rows[own], context, net.side, net.color)

    list(corpus.map("cropping", fill, rows_by_photo(photos[order])))
    shapes = _shapes(faces, sizes, frames[: len(faces)], stretch[: len(faces)])
    return Samples(pixels, shapes, drawn)


def _upright_sizes(faces: FaceTable) -> Doubles:
    """The width and height of the tilted ellipse that a face's box bounds."""
    lean = np.sin(np.radians(faces.roll.astype(np.float64).clip(-25, 25)))[:, None] ** 2
    squares = faces.sizes**2
    upright = (squares * (1 - lean) - squares[:, ::-1] * lean) / (1 - 2 * lean)
    return np.asarray(np.sqrt(np.maximum(upright, 0.7 * squares)))


def _jittered(frames: Doubles, strength: Doubles, rng: np.random.Generator) -> Doubles:
    noise = rng.normal(size=frames.shape).clip(-2.5, 2.5) * _JITTER * strength[:, None]
    centers = frames[:, :2] + frames[:, 2:3] * noise[:, :2]
    return np.column_stack(
        [centers, frames[:, 2] * np.exp(noise[:, 2]), frames[:, 3] + noise[:, 3]]
    )


def _shapes(faces: FaceTable, sizes: Doubles, frames: Doubles, stretch: Doubles) -> Floats:
    """Centre, log sizes, roll, yaw and points, as they appear in each crop."""
    x, y, height, roll = frames.T
    side = np.sign(stretch)
    # The box's centre and then its points, as complex numbers.
    offsets = np.pad(faces.shape, ((0, 0), (1, 0), (0, 0))) * faces.sizes[:, None]
    centers = faces.centers @ np.array([1, 1j]) - (x + 1j * y)
    places = centers[:, None] + offsets[..., 0] * side[:, None] + 1j * offsets[..., 1]
    places *= (np.exp(-1j * roll) / height)[:, None]
    points = np.stack([places.real / stretch[:, None], places.imag], axis=2).reshape(len(faces), -1)
    logs = np.log([sizes[:, 0] / abs(stretch) / height, sizes[:, 1] / height]).T
    angles = [side * (np.radians(faces.roll) - roll), np.radians(faces.yaw)]
    return np.column_stack([points[:, :2], logs, *angles, points[:, 2:]]).astype(np.float32)
