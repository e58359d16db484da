"""The mean shapes by yaw, and the imperfect starts that training learns to correct.

A shape here is 68 complex numbers, so that a turn and a scale are one product.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import Floats
from facefast.train.landmarks.recipe import LandmarkRecipe

Shapes: TypeAlias = NDArray[np.complex64]

YAWS = np.array([0, 0, 20, -20, 40, -40, 60, -60, 80, -80])


def to_complex(points: Floats) -> Shapes:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def to_floats(shapes: NDArray[Any]) -> Floats:
    """A row for each shape: x and y of each point."""
    return np.ascontiguousarray(shapes, np.complex64).view(np.float32)


def turn_and_scale(reference: Shapes, shapes: Shapes) -> Shapes:
    """The factor that takes `reference` closest to each shape, shifts apart."""
    centered = reference - reference.mean()
    return np.asarray((shapes * centered.conj()).sum(axis=1) / np.vdot(centered, centered).real)


def mean_shapes(shapes: Shapes, yaw: Floats) -> Shapes:
    """The mean of all shapes, which are in units of their boxes, and then one for each yaw."""
    weights = np.exp(-(((yaw - YAWS[:, None]) / 12) ** 2) / 2) + 1e-6
    weights[0] = 1
    return np.asarray(weights @ shapes / weights.sum(axis=1, keepdims=True), np.complex64)


def draw_starts(
    means: Shapes, truth: Shapes, yaw: Floats, recipe: LandmarkRecipe, rng: np.random.Generator
) -> Shapes:
    """A start for each true shape, in units of its box. A blind one knows the box alone; the others
    know about the yaw and roll, as a detector does, and some of those lie close."""
    count = len(truth)

    def noise(spread: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(recipe.jitter * spread * (rng.normal(size=(count, 2)) @ [1, 1j]))

    blind = rng.random(count) < recipe.blind
    guessed = yaw + rng.normal(0, 14, count)
    view = 1 + np.abs(guessed[:, None] - YAWS[1:]).argmin(axis=1)
    start = means[np.where(blind & (rng.random(count) < 0.7), 0, view)]
    centered = start - start.mean(axis=1, keepdims=True)
    fit = (truth * centered.conj()).sum(axis=1) / (np.abs(centered) ** 2).sum(axis=1)
    start[~blind] = (fit[:, None] * centered + truth.mean(axis=1, keepdims=True))[~blind]
    spread = np.where(blind, 0.07, rng.uniform(0.015, 0.06, count))
    turn = np.exp(noise(1.5 * spread))
    return np.asarray(start * turn[:, None] + noise(spread)[:, None], np.complex64)
