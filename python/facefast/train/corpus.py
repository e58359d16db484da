"""The training photos: split, decoded, and worked through on all cores."""

from __future__ import annotations

import hashlib
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from facefast._native import Model
from facefast.datasets import DatasetError, Photo, read_coco, read_folder
from facefast.datasets.photo import Floats
from facefast.image import Pixels, load
from facefast.points import mirrored
from facefast.train.pose import yaw_and_roll
from facefast.train.recipe import Data

T = TypeVar("T")
R = TypeVar("R")

# Decoded photos are kept up to this many bytes; the rest are decoded each time.
_CACHE_BYTES = 3_000_000_000


@dataclass(frozen=True, eq=False)
class FaceTable:
    """Parallel arrays with a row for each face. Yaw and shape are as seen after mirroring."""

    photo: NDArray[np.intp]
    boxes: Floats
    mirrored: NDArray[np.bool_]
    yaw: Floats
    roll: Floats
    shape: Floats
    """Landmarks from the box's centre, in units of its width and height."""

    def __len__(self) -> int:
        return len(self.photo)

    def __getitem__(self, rows: NDArray[Any]) -> FaceTable:
        return FaceTable(**{name: column[rows] for name, column in vars(self).items()})

    @property
    def centers(self) -> Floats:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2

    @property
    def sizes(self) -> Floats:
        return self.boxes[:, 2:] - self.boxes[:, :2]


class Corpus:
    """Reads and decodes everything at once, so that a bad file stops training before it starts."""

    def __init__(self, data: Data, root: Path, progress: bool) -> None:
        self.root, self.progress = root, progress
        sets = {name: _with_known_pose(read_coco(root / name)) for name in data.faces}
        sets |= {name: read_folder(root / name) for name in data.backgrounds}
        self.summary = [
            {"name": name, "photos": len(photos), "faces": sum(len(p.boxes) for p in photos)}
            for name, photos in sets.items()
        ]
        self.photos = [photo for photos in sets.values() for photo in photos]
        if not any(len(photo.boxes) for photo in self.photos):
            raise DatasetError(f"{', '.join(data.faces)}: no face is labelled")
        self.held_out = np.array([is_held_out(photo, data.validation) for photo in self.photos])
        self.faces = _face_table(self.photos)
        self._cache: dict[int, Pixels] = {}
        self.sizes = np.zeros((len(self.photos), 2), np.float32)
        self.fingerprint = self._decode_all()

    def _decode_all(self) -> str:
        digest, room = hashlib.sha256(self.held_out.tobytes()), _CACHE_BYTES
        decoded = self.map("reading photos", lambda photo: load(photo.path), self.photos)
        for i, (photo, pixels) in enumerate(zip(self.photos, decoded, strict=True)):
            self.sizes[i] = pixels.shape[1::-1]
            for part in (pixels[::16], photo.boxes, photo.points, photo.yaw, photo.ignored):
                digest.update(part.tobytes())
            if (room := room - pixels.nbytes) >= 0:
                self._cache[i] = pixels
        return digest.hexdigest()

    def pixels(self, photo: int) -> Pixels:
        return self._cache[photo] if photo in self._cache else load(self.photos[photo].path)

    def map(self, title: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Results in order. Only a batch is under way at a time, so Ctrl-C stops it at once."""
        workers = os.cpu_count() or 1
        with ThreadPoolExecutor(workers) as pool, self.bar(title, len(items)) as bar:
            for start in range(0, len(items), 64 * workers):
                for result in pool.map(work, items[start : start + 64 * workers]):
                    bar.update()
                    yield result

    def scan(
        self, title: str, job: Callable[[Pixels, Photo, T], R], runs: Sequence[tuple[int, T]]
    ) -> Iterator[R]:
        """`job` on the pixels and labels of each numbered photo, with its own argument."""
        return self.map(
            title, lambda run: job(self.pixels(run[0]), self.photos[run[0]], run[1]), runs
        )

    def search_held_out(self, title: str, model: Model) -> Iterator[tuple[Photo, Floats]]:
        """Each held-out photo, with what `Model.search` finds in it."""
        photos = np.flatnonzero(self.held_out).tolist()
        found = self.map(title, lambda photo: model.search(self.pixels(photo)), photos)
        return zip((self.photos[photo] for photo in photos), found, strict=True)

    def report(self, line: str) -> None:
        if self.progress:
            tqdm.write(line, sys.stderr)

    def bar(self, title: str, total: int) -> tqdm[Any]:
        return tqdm(desc=title, total=total, leave=False, disable=not self.progress)


def is_held_out(photo: Photo, share: float) -> bool:
    """Whether a photo is kept from training. Its name alone decides, whatever else is added."""
    return zlib.crc32(photo.source.encode()) / 2**32 < share


def rows_by_photo(photo: NDArray[np.intp]) -> list[tuple[int, slice]]:
    """The run of rows that each photo has in a sorted column of photo numbers."""
    numbers, starts, counts = np.unique(photo, return_index=True, return_counts=True)
    runs = zip(numbers.tolist(), starts.tolist(), counts.tolist(), strict=True)
    return [(number, slice(start, start + count)) for number, start, count in runs]


def _with_known_pose(photos: list[Photo]) -> list[Photo]:
    """Fills in yaw from landmarks. A face with neither becomes a region to ignore; but if no face
    of the file has either, all count as frontal."""
    yaws = [np.where(np.isnan(p.yaw), yaw_and_roll(p.points)[0], p.yaw) for p in photos]
    if all(np.isnan(yaw).all() for yaw in yaws):
        yaws = [np.zeros_like(yaw) for yaw in yaws]
    return [replace(p, yaw=yaw).only(~np.isnan(yaw)) for p, yaw in zip(photos, yaws, strict=True)]


def _face_table(photos: list[Photo]) -> FaceTable:
    """Every face as it is, and then every face mirrored."""
    number = np.repeat(np.arange(len(photos)), [len(photo.boxes) for photo in photos])
    boxes = np.concatenate([photo.boxes for photo in photos])
    points = np.concatenate([photo.points for photo in photos])
    yaw = np.concatenate([photo.yaw for photo in photos])
    shape = (points - boxes[:, None, :2]) / (boxes[:, None, 2:] - boxes[:, None, :2]) - 0.5
    return FaceTable(
        photo=np.tile(number, 2),
        boxes=np.tile(boxes, (2, 1)),
        mirrored=np.repeat([False, True], len(boxes)),
        yaw=np.concatenate([yaw, -yaw]),
        roll=np.tile(np.nan_to_num(yaw_and_roll(points)[1]), 2),
        shape=np.concatenate([shape, mirrored(shape)]),
    )
