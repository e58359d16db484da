"""The pictures that the page shows. They are made when asked for, and never stored."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from facefast._hiding.masks import Mask
from facefast._pictures.pages import read_pages
from facefast.jobs.sources import Source
from facefast.review.editing import Item

if TYPE_CHECKING:
    import av

    from facefast.video import Video

_LONGEST_SIDE, _FACE_SIDE = 4096, 144
# A frame that is up to so many seconds ahead is read on to, and any other is sought.
_NEAR = 2


class Stills:
    def __init__(self) -> None:
        # The list of faces must not move the reader that steps through a clip.
        self._stage, self._list = _Reader(), _Reader()

    def picture(self, item: Item, frame: int, masked: bool) -> bytes:
        sheet = item.entry.sheets[frame]
        picture = self._stage.read(item.source, frame, sheet.time)
        if masked:
            marks = [mark.scaled(picture.width / sheet.width) for mark in sheet.marks]
            (item.entry.mask or Mask()).apply(pixels := np.array(picture), marks)
            picture = Image.fromarray(pixels)
        return _jpeg(picture)

    def face(self, item: Item, frame: int, box: list[float]) -> bytes:
        sheet = item.entry.sheets[frame]
        picture = self._list.read(item.source, frame, sheet.time)
        corners = np.reshape(box, (2, 2)) * picture.width / sheet.width
        reach = float(np.clip(0.8 * np.ptp(corners, axis=0).max(), 2, _LONGEST_SIDE / 2))
        left, top = (corners.mean(axis=0) - reach).tolist()
        square = picture.crop((left, top, left + 2 * reach, top + 2 * reach))
        return _jpeg(square.resize((_FACE_SIDE, _FACE_SIDE)))

    def close(self) -> None:
        self._stage.close()
        self._list.close()


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


class _Reader:
    def __init__(self) -> None:
        self._lock, self._cached = threading.RLock(), lru_cache(3)(self._read)
        self._video: Video | None = None
        self._pictures: Iterator[av.VideoFrame] = iter(())
        self._time = np.inf

    def read(self, source: Source, frame: int, time: float | None) -> Image.Image:
        with self._lock:
            return self._cached(source, frame, time)

    def _read(self, source: Source, frame: int, time: float | None) -> Image.Image:
        if source.is_video:
            picture = self._frame(source, time or 0)
        else:
            with closing(read_pages(source.path)) as pages:
                picture = Image.fromarray(next(islice(pages, frame, None)).pixels())
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        return picture

    def _frame(self, source: Source, time: float) -> Image.Image:
        from facefast.video import Video

        if self._video is None or self._video.source != source.path:
            self.close()
            self._video = Video(source.path)
        if not self._time < time <= self._time + _NEAR:
            self._video.seek(time)
            self._pictures = self._video.pictures()
        self._time = np.inf
        for picture in self._pictures:
            if round(picture.time or 0, 6) >= time:
                self._time = time
                return Image.fromarray(self._video.render(picture).pixels)
        raise ValueError(f"{source.path}: has no frame at {time} s")

    def close(self) -> None:
        with self._lock:
            if self._video:
                self._video.close()
            self._video, self._pictures, self._time = None, iter(()), np.inf
