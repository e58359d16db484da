"""Upright frames with their times: from a file through PyAV, or from a camera through OpenCV."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from facefast.extras import needing
from facefast.image import Pixels

# FFmpeg's names for the containers that are read. It has others that follow links to more files.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,h264,hevc,ivf,yuv4mpegpipe"


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    """RGB, turned as a player would show it."""
    time: Fraction
    """In seconds."""
    duration: Fraction


class Video:
    """A video file, or a camera by its number. Iterate over it for its frames, and close it."""

    def __init__(self, source: str | os.PathLike[str] | int) -> None:
        self.source, self.name = source, f"camera {source}" if isinstance(source, int) else source
        self.container: Any = None
        self.stream: Any = None
        self.on_sound: Callable[[Any], None] = lambda _: None
        """Is given each packet of sound that lies between the frames."""
        self.turned = False
        if isinstance(source, int):
            with needing("video"):
                import cv2
            self._camera = cv2.VideoCapture(source)
            if not self._camera.isOpened():
                raise OSError(f"{self.name} cannot be opened")
            return
        options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
        Path(source).open("rb").close()
        try:
            self.container = av.open(
                Path(source).absolute(), options=options, metadata_errors="ignore"
            )
        except av.FFmpegError as error:
            raise ValueError(f"{source}: damaged, or not a video ({error.strerror})") from None
        cover = av.stream.Disposition.attached_pic
        moving = [own for own in self.container.streams.video if not own.disposition & cover]
        if not moving:
            self.close()
            raise ValueError(f"{source}: holds no video")
        self.stream = moving[0]

    @property
    def frame_count(self) -> int | None:
        """As the file states it, if it does."""
        return (self.stream.frames or None) if self.stream else None

    @property
    def rate(self) -> Fraction:
        """The usual number of frames a second."""
        return Fraction((self.stream and self.stream.guessed_rate) or 30)

    def __iter__(self) -> Iterator[Frame]:
        if not self.container:
            yield from self._capture()
            return
        try:
            yield from self._decode()
        except av.FFmpegError as error:
            raise ValueError(f"{self.name}: damaged or cut off ({error.strerror})") from None

    def _capture(self) -> Iterator[Frame]:
        start, last = time.monotonic(), -1
        while (captured := self._camera.read())[0]:
            last = max(last + 1, round(1000 * (time.monotonic() - start)))
            pixels = np.ascontiguousarray(captured[1][:, :, ::-1], np.uint8)
            yield Frame(pixels, Fraction(last, 1000), 1 / self.rate)

    def _decode(self) -> Iterator[Frame]:
        unit, last, end = self.stream.time_base, None, 0.0
        for packet in self.container.demux():
            if packet.pts is not None:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index != self.stream.index:
                if packet.stream.type == "audio":
                    self.on_sound(packet)
                continue
            if packet.is_corrupt:
                raise ValueError(f"{self.name}: damaged or cut off")
            for frame in packet.decode():
                # AVI knows only when a frame is decoded, and some containers give no times at all.
                stamp = frame.dts if self.container.format.name == "avi" else frame.pts
                when = None if stamp is None else stamp * unit
                if when is None or (last is not None and when <= last):
                    when = Fraction(0) if last is None else last + 1 / self.rate
                duration = frame.duration * unit if frame.duration else 1 / self.rate
                yield Frame(self._upright(frame), last := when, duration)
        if last is None:
            raise ValueError(f"{self.name}: holds no frame that can be decoded")
        # A file that stops between two packets gives no error. These containers state their length.
        stated = (self.container.duration or 0) / av.time_base
        if self.container.format.name.startswith(("matroska", "mov")) and end < 0.99 * stated - 0.5:
            raise ValueError(f"{self.name}: damaged or cut off, at {end:.1f} s of {stated:.1f}")

    def _upright(self, frame: Any) -> Pixels:
        turns = round(frame.rotation / 90) % 4
        self.turned = turns % 2 == 1
        pixels = frame.to_ndarray(format="rgb24")
        return np.ascontiguousarray(np.rot90(pixels, turns))

    def close(self) -> None:
        if self.container:
            self.container.close()
        else:
            self._camera.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
