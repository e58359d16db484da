"""Carries a track of sound into a copy: as it is where that plays, or else encoded anew."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import av

from facefast.video.filters import Chain

# What players expect in each container. The first is used for sound that is encoded anew.
_PLAYED = {
    "webm": ("libopus", "opus", "vorbis"),
    "matroska": ("aac", "mp3", "opus", "vorbis", "flac", "ac3", "eac3", "pcm_s16le", "pcm_s24le"),
    "mov": ("aac", "mp3", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be"),
    "mpeg": ("mp2",),
}
_ELSEWHERE = ("aac", "mp3")
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "5.1", "7.1")
_RATE, _BITS_A_CHANNEL = 48_000, 96_000
# An encoder puts up to so many packets before the first that is played.
_LEAD_IN = 3


class Sound:
    def __init__(self, source: Any, container: Any) -> None:
        played = _PLAYED.get(container.format.name, _ELSEWHERE)
        self._container, self._last = container, -math.inf
        self._anew = source.codec_context.codec.canonical_name not in played or _is_edited(source)
        if self._anew:
            channels = min(source.codec_context.channels, 2 if played[0] == "mp2" else 8)
            self._stream = container.add_stream(played[0], _RATE, layout=_LAYOUTS[channels - 1])
            context = self._stream.codec_context
            context.bit_rate = _BITS_A_CHANNEL * context.channels
            self._stream.time_base = Fraction(1, _RATE)
        else:
            self._stream = container.add_stream_from_template(source)
        self._source, self._converted, self._steady = source, Chain(), Chain()
        self._stream.disposition = source.disposition
        if source.language:
            self._stream.metadata["language"] = source.language

    def add(self, packet: Any) -> None:
        if self._anew:
            self._decode(packet)
        elif packet.dts is not None and packet.dts > self._last:
            # Of the packets that are not played, only the encoder's lead-in is needed.
            if packet.is_discard and packet.dts >= 0:
                return
            self._last, packet.stream = packet.dts, self._stream
            self._container.mux(packet)

    def finish(self) -> None:
        if self._anew:
            self._decode(None)
            self._pace(self._converted.flush())
            self._encode([*self._steady.flush(), None])

    def _decode(self, packet: Any) -> None:
        frames = []
        with suppress(av.FFmpegError):
            frames = self._source.decode(packet)
        steps = ["aresample", f"aformat=fltp:{_RATE}:{self._stream.codec_context.layout.name}"]
        for frame in frames:
            frame.time_base = self._source.time_base
            self._pace(self._converted.run(frame, steps))

    def _pace(self, frames: list[Any]) -> None:
        """Fills gaps with silence and drops what overlaps, so that the sound stays in step."""
        for frame in frames:
            self._encode(self._steady.run(frame, ["aresample=async=1:first_pts=0"]))

    def _encode(self, frames: list[Any]) -> None:
        for frame in frames:
            self._container.mux(self._stream.encode(frame))


def _is_edited(stream: Any) -> bool:
    """Whether the packets may hold sound that is not played, or change their format midway."""
    if not stream.container.format.name.startswith(("mov", "matroska")):
        return True
    played = [i for i, entry in enumerate(stream.index_entries) if not entry.is_discard]
    return bool(played) and (played[0] > _LEAD_IN or played[-1] - played[0] >= len(played))
