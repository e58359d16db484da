"""Counts the times of a video's packets from its start, as a player's clock does."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av

# In seconds: a packet that comes so much later or earlier than it should marks a jump of the clock.
_LATE, _EARLY = 10, Fraction(1, 10)
# Streams lie no further apart than this in a file.
_SKEW = 2


def may_jump(container: Any) -> bool:
    """Whether files of this kind can be joined or cut anywhere, as transport streams can."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


def start_of(stream: Any) -> Fraction:
    return Fraction((stream.start_time or 0) * stream.time_base)


def shares_clock(stream: Any, other: Any) -> bool:
    """A broadcast may carry further programmes, each with a clock of its own."""
    return not may_jump(stream.container) or abs(start_of(stream) - start_of(other)) < _LATE


class Clock:
    def __init__(self, streams: Sequence[Any]) -> None:
        self._jumps = may_jump(streams[0].container)
        start = min((start_of(own) for own in streams if own.start_time is not None), default=0)
        # In other files, what comes before zero is not played.
        self.start = Fraction(start if self._jumps else max(start, 0))
        self._latest = -self.start
        self._offsets = {own.index: self._latest for own in streams}
        self._due: dict[int, Fraction] = {}

    def place(self, packet: Any) -> None:
        index, unit = packet.stream.index, packet.time_base
        if self._jumps and packet.dts is not None:
            if packet.pts is not None and abs(packet.pts - packet.dts) * unit > _LATE:
                # FFmpeg has guessed it from the far side of a jump.
                packet.pts = None
            self._follow(index, packet.dts * unit)
            self._due[index] = (packet.dts + (packet.duration or 0)) * unit + self._offsets[index]
        shift = round(self._offsets[index] / unit)
        packet.pts = None if packet.pts is None else packet.pts + shift
        packet.dts = None if packet.dts is None else packet.dts + shift

    def _follow(self, index: int, stamp: Fraction) -> None:
        """The first stream to meet a jump sets the offset for all, which keeps them in step."""
        time = stamp + self._offsets[index]
        due, reached = self._due.get(index, time), max(self._due.values(), default=time)
        if due - _EARLY <= time <= reached + _LATE:
            return
        behind = self._offsets[index] != self._latest
        if not (behind and due - _SKEW <= stamp + self._latest <= reached + _LATE):
            self._latest = due - stamp
        self._offsets[index] = self._latest
