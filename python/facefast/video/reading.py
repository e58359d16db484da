"""The frames of a video file or a camera as a player shows them, with their times."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import dropwhile
from typing import Any, Self

import av
import numpy as np

from facefast.image import Pixels
from facefast.video import colours
from facefast.video.clock import Clock, shares_clock
from facefast.video.display import Display
from facefast.video.filters import Chain
from facefast.video.length import Extent, is_under_stated_size
from facefast.video.opening import decoder_of, moving_streams, open_camera, open_file, packets_of

# A file with uneven times may state its clock's rate as that of its frames.
_HIGHEST_RATE, _USUAL_RATE = 500, 30
# In seconds: how long before a frame that is sought decoding starts, and the error in its time.
_RUN_UP, _ROUNDING = 0.25, 1e-6


@dataclass(frozen=True, eq=False)
class Frame:
    pixels: Pixels
    """RGB, as a player shows it on an ordinary screen."""
    time: Fraction
    """In seconds from the start."""
    duration: Fraction


class Video:
    """A video file, or a camera by its number. Iterate over it for its frames, and close it."""

    def __init__(self, source: str | os.PathLike[str] | int) -> None:
        self.source, self.name = source, f"camera {source}" if isinstance(source, int) else source
        self.on_sound: Callable[[Any], None] = lambda _: None
        """Is given each packet of sound that lies between the frames."""
        self._to_rgb, self._from = Chain(), 0.0
        self._open()

    def _open(self) -> None:
        source = self.source
        self.container: Any = open_camera(source) if isinstance(source, int) else open_file(source)
        moving = moving_streams(self.container)
        if not moving or is_under_stated_size(self.container):
            self.close()
            cause = "damaged or cut off" if moving else "holds no video that can be decoded"
            raise ValueError(f"{self.name}: {cause}")
        self.stream: Any = moving[0]
        # Phones add tracks that FFmpeg does not know, such as spatial sound, beside a plain one.
        known = [own for own in self.container.streams.audio if own.codec_context]
        heard = [own for own in known if own.codec_context.channels]
        self.sounds = [own for own in heard if shares_clock(own, self.stream)]
        streams = [*moving, *self.container.streams.audio, *self.container.streams.subtitles]
        self.left_out = len(streams) - 1 - len(self.sounds)
        """The number of streams of video, sound or subtitles that are not read."""
        self._clock = Clock([self.stream, *self.sounds])
        self._fed: int | None = None
        # Other containers have no index to trust.
        self._indexed = self.container.format.name.startswith(("mov", "matroska"))

    @property
    def frame_count(self) -> int | None:
        """As the file states it, if it does."""
        cut = sum(entry.is_discard for entry in self.stream.index_entries)
        return max(self.stream.frames - cut, 0) or None

    @property
    def rate(self) -> Fraction:
        """The usual number of frames a second."""
        rates = (self.stream.guessed_rate, self.stream.average_rate, _USUAL_RATE)
        return Fraction(next(rate for rate in rates if rate and rate <= _HIGHEST_RATE))

    def seek(self, time: float | Fraction) -> None:
        """The next iteration starts with the first frame from this time on."""
        if isinstance(self.source, int):
            raise ValueError(f"{self.name} gives its frames only as they come")
        self.close()
        self._open()
        self._from = float(time) - _ROUNDING
        # Without an index, the packets before are passed over undecoded.
        if self._indexed and time > _RUN_UP:
            stamp = (time - _RUN_UP + self._clock.start) / self.stream.time_base
            with suppress(av.FFmpegError):
                self.container.seek(int(stamp), stream=self.stream)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.render, self.pictures())

    def pictures(self) -> Iterator[av.VideoFrame]:
        """The frames in the shape in which they are shown, but in their own colours and depth."""
        try:
            shown = Display(self.stream).show(self._timed(self._decoded()))
            yield from dropwhile(lambda own: own.time < self._from, shown)
        except av.FFmpegError as error:
            raise ValueError(f"{self.name}: damaged or cut off ({error.strerror})") from None

    def render(self, picture: Any) -> Frame:
        steps = [*colours.tone_mapping(picture), "format=rgb24"]
        # Unless it is converted, a picture shares its memory with the decoder.
        own = np.array if picture.format.name == "rgb24" else np.asarray
        pixels = own(self._to_rgb.run(picture, steps)[0].to_ndarray(), order="C")
        return Frame(pixels, picture.pts * picture.time_base, picture.duration * picture.time_base)

    def _packets(self) -> Iterator[Any]:
        extent, indices = Extent(self.stream), {own.index for own in (self.stream, *self.sounds)}
        for packet in packets_of(self.container):
            extent.add(packet, played := packet.stream.index in indices)
            if played:
                self._clock.place(packet)
                if packet.stream.index == self.stream.index:
                    yield packet
                elif packet.size:
                    self.on_sound(packet)
        if not isinstance(self.source, int) and (fault := extent.shortfall()):
            raise ValueError(f"{self.name}: {fault}")

    def _decoded(self, ahead: bool = True) -> Iterator[Any]:
        """Like a player, this goes on past a packet that cannot be decoded.

        With `ahead`, other threads decode the next frames while the caller works on this one.
        """
        decoder, last, lost, failing, end = decoder_of(self.stream), None, 0, 0, 0
        ahead = ahead and self._indexed and decoder.name != "theora"
        if ahead and not decoder.is_open:
            decoder.thread_type = "AUTO"
        for packet in _from_keyframe(self._packets(), self._from - _RUN_UP):
            if self._fed is None:
                self._fed = packet.dts
            if packet.size:
                end = end if packet.is_discard else max(end, packet.pts or 0)
                try:
                    frames, failing = decoder.decode(packet), 0
                except av.FFmpegError:
                    frames, failing, lost = [], failing + 1, lost + (last is not None)
                for last in frames:
                    yield last
            elif last is not None and packet.pts is not None and decoder.name == "theora":
                # An empty packet shows the frame before it again.
                last.pts = packet.pts
                yield last
        with suppress(*[av.FFmpegError] * ahead):
            for last in decoder.decode(None):
                yield last
        if ahead and (last is None or last.pts < end):
            yield from self._after(last)
        elif last is None:
            raise ValueError(f"{self.name}: holds no frame that can be decoded")
        elif failing > 1 and not ahead:
            raise ValueError(f"{self.name}: damaged or cut off, in its last {failing} frames")
        if lost:
            warnings.warn(f"{self.name}: {lost} damaged frame(s) are left out", stacklevel=1)

    def _after(self, last: Any) -> Iterator[Any]:
        """A damaged frame near the end takes with it those that the threads were decoding. They
        are decoded again, one by one."""
        with Video(self.source) as again:
            again.seek(last.pts * self.stream.time_base if last else self._from)
            for frame in again._decoded(ahead=False):
                if not last or (frame.pts or 0) > last.pts:
                    yield frame

    def _timed(self, frames: Iterator[Any]) -> Iterator[Any]:
        """Times that always rise, also where a container gives none."""
        unit, last, lag = self.stream.time_base, None, 0
        step = max(1, round(1 / self.rate / unit))
        # AVI knows only when a frame is decoded, which is a fixed time after it is to be shown.
        by_decoding = self.container.format.name == "avi"
        for frame in frames:
            stamp = frame.dts if by_decoding else frame.pts
            if last is None and stamp is not None and by_decoding:
                lag = stamp - (self._fed or 0)
            if stamp is None or (last is not None and stamp - lag <= last):
                last = 0 if last is None else last + step
            else:
                last = max(stamp - lag, 0)
            frame.pts, frame.time_base, frame.duration = last, unit, frame.duration or step
            yield frame

    def close(self) -> None:
        self.container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _from_keyframe(packets: Iterator[Any], time: float) -> Iterator[Any]:
    """The packets from the last keyframe before `time` on."""
    held = list[Any]()
    for packet in packets:
        held.append(packet)
        if time <= 0 or packet.pts is None or packet.pts * packet.time_base > time:
            break
        if packet.is_keyframe:
            held = [packet]
    yield from held
    yield from packets
