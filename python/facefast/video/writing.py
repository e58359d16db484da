"""Writes changed frames with the times and the sound of their video, and nothing else of it."""

from __future__ import annotations

import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
from av.video.reformatter import ColorRange, Colorspace

from facefast.video.reading import Frame, Video

# The first that a container takes, each with settings that lose little.
_CODECS = {
    "libx264": {"crf": "18", "preset": "veryfast"},
    "libvpx-vp9": {"crf": "24", "b": "0", "cpu-used": "5", "deadline": "realtime"},
}
_BT709 = 1


class VideoWriter:
    """The suffix of `path` chooses the container. The sound is copied as the source is read."""

    def __init__(self, path: Path, source: Video) -> None:
        try:
            self._container: Any = av.open(path.absolute(), "w")
        except ValueError:
            raise ValueError(f"{path.suffix!r} is no kind of video: try .mp4 or .mkv") from None
        self._source, self._waiting = source, list[Any]()
        self._started, self._durations = False, dict[int, int]()
        supported = self._container.supported_codecs
        codec = next((name for name in _CODECS if name in supported), None)
        every = source.container.streams.audio if source.container else []
        # Phones add tracks that FFmpeg does not know, such as spatial sound, beside a plain one.
        if len(sounds := [own for own in every if own.codec_context]) < len(every):
            warnings.warn(f"{source.name}: a sound track of unknown kind is left out", stacklevel=1)
        if codec is None:
            self._container.close()
            raise ValueError(f"a {path.suffix} file cannot hold this video: try .mp4 or .mkv")
        self._stream: Any = self._container.add_stream(codec, source.rate, _CODECS[codec])
        self._sounds = {own.index: self._add_sound(own, supported) for own in sounds}
        source.on_sound = self._copy_sound

    def _add_sound(self, sound: Any, supported: set[str]) -> tuple[Any, bool]:
        """The new stream, and whether the container makes it necessary to encode it anew."""
        if sound.codec_context.codec.canonical_name in supported:
            return self._container.add_stream_from_template(sound), False
        codec, layout = (
            "aac" if "aac" in supported else "libopus",
            "stereo" if sound.channels > 1 else "mono",
        )
        return self._container.add_stream(codec, 48_000, layout=layout), True

    def write(self, frame: Frame) -> None:
        if not self._started:
            self._start(frame)
        stream, unit = self._stream, self._stream.codec_context.time_base
        picture = av.VideoFrame.from_ndarray(frame.pixels, format="rgb24").reformat(
            stream.width,
            stream.height,
            stream.pix_fmt,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        picture.pts, picture.time_base = round(frame.time / unit), unit
        self._durations[picture.pts] = round(frame.duration / unit)
        self._encode(picture)

    def _start(self, frame: Frame) -> None:
        stream, source = self._stream, self._source.stream
        stream.height, stream.width = frame.pixels.shape[:2]
        stream.pix_fmt = "yuv444p" if stream.width % 2 or stream.height % 2 else "yuv420p"
        context = stream.codec_context
        context.time_base = stream.time_base = source.time_base if source else Fraction(1, 1000)
        context.colorspace, context.color_range = _BT709, ColorRange.MPEG
        if source:
            context.color_primaries = source.codec_context.color_primaries
            context.color_trc = source.codec_context.color_trc
            if aspect := source.sample_aspect_ratio:
                context.sample_aspect_ratio = 1 / aspect if self._source.turned else aspect
        self._started = True
        for packet in self._waiting:
            self._copy_sound(packet)

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _copy_sound(self, packet: Any) -> None:
        # The file's header needs the size of the first frame.
        if not self._started:
            self._waiting.append(packet)
        elif packet.size and packet.stream.index in self._sounds:
            stream, anew = self._sounds[packet.stream.index]
            if anew:
                self._container.mux(
                    [own for part in packet.decode() for own in stream.encode(part)]
                )
            else:
                packet.stream = stream
                self._container.mux(packet)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._started:
                self._encode(None)
                for stream in (stream for stream, anew in self._sounds.values() if anew):
                    self._container.mux(stream.encode())
