"""Tells a whole video file from one that stops short, which FFmpeg reads without a word."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any

import av

from facefast.video.clock import may_jump

# In seconds: how much longer than its packets a whole file may say that it is.
_SLACK = 0.15
_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
_ASF_BROADCAST = 1
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def is_under_stated_size(container: Any) -> bool:
    """What can be told before reading: MP4 and MOV files list their packets, and a WMV file's
    header has its size."""
    if container.format.name == "asf":
        size, flags = struct.unpack_from("<24xQ40xB", _header(container, _ASF_PROPERTIES)[1])
        return bool(size > container.size and not flags & _ASF_BROADCAST)
    if not container.format.name.startswith("mov"):
        return False
    played = (*container.streams.video, *container.streams.audio)
    last = (entry for stream in played for entry in stream.index_entries[-1:])
    return any(entry.pos + entry.size > container.size for entry in last)


def _header(container: Any, name: bytes) -> tuple[int, bytes]:
    """Where the field of this name has its content, and the start of that."""
    with Path(container.name).open("rb") as file:
        before, _, content = file.read(1 << 20).partition(name)
    return len(before + name), content[:80].ljust(80, b"\0")


def _segment_end(container: Any) -> int:
    """The size that a Matroska file states, as an EBML number."""
    at, content = _header(container, _MATROSKA_SEGMENT)
    width = 9 - content[0].bit_length()
    return at + width + int.from_bytes(content[:width]) % (1 << 7 * width)


class Extent:
    """How far a file's packets reach, to hold against what it states."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._container = stream, stream.container
        self._end = 0.0
        self._ticks = self._bytes = 0
        self._torn, self._listed = False, len(stream.index_entries)

    def add(self, packet: Any, played: bool) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if packet.size and played:
            self._torn = packet.is_corrupt
            # Where a container gives no position, a packet follows the one before.
            start = self._bytes if packet.pos is None else packet.pos
            self._bytes = max(self._bytes, start + packet.size)
        if stamp is None:
            return
        self._end = max(self._end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == self._stream.index:
            self._ticks = max(self._ticks, (packet.dts or 0) + 1)

    def shortfall(self) -> str | None:
        """Once all packets are added: what is wrong, if anything."""
        container, kind = self._container, self._container.format.name.split(",")[0]
        unread = container.size - self._bytes > max(container.size / 20, 16_000)
        if may_jump(container):
            # Where its streams give way to others, the rest of a file is not read.
            joined = unread and kind != "ogg"
            return "damaged, or joined from videos of different kinds" if joined else None
        end, stated = self._end, (container.duration or 0) / av.time_base
        if kind == "avi":
            unit = float(self._stream.time_base)
            end, stated = self._ticks * unit, self._stream.frames * unit
            # Last frames that repeat the one before have no packets. The index comes after them.
            listed = self._listed == len(self._stream.index_entries)
            if listed and self._bytes + 16 * self._listed < container.size:
                stated = 0
        elif kind == "matroska":
            # The last frame may be shown for long, with nothing but the total to say so.
            if _segment_end(container) <= container.size and not unread:
                stated = 0
        elif kind not in ("flv", "mxf"):
            stated = 0
        if end + _SLACK < stated:
            return f"damaged or cut off, at {end:.1f} s of {stated:.1f}"
        return "damaged or cut off" if self._torn else None
