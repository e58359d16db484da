"""Chooses the filters that make a decoded frame what a player shows."""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av

from facefast.video.colours import complete_tags
from facefast.video.filters import Chain


class Display:
    """Gives a stream's frames progressive, cropped, opaque, with square pixels and upright."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._interlaced = stream, False
        self._crop = _container_crop(stream)
        self._first_aspect = stream.codec_context.sample_aspect_ratio

    def show(self, frames: Iterable[Any]) -> Iterator[Any]:
        chain = Chain()
        for frame in frames:
            complete_tags(frame)
            yield from chain.run(frame, self._steps(frame))
        yield from chain.flush()

    def _steps(self, frame: Any) -> list[str]:
        self._interlaced |= frame.interlaced_frame
        steps = ["bwdif=mode=send_frame:deint=interlaced"] if self._interlaced else []
        steps += self._crop
        if frame.format.has_palette or any(own.is_alpha for own in frame.format.components):
            steps += ["format=gbrap|gbrap16le", "premultiply=inplace=1", "format=gbrp|gbrp16le"]
        if (aspect := self._aspect()) != 1:
            steps.append(f"scale=w=2*round(iw*{aspect}/2):h=ih")
        return [*steps, *_turns(frame)]

    def _aspect(self) -> Fraction:
        """The container's word counts over the codec's, until the codec changes its own."""
        own = self._stream.codec_context.sample_aspect_ratio
        aspect = self._stream.sample_aspect_ratio if own == self._first_aspect else own
        return Fraction(aspect if aspect and 1 / 8 <= aspect <= 8 else 1)


def _turns(frame: Any) -> list[str]:
    """The display matrix shows the point (x, y) at (ax + cy, bx + dy)."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return []
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    angle = math.atan2(b, a)
    if round(math.degrees(angle)) % 90:
        return [*["vflip"] * (a * d < b * c), f"rotate={angle}"]
    if abs(b) > abs(a):
        return ["transpose=cclock_flip", *["hflip"] * (c < 0), *["vflip"] * (b < 0)]
    return [*["hflip"] * (a < 0), *["vflip"] * (d < 0)]


def _container_crop(stream: Any) -> list[str]:
    """MP4's clean aperture, or Matroska's crop. PyAV gives them only in FFmpeg's log."""
    level = av.logging.get_level()
    av.logging.set_level(av.logging.INFO)
    try:
        described = re.split(r"(?m)^  Stream #0:(\d+)", stream.container.dumps_format())
    finally:
        av.logging.set_level(level)
    own = dict(zip(described[1::2], described[2::2], strict=True)).get(str(stream.index), "")
    if not (found := re.search(r"(?mi)^ +Frame cropping: (\d+)/(\d+)/(\d+)/(\d+)$", own)):
        return []
    left, right, top, bottom = map(int, found.groups())
    return [f"crop=iw-{left + right}:ih-{top + bottom}:{left}:{top}:exact=1"]
