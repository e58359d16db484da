"""One round's crops for a net, and what it should say of each."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from facefast._native import crops
from facefast.datasets.photo import Floats
from facefast.image import Pixels
from facefast.train.corpus import Corpus
from facefast.train.faces import FaceTable
from facefast.train.funnel.cutting import (
    Frames,
    as_points,
    cut,
    face_chances,
    stretches,
    upright_sizes,
)
from facefast.train.funnel.guesses import FALSE, Guesses
from facefast.train.funnel.recipe import FunnelRecipe, OnCrops
from facefast.train.funnel.spoiling import Columns, Doubles, Subjects, spoil

# The shares of the crops that lie around a guess at a face, and around a false guess. The others
# lie around a labelled box.
_TRUE_SHARE, _FALSE_SHARE = 0.35, 0.5
# A false guess in a photo without faces cannot be a face that nobody labelled, so a hard one counts
# for up to this much more.
_SURELY_FALSE = 5
# The share of faces, and of false guesses, that are cut from a copy in which they are tiny.
_TINY_SHARE = 0.25

# At a jitter of 1, the standard deviations of a crop's shift in face heights, of the log of its
# size, and of its roll in radians.
_JITTER = np.array([0.1, 0.1, 0.19, 0.28])
_BACKGROUND_JITTER, _GUESS_JITTER = 0.4, 0.75

LABELLED = -1


@dataclass(frozen=True, eq=False)
class Samples:
    """In no order."""

    crops: NDArray[np.uint8]
    """By crop, row, column and channel."""
    shapes: Floats
    """The outputs after the score. What is not known is NaN, as all is for a false guess."""
    guesses: NDArray[np.intp]
    """The row of the pool that each came from, or `LABELLED`."""


def draw_samples(
    corpus: Corpus,
    recipe: FunnelRecipe,
    net: OnCrops,
    pool: Guesses,
    count: int,
    rng: np.random.Generator,
) -> Samples:
    faces, near, drawn = _draw(corpus, face_chances(corpus, recipe.weights), pool, count, rng)
    own = np.column_stack([faces.centers, upright_sizes(faces)[:, 1], np.radians(faces.roll)])
    true = np.vstack([own, pool.frames[drawn]])
    aim = np.vstack([own[: len(own) - len(near)], pool.frames[near], pool.frames[drawn]])
    strength = np.append(
        rng.uniform(min(net.jitter), max(net.jitter), len(faces)), [_BACKGROUND_JITTER] * len(drawn)
    )
    strength[len(faces) - len(near) : len(faces)] *= _GUESS_JITTER
    noise = rng.normal(size=true.shape).clip(-2.5, 2.5) * _JITTER * strength[:, None]
    center, height = as_points(true), true[:, 2]
    frames = Frames(
        np.append(faces.photo, pool.photo[drawn]),
        as_points(aim) + aim[:, 2] * as_points(noise),
        aim[:, 2] * np.exp(noise[:, 2]),
        aim[:, 3] + noise[:, 3],
        stretches(np.append(faces.mirrored, rng.random(len(drawn)) < 0.5), rng),
    )
    bare = np.append(~(faces.occlusion > 0), rng.random(len(drawn)) < 0.7)
    place, share = frames.inward(center) / recipe.context, height / frames.unit / recipe.context
    spoils = spoil(
        Subjects(center, height, place, share, bare), net.side, _TINY_SHARE, net.smeared, rng
    )
    inputs, places = np.empty((count, net.inputs), np.uint8), rng.permutation(count)

    def keep(numbers: NDArray[np.intp], pixels: Pixels, rows: Floats) -> None:
        inputs[places[numbers]] = crops(pixels, rows, net.side, net.color, net.bulge)

    cut(corpus, frames, recipe.context, spoils, keep)
    shapes = _shapes(faces, frames[: len(faces)], _covered(spoils, place, share)[: len(faces)])
    shapes = np.pad(shapes, ((0, len(drawn)), (0, 0)), constant_values=np.nan)
    guesses = np.concatenate([np.full(len(faces) - len(near), LABELLED), near, drawn])
    order = np.argsort(places)
    return Samples(inputs.reshape(count, net.side, net.side, -1), shapes[order], guesses[order])


def _draw(
    corpus: Corpus, chances: Doubles, pool: Guesses, count: int, rng: np.random.Generator
) -> tuple[FaceTable, NDArray[np.intp], NDArray[np.intp]]:
    """The faces, the pool's guesses at the last of them, and its false guesses."""
    false = pool.face == FALSE
    faceless = np.array([not len(photo.boxes) for photo in corpus.photos])[pool.photo]
    weights = false * (1 + _SURELY_FALSE * faceless * pool.hardness.astype(np.float64))
    drawn = pool.draw(weights, round(count * _FALSE_SHARE), rng)
    near = pool.draw(~false * chances[pool.face], round(count * _TRUE_SHARE), rng)
    labelled = rng.choice(len(chances), count - len(drawn) - len(near), p=chances)
    guessed = pool.face[near] + len(chances) // 2 * rng.integers(2, size=len(near))
    return corpus.faces[np.append(labelled, guessed)], near, drawn


def _covered(spoils: Columns, place: NDArray[np.complex128], share: NDArray[np.float64]) -> Floats:
    """1 where a drawn cover reaches well into the face, 0 where there is none, and else NaN."""
    gaps = [
        abs(spoils["cover_x"] - place.real) - spoils["cover_width"] / 2,
        abs(spoils["cover_y"] - place.imag) - spoils["cover_height"] / 2,
    ]
    deep = np.maximum(*gaps) < 0.05 * share
    clear = (spoils["cover_width"] == 0) | (spoils["pasted"] > 0)
    return np.select([clear, deep], [0, 1], np.nan).astype(np.float32)


def _shapes(faces: FaceTable, frames: Frames, covered: Floats) -> Floats:
    """Centre, log sizes, roll, yaw, points, pitch and occlusion, as they appear in each crop."""
    offsets = np.pad(faces.shape, ((0, 0), (1, 0), (0, 0))) * faces.sizes[:, None]
    offsets[faces.mirrored, :, 0] *= -1
    places = frames.inward(as_points(faces.centers[:, None] + offsets).T).T
    points = np.stack([places.real, places.imag], axis=2).reshape(len(faces), -1)
    seen = frames.seen(upright_sizes(faces), np.radians(faces.roll.astype(np.float64)))
    occlusion = np.where(covered == 0, faces.occlusion.clip(0, 1), covered)
    columns = [
        points[:, :2],
        seen,
        np.radians(faces.yaw),
        points[:, 2:],
        np.radians(faces.pitch),
        occlusion,
    ]
    return np.column_stack(columns).astype(np.float32)
