"""The proposer's samples: sheets of small tiles, each from another photo, and what it should say
at each place of its grid. Tiles hold far more faces for their pixels than whole photos do."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast._native import CELL, cells, tiles
from facefast.datasets.photo import Floats
from facefast.image import Pixels
from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.funnel.cutting import (
    Frames,
    Points,
    as_points,
    cut,
    stretches,
    upright_sizes,
)
from facefast.train.funnel.spoiling import Doubles, Subjects, hardship, spoil

# A tile's side in pixels, and the tiles along a sheet's side. The grid has a place every `_STEP`
# pixels, the first in the middle of the first cell.
TILE, _ACROSS, _STEP = 80, 4, 2 * CELL
_GRID = _ACROSS * TILE // _STEP
_FACE_SHARE, _TINY_SHARE, _SMEARED_SHARE = 0.6, 0.2, 0.06

# The heights in pixels, and the largest roll in radians, of the faces to find. Within the wider
# range, other faces count neither way.
_WANTED, _TOLERATED, _MAX_ROLL = (9, 42), (6.5, 58), 1.1
# The focus marks the faces of these heights, and so many steps around them.
_FOCUSED, _MARGIN = (4, 20), 1.4 + 1.4j


@dataclass(frozen=True, eq=False)
class _Batch:
    cells: NDArray[np.uint8]
    inside: NDArray[np.bool_]
    """For each cell, whether it lies in its photo."""
    empty: NDArray[np.bool_]
    """For each place, numbered through all sheets, whether it is far from any face."""
    focus: Floats
    """For each block of 2 x 2 places, 1 if a small face is near, 0 if none is, and else NaN."""
    places: NDArray[np.intp]
    """For each face, the four places around its centre."""
    shapes: Floats
    """For each of those, the outputs after the score; NaN if the place is outside the photo."""
    faces: NDArray[np.intp]
    """For each face, its row among the corpus's."""
    weights: Floats
    """A face in a crowd lies in its neighbours' tiles too, so each time it counts for less."""


def draw_sheets(
    corpus: Corpus, chances: Doubles, batches: int, tiles: int, rng: np.random.Generator
) -> Arrays:
    """The columns of a `_Batch`, for each of some batches. `chances` says how likely a tile is to
    lie around each face. All batches get as many faces, by repeating some with no weight."""
    sheets = _Sheets(corpus, chances, batches * tiles, rng)
    rows = list(rng.permutation(batches * tiles).reshape(batches, -1))
    made = list(corpus.map("joining tiles", sheets.batch, rows))
    del sheets
    most = max(len(own.faces) for own in made)
    # A batch without a face borrows one, to repeat.
    lender = next(own for own in made if len(own.faces) == most)

    def filled(own: _Batch) -> Arrays:
        source = own if len(own.faces) else lender
        of_faces = {
            name: np.resize(column, (most, *column.shape[1:]))
            for name, column in vars(source).items()
            if name in ("places", "shapes", "faces")
        }
        return vars(own) | of_faces | {"weights": np.pad(own.weights, (0, most - len(own.faces)))}

    columns = [*map(filled, made)]
    return {name: np.stack([own[name] for own in columns]) for name in columns[0]}


class _Sheets:
    def __init__(
        self, corpus: Corpus, chances: Doubles, count: int, rng: np.random.Generator
    ) -> None:
        self._labels = _Labels(corpus)
        self._frames, subjects = _place_tiles(corpus, chances, count, rng)
        spoils = spoil(subjects, TILE, _TINY_SHARE, _SMEARED_SHARE, rng)
        self._low = as_points(np.column_stack([spoils["left"], spoils["top"]]).clip(0))
        ends = np.column_stack([spoils["right"], spoils["bottom"]])
        self._high = as_points(np.minimum(ends, corpus.sizes[self._frames.photo]))
        # What shows of a pasted tile's photo, from the tile's centre.
        hole = np.where(spoils["pasted"], spoils["cover_height"] * (0.35 + 0.35j), 2 + 2j)
        self._shown = [TILE * (subjects.place + side * hole) for side in (-1, 1)]
        self._gray = np.empty((count, TILE, TILE), np.uint8)
        self._colors = np.empty((count, TILE // CELL, TILE // CELL), np.uint32)

        def keep(numbers: NDArray[np.intp], pixels: Pixels, rows: Floats) -> None:
            self._gray[numbers], self._colors[numbers] = tiles(pixels, rows, TILE)

        cut(corpus, self._frames, TILE, spoils, keep)

    def batch(self, rows: NDArray[np.intp]) -> _Batch:
        frames, low, high = self._frames[rows], self._low[rows], self._high[rows]
        along = np.arange(CELL / 2, TILE, CELL) - TILE / 2
        centers = frames.outward((along + 1j * along[:, None])[..., None])
        inside = _joined(_between(centers, low, high).transpose(2, 0, 1))
        pairs = zip(_joined(self._gray[rows]), _joined(self._colors[rows]), strict=True)

        tile, labels = self._labels.of(frames.photo)
        own = frames[tile]
        center, seen = own.inward(labels["center"]), own.seen(labels["sizes"], labels["roll"])
        height, half = np.exp(seen[:, 1]), complex(TILE, TILE) / 2
        wanted = labels["face"] & (_WANTED[0] <= height) & (height <= _WANTED[1])
        wanted &= _between(center, (0.3 + 0.3j) * height - half, half - (0.3 + 0.3j) * height)
        wanted &= abs(seen[:, 2]) <= _MAX_ROLL
        small = labels["face"] & (_FOCUSED[0] <= height) & (height <= _FOCUSED[1])
        shown = _between(labels["center"], low[tile], high[tile]) & _between(center, -half, half)
        shown &= _between(center, *(corner[rows[tile]] for corner in self._shown))
        wanted, small = wanted & shown, small & shown

        # From here on, points are in steps of a sheet's grid.
        sheet, slot = np.divmod(tile, _ACROSS**2)
        middle = (
            TILE * (slot % _ACROSS + 1j * (slot // _ACROSS)) + half - CELL * (0.5 + 0.5j)
        ) / _STEP
        center = middle + center / _STEP
        reach = np.where(labels["face"], 0.35 * height, 0.5 * np.exp(seen[:, :2].max(axis=1)))
        reach = np.maximum(reach / _STEP, 1) * (1 + 1j)
        near = ~labels["face"] | ((_TOLERATED[0] <= height) & (height <= _TOLERATED[1]))
        rim = half / _STEP + 1 + 1j
        spans = [_clipped(center + side * reach - middle, -rim, rim) + middle for side in (-1, 1)]
        on_grid = inside[:, ::2, ::2]
        empty = on_grid & ~_painted(len(inside), sheet[near], *(span[near] for span in spans))
        marked = _painted(
            len(inside), sheet[small], center[small] - _MARGIN, center[small] + _MARGIN
        )
        blocks = [_in_block(own) for own in (marked, on_grid & ~empty, on_grid)]
        focus = np.select(blocks, [1, np.nan, 0], np.nan).astype(np.float32)

        center, sheet = center[wanted, None], sheet[wanted, None]
        corners = np.floor(center.real) + 1j * np.floor(center.imag) + [0, 1, 1j, 1 + 1j]
        corners = _clipped(corners, 0j, (_GRID - 1) * (1 + 1j))
        places = ((sheet * _GRID + corners.imag) * _GRID + corners.real).astype(np.intp)
        shapes = np.empty((*places.shape, 5), np.float32)
        shapes[..., 0], shapes[..., 1] = (center - corners).real, (center - corners).imag
        shapes[..., 2:] = seen[wanted, None] - np.log([2 * _STEP, 2 * _STEP, 1])
        shapes[~on_grid.ravel()[places]] = np.nan
        kept = on_grid.ravel()[places].any(axis=1)
        weights = np.bincount(tile[wanted])[tile[wanted]].astype(np.float32) ** -0.8
        sheets = np.stack([cells(*pair) for pair in pairs])
        of_faces = (own[kept] for own in (places, shapes, labels["row"][wanted], weights))
        return _Batch(sheets, inside, empty.ravel(), focus, *of_faces)


class _Labels:
    """Every face and every region to ignore, in order of their photos."""

    def __init__(self, corpus: Corpus) -> None:
        faces, regions = (
            corpus.faces[~corpus.faces.mirrored],
            [own.ignored for own in corpus.photos],
        )
        photo = np.append(faces.photo, np.repeat(np.arange(len(regions)), [*map(len, regions)]))
        low, high = np.split(np.concatenate(regions), 2, axis=1)
        columns = {
            "center": as_points(np.vstack([faces.centers, (low + high) / 2])),
            "sizes": np.vstack([upright_sizes(faces), high - low]),
            "roll": np.append(np.radians(faces.roll), np.zeros(len(low))),
            "face": np.arange(len(photo)) < len(faces),
            "row": np.arange(len(photo)),
        }
        order = np.argsort(photo, kind="stable")
        self._columns = {name: column[order] for name, column in columns.items()}
        self._starts = np.searchsorted(photo[order], np.arange(len(regions) + 1))

    def of(self, photos: NDArray[np.intp]) -> tuple[NDArray[np.intp], dict[str, NDArray[Any]]]:
        """The labels of some photos, and for each the index of its photo among them."""
        starts, counts = self._starts[photos], np.diff(self._starts)[photos]
        index = np.repeat(np.arange(len(photos)), counts)
        rows = np.arange(len(index)) + (starts - counts.cumsum() + counts)[index]
        return index, {name: column[rows] for name, column in self._columns.items()}


def _place_tiles(
    corpus: Corpus, chances: Doubles, count: int, rng: np.random.Generator
) -> tuple[Frames, Subjects]:
    """Most tiles lie around a face, and the others anywhere. Their unit is one of their pixels."""
    faces = corpus.faces[rng.choice(len(chances), round(count * _FACE_SHARE), p=chances)]
    others = count - len(faces)
    areas = corpus.sizes.prod(axis=1, dtype=np.float64) ** 0.7 * ~corpus.held_out
    photo = np.append(faces.photo, rng.choice(len(areas), others, p=areas / areas.sum()))
    sizes = corpus.sizes[photo]

    # The subject's height in the tile and in the photo. A small face is hardly enlarged.
    pixels = 2 ** np.interp(rng.random(count), [0, 0.1, 0.74, 1], [2.2, 3.15, 4.5, 5.3])
    true = upright_sizes(faces)[:, 1]
    # Nor is a photo often shrunk to far less than a tile.
    filling = true / sizes[: len(faces)].min(axis=1) * rng.uniform(15, TILE, len(faces))
    pixels[: len(faces)] = np.maximum(
        pixels[: len(faces)], np.minimum(filling, rng.uniform(24, 40, len(faces)))
    )
    pixels[: len(faces)] = np.minimum(
        pixels[: len(faces)], true * rng.uniform(0.9, 1.45, len(faces))
    )
    widest = np.log2(sizes[len(faces) :].min(axis=1) / 40).clip(0, 3)
    units = 2 ** rng.uniform(np.where(rng.random(others) < 0.15, -1.5, -0.1), widest)
    height = np.append(true, pixels[len(faces) :] * units)
    center = as_points(np.vstack([faces.centers, sizes[len(faces) :] * rng.random((others, 2))]))

    # A few faces are tilted far, and backgrounds any way.
    roll = rng.normal(0, 0.1, count)
    far = np.append(
        np.radians(faces.roll) + rng.uniform(-1, 1, len(faces)), rng.uniform(-np.pi, np.pi, others)
    )
    roll = np.where(rng.random(count) < 0.18 * hardship(pixels), far, roll)

    # A tile moves toward the inside of its photo as far as its subject allows.
    unit = height / pixels
    room: Points = (TILE / 2 - 0.45 * pixels) * unit * np.complex128(1 + 1j)
    shift = room.real * as_points(rng.uniform(-0.9, 0.9, (count, 2)))
    margin = as_points(
        np.minimum(TILE * 0.43 * unit[:, None], sizes * rng.uniform(0.4, 0.5, (count, 2)))
    )
    shift = _clipped(
        _clipped(center + shift, margin, as_points(sizes) - margin) - center, -room, room
    )
    frames = Frames(photo, center + shift, unit, roll, stretches(rng.random(count) < 0.5, rng))
    bare = np.append(~(faces.occlusion > 0), rng.random(others) < 0.7)
    return frames, Subjects(center, height, frames.inward(center) / TILE, pixels / TILE, bare)


def _in_block(places: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Whether any of each 2 x 2 places is true."""
    return np.asarray(places.reshape(-1, _GRID // 2, 2, _GRID // 2, 2).any(axis=(2, 4)))


def _joined(squares: NDArray[Any]) -> NDArray[Any]:
    """Sheets, from the tiles' squares of values."""
    side = _ACROSS * squares.shape[1]
    return (
        squares.reshape(-1, _ACROSS, _ACROSS, *squares.shape[1:])
        .swapaxes(2, 3)
        .reshape(-1, side, side)
    )


def _between(points: Points, low: Points | complex, high: Points | complex) -> NDArray[np.bool_]:
    return np.asarray(_clipped(points, low, high) == points)


def _clipped(points: Points, low: Points | complex, high: Points | complex) -> Points:
    return np.asarray(
        points.real.clip(low.real, high.real) + 1j * points.imag.clip(low.imag, high.imag)
    )


def _painted(sheets: int, sheet: NDArray[np.intp], low: Points, high: Points) -> NDArray[np.bool_]:
    """The places of the grids that lie in any of the boxes."""
    x0, y0 = (np.ceil(own).clip(0, _GRID).astype(np.intp) for own in (low.real, low.imag))
    x1, y1 = ((np.floor(own) + 1).clip(0, _GRID).astype(np.intp) for own in (high.real, high.imag))
    edges = np.zeros((sheets, _GRID + 1, _GRID + 1), np.intp)
    for y, x, step in ((y0, x0, 1), (y0, x1, -1), (y1, x0, -1), (y1, x1, 1)):
        np.add.at(edges, (sheet, y, x), step)
    return np.asarray(edges.cumsum(axis=1).cumsum(axis=2)[:, :-1, :-1] > 0)
