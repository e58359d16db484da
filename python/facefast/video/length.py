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


def is_under_stated_size(container: Any) -> bool:
    """What can be told before reading: MP4 and MOV files list their packets, and a WMV file's
    header has its size."""
    if container.format.name == "asf":
        with Path(container.name).open("rb") as file:
            properties = file.read(1 << 20).partition(_ASF_PROPERTIES)[2].ljust(73, b"\0")
        size, flags = struct.unpack_from("<24xQ40xB", properties)
        return bool(size > container.size and not flags & _ASF_BROADCAST)
    if not container.format.name.startswith("mov"):
        return False
    played = (*container.streams.video, *container.streams.audio)
    last = (entry for stream in played for entry in stream.index_entries[-1:])
    return any(entry.pos + entry.size > container.size for entry in last)


class Extent:
    """How far a file's packets reach, to hold against what it states."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._container = stream, stream.container
        self._end = self._longest_step = self._reached = 0.0
        self._ticks = self._bytes = 0
        self._torn, self._listed = False, len(stream.index_entries)

    def add(self, packet: Any) -> None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if packet.size:
            self._torn = packet.is_corrupt
            self._bytes = max(self._bytes, (packet.pos or 0) + packet.size)
        if stamp is None:
            return
        self._end = max(self._end, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == self._stream.index:
            time = float(stamp * packet.time_base)
            if self._reached and not packet.duration:
                self._longest_step = max(self._longest_step, time - self._reached)
            self._reached = max(self._reached, time)
            self._ticks = max(self._ticks, (packet.dts or 0) + 1)

    def shortfall(self) -> str | None:
        """Once all packets are added: what is wrong, if anything."""
        container, kind = self._container, self._container.format.name.split(",")[0]
        if may_jump(container):
            # PyAV passes over streams that begin later in a file, so their bytes are never seen.
            unread = container.size - self._bytes
            joined = kind != "ogg" and unread > max(container.size / 10, 16_000)
            return "damaged, or joined from videos of different kinds" if joined else None
        end, stated = self._end, (container.duration or 0) / av.time_base
        if kind == "avi":
            unit = float(self._stream.time_base)
            end, stated = self._ticks * unit, self._stream.frames * unit
            # Last frames that repeat the one before have no packets. The index comes after them.
            listed = self._listed == len(self._stream.index_entries)
            if listed and self._bytes + 16 * self._listed < container.size:
                stated = 0
        elif kind not in ("matroska", "flv", "mxf"):
            stated = 0
        if end + self._longest_step + _SLACK < stated:
            return f"damaged or cut off, at {end:.1f} s of {stated:.1f}"
        return "damaged or cut off" if self._torn else None
