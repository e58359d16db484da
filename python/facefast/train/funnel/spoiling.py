"""How each training crop is made worse: cut off, blurred, badly lit, noisy, partly hidden or
pasted on something else.

Faces and backgrounds are spoiled alike, so that spoiling tells a net nothing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]
Columns = dict[str, Doubles]


@dataclass(frozen=True, eq=False)
class Subjects:
    """The face that each crop is about, or what stands for one in a background. Points are
    complex numbers."""

    center: NDArray[np.complex128]
    height: Doubles
    """These two are in the photo."""
    place: NDArray[np.complex128]
    share: Doubles
    """The same two in the crop, from its centre and in units of its side."""
    bare: NDArray[np.bool_]
    """Whether nothing covers it yet."""


def hardship(pixels: Doubles) -> Doubles:
    """The share of the harder changes that a face gets, by its height in the crop. The proposer
    sees a large face at several sizes, and need not find a hard one at the smallest."""
    return np.asarray(((pixels - 10) / 10).clip(0.15, 1))


def spoil(
    subjects: Subjects, side: int, tiny: float, smeared: float, rng: np.random.Generator
) -> Columns:
    """The engine's `CROP_FIELDS` that do not place the crop, and the most `shrinking` of its photo.
    The share `tiny` are shrunk to a few pixels. The share `smeared` lose nearly all detail, as
    faces far out of focus do."""
    # A face that is small or covered already would be left with nothing to learn from.
    sturdy = np.where(subjects.bare & (subjects.height >= 24), 1, 0.15)
    spoiled = rng.random(len(sturdy)) < sturdy * hardship(subjects.share * side)
    return {
        **_borders(subjects, spoiled, rng),
        **_blur(subjects, side, tiny, smeared, rng),
        **_light(subjects, spoiled, rng),
        **_covers(subjects, spoiled, rng),
        "seed": rng.integers(1 << 24, size=len(subjects.height)).astype(np.float64),
    }


def _borders(subjects: Subjects, spoiled: NDArray[np.bool_], rng: np.random.Generator) -> Columns:
    """The picture's border cuts one side deeply, or lies close on all four."""
    n = len(subjects.height)
    close = rng.uniform(0.28, 0.62, (n, 1)) + rng.normal(0, 0.05, (n, 4))
    reach = np.where(rng.random((n, 1)) < 0.09, close * [0.85, 1, 0.85, 1], 1e3)
    cut = np.flatnonzero(rng.random(n) < 0.2)
    sides = rng.choice(4, len(cut), p=[0.15, 0.55, 0.15, 0.15])
    reach[cut, sides] = rng.uniform(np.where(sides == 1, -0.08, 0.05), 0.45)
    reach[~spoiled] = 1e3
    center = np.column_stack([subjects.center.real, subjects.center.imag] * 2)
    bounds = center + reach * [-1, -1, 1, 1] * subjects.height[:, None]
    return dict(zip(("left", "top", "right", "bottom"), bounds.T, strict=True))


def _blur(
    subjects: Subjects, side: int, tiny: float, smeared: float, rng: np.random.Generator
) -> Columns:
    """Only a face with detail to lose is blurred much."""
    n, pixels, kind = len(subjects.height), subjects.share * side, rng.random(len(subjects.height))
    least = np.select(
        [kind < tiny, kind < (1 + tiny) / 2],
        [rng.uniform(7.5, 14, n) + np.where(subjects.bare, 0, 2.5), np.maximum(0.85 * pixels, 9)],
        subjects.height,
    )
    detailed = (subjects.height > 24) & subjects.bare & (kind >= tiny)
    blur = np.where(detailed & (rng.random(n) < 0.1), rng.uniform(0.3, 3, n), 0)
    blur = np.where(detailed & (rng.random(n) < smeared), 2 ** rng.uniform(0.5, 3.5, n), blur)
    slight = np.where(rng.random(n) < 0.4, rng.uniform(-0.25, 0.25, n), 0)
    return {"shrinking": subjects.height / least, "blur": blur * (pixels / 32) ** 2 + slight}


def _light(subjects: Subjects, spoiled: NDArray[np.bool_], rng: np.random.Generator) -> Columns:
    n = len(subjects.height)

    def sometimes(share: float, low: float, high: float, otherwise: float) -> Doubles:
        return np.where(spoiled & (rng.random(n) < share), rng.uniform(low, high, n), otherwise)

    # A faded print keeps a part of its contrast, and often has no colour.
    kept = sometimes(0.06, 0.12, 0.7, 1)
    gain = kept * np.exp(rng.uniform(-0.35, 0.25, n) + sometimes(0.11, -2.5, 0, 0))
    gains = gain * np.exp(rng.normal(0, [[0.06], [0.02], [0.06]], (3, n)))
    colored = rng.random(n) > np.where(kept < 1, 0.5, 0.07)
    # The edge of a shadow crosses the face, and takes a part of its height.
    slope = np.exp(2j * np.pi * rng.random(n)) / (subjects.share * 2 ** rng.uniform(-6, 0, n))
    edge = subjects.place + subjects.share * rng.normal(0, 0.15, n) * slope / abs(slope)
    return {
        **dict(zip(("red", "green", "blue"), gains, strict=True)),
        "curve": rng.uniform(-0.6, 0.6, n),
        "saturation": colored * rng.uniform(0.6, 1.35, n),
        "haze": (1 - kept) * rng.uniform(60, 210, n),
        "noise": sometimes(0.35, 0, 8, 0) * gain**0.4,
        "shadow_x": slope.real,
        "shadow_y": slope.imag,
        "shadow_offset": 0.5 - (edge * slope.conj()).real,
        "shadow_depth": sometimes(0.16, 0.4, 0.92, 0),
    }


def _covers(subjects: Subjects, spoiled: NDArray[np.bool_], rng: np.random.Generator) -> Columns:
    """Something covers a side, the mouth as a mask does, or the eyes as dark glasses do. Or it
    covers all but the head, so that a net cannot lean on a body."""
    n = len(subjects.height)
    angle, kind = rng.uniform(0, 2 * np.pi, n), rng.random((n, 1))
    beside = np.column_stack([np.cos(angle), np.sin(angle)]) * rng.uniform(0.25, 0.55, (n, 1))
    covers = np.select(
        [kind < 0.09, kind < 0.16, kind < 0.17],
        [
            np.hstack([beside, rng.uniform(0.3, 0.9, (n, 2))]),
            rng.normal([0, 0.29, 0.9, 0.55], [0.03, 0.04, 0.1, 0.05], (n, 4)),
            rng.normal([0, -0.1, 0.75, 0.22], 0.03, (n, 4)),
        ],
    )
    pasted = subjects.bare & (subjects.height >= 20) & (kind[:, 0] > 0.94)
    heads = [0, -0.08, 0, 0] + rng.uniform(1.05, 2, (n, 1)) * [0, 0, 0.85, 1]
    heads += rng.normal(0, 0.06, (n, 4))
    x, y, width, height = np.where(pasted, heads.T, covers.T * spoiled) * subjects.share
    return {
        "cover_x": subjects.place.real + x,
        "cover_y": subjects.place.imag + y,
        "cover_width": width,
        "cover_height": height,
        "cover_roll": rng.normal(0, np.where(kind[:, 0] < 0.09, 0.6, 0.1)),
        "cover_plain": rng.uniform(np.where((kind[:, 0] < 0.09) | pasted, -2, 0.4), 1.2).clip(0, 1),
        "pasted": pasted.astype(np.float64),
    }
