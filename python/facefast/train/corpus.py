"""The training photos: checked, split, decoded, and worked through on all cores or a cluster."""

from __future__ import annotations

import hashlib
import math
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image
from tqdm import tqdm

from facefast._native import Model
from facefast._support.parallel import ordered_map
from facefast.datasets import Photo, read_folder, read_labels
from facefast.datasets.checks import checked
from facefast.image import Pixels, load
from facefast.train.faces import face_table, with_known_pose
from facefast.train.recipe import Data
from facefast.train.rows import Columns
from facefast.train.shrinking import shrunk_copy

T = TypeVar("T")
R = TypeVar("R")
Job = Callable[[Pixels, Photo, T], R]

# Photos are kept up to this many bytes, and their copies too. The rest are decoded each time.
_CACHE_BYTES = 3_000_000_000


class Corpus:
    """Reads and decodes everything at once, so that a bad file stops training before it starts.

    Models with a view for each range of yaw need `posed` faces, and the others are then ignored.
    """

    def __init__(
        self,
        data: Data,
        root: Path,
        progress: bool,
        scheduler: str | None = None,
        posed: bool = True,
    ) -> None:
        self.root, self.progress, self.scheduler = root, progress, scheduler
        images = root / data.images if data.images else None
        sets = {n: read_labels(root / n, images, data.classes, split="train") for n in data.faces}
        sets = checked(sets, data.classes)
        if posed:
            sets = {name: with_known_pose(photos) for name, photos in sets.items()}
        sets |= {name: read_folder(root / name) for name in data.backgrounds}
        self.summary: list[dict[str, Any]] = [
            {"name": name, "photos": len(photos), "faces": sum(len(p.boxes) for p in photos)}
            for name, photos in sets.items()
        ]
        self.photos = [photo for photos in sets.values() for photo in photos]
        self.held_out = np.array([is_held_out(photo, data.validation) for photo in self.photos])
        self._most_pixels, self._cache = 1e6 * data.megapixels, dict[tuple[int, int], Pixels]()
        self.sizes = np.zeros((len(self.photos), 2), np.float32)
        self.fingerprint = self._decode_all()
        self.faces = face_table(self.photos)

    def _decode_all(self) -> str:
        digest, room = hashlib.sha256(self.held_out.tobytes()), _CACHE_BYTES
        decoded = self.map("reading photos", self._decoded, list(self.photos))
        for i, (photo, pixels) in enumerate(decoded):
            self.photos[i], self.sizes[i] = photo, pixels.shape[1::-1]
            for part in (pixels[::16], photo.boxes, photo.points, photo.yaw, photo.ignored):
                digest.update(part.tobytes())
            if (room := room - pixels.nbytes) >= 0:
                self._cache[i, 0] = pixels
        return digest.hexdigest()

    def _decoded(self, photo: Photo) -> tuple[Photo, Pixels]:
        """The labels and the pixels, shrunk alike if the photo is large."""
        pixels, factor = _shrunk(load(photo.path), self._most_pixels)
        return photo if factor == 1 else photo.scaled(1 / factor), pixels

    def pixels(self, photo: int, copy: int = 0) -> Pixels:
        """Those of a photo, or of one of its shrunk copies."""
        if (photo, copy) in self._cache:
            return self._cache[photo, copy]
        if not copy:
            return _shrunk(load(self.photos[photo].path), self._most_pixels)[0]
        pixels = shrunk_copy(self.pixels(photo), copy, photo)
        if (photo, 0) in self._cache:
            self._cache[photo, copy] = pixels
        return pixels

    def map(self, title: str, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        """Results in order, from this machine's cores."""
        return self.shown(title, ordered_map(work, items, ahead=32), len(items))

    def scan(self, title: str, job: Job[T, R], runs: Sequence[tuple[int, T]]) -> Iterator[R]:
        """`job` on the pixels and labels of each numbered photo, with its own argument. This runs
        on the cluster if there is one, so `job` must pickle."""
        if self.scheduler is None:
            return self.map(
                title, lambda run: job(self.pixels(run[0]), self.photos[run[0]], run[1]), runs
            )
        tasks = (
            (replace(self.photos[i], path=self.photos[i].path.absolute()), own) for i, own in runs
        )
        work = partial(_from_file, job, self._most_pixels)
        return self.shown(title, ordered_map(work, tasks, scheduler=self.scheduler), len(runs))

    def search_held_out(self, title: str, model: Model) -> Iterator[tuple[Photo, Columns]]:
        """Each held-out photo, with what `Model.search` finds in it."""
        photos = np.flatnonzero(self.held_out).tolist()
        found = self.map(title, lambda photo: model.search(self.pixels(photo)), photos)
        return zip((self.photos[photo] for photo in photos), found, strict=True)

    def report(self, line: str) -> None:
        if self.progress:
            tqdm.write(line, sys.stderr)

    def bar(self, title: str, total: int) -> tqdm[Any]:
        return tqdm(desc=title, total=total, leave=False, disable=None if self.progress else True)

    def shown(self, title: str, results: Iterator[R], total: int) -> Iterator[R]:
        with self.bar(title, total) as bar:
            for result in results:
                bar.update()
                yield result


def is_held_out(photo: Photo, share: float) -> bool:
    """Whether a photo is kept from training. Its name alone decides, whatever else is added."""
    return zlib.crc32(photo.source.encode(errors="replace")) / 2**32 < share


def _shrunk(pixels: Pixels, most: float) -> tuple[Pixels, int]:
    factor = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / most))
    return np.asarray(Image.fromarray(pixels).reduce(factor)) if factor > 1 else pixels, factor


def _from_file(job: Job[T, R], most_pixels: float, task: tuple[Photo, T]) -> R:
    photo, argument = task
    return job(_shrunk(load(photo.path), most_pixels)[0], photo, argument)
