"""Writes changed frames with the times and the sound of their video, and nothing else of it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from numpy.typing import NDArray

from facefast._support.encoders import ENCODERS, Codec, Encoding
from facefast.video import colours
from facefast.video.filters import Chain
from facefast.video.reading import Frame, Video
from facefast.video.sound import Sound

Painter = Callable[[NDArray[Any], float], None]
"""Changes one plane of a frame in place. The number is the plane's size over the frame's."""

# What each container takes, with the usual codec first and the usual one for HDR second.
_HELD: dict[str, tuple[Codec, ...]] = {
    "mp4": ("h264", "hevc", "vp9", "av1"),
    "matroska": ("h264", "hevc", "vp9", "av1"),
    "mov": ("h264", "hevc"),
    "mpegts": ("h264", "hevc"),
    "webm": ("vp9", "vp9", "av1"),
    **dict.fromkeys(("avi", "flv", "3gp", "3g2", "asf", "mpeg", "f4v"), ("h264", "h264")),
}
_KEPT_TAGS = {"title", "comment", "description", "synopsis", "artist", "author", "copyright"}
_KEPT_TAGS |= {"date", "creation_time"}


class VideoWriter:
    """The suffix of `path` chooses the container. The sound is copied as the source is read."""

    def __init__(self, path: Path, source: Video, encoding: Encoding | None = None) -> None:
        self._source, self._encoding = source, encoding or Encoding()
        self._container = _create(path, self._encoding.codec)
        if self._encoding.keep_metadata:
            tags = {name.lower(): value for name, value in source.container.metadata.items()}
            self._container.metadata.update({n: tags[n] for n in tags if n in _KEPT_TAGS})
        if source.left_out:
            message = f"{source.name}: {source.left_out} further stream(s) are left out"
            warnings.warn(message, stacklevel=1)
        self._stream: Any = None
        self._planar, self._fitted = Chain(), Chain()
        self._sounds, self._waiting = dict[int, Sound](), list[Any]()
        self._written = False
        self._durations = dict[int, int]()
        self._heard = [] if self._encoding.mute else source.sounds
        if self._heard:
            source.on_sound = self._add_sound

    def write(self, picture: Any, paint: Painter | None = None) -> None:
        """Takes one of the source's `pictures`."""
        with self._explaining():
            if not self._stream:
                self._start(picture)
            (planar,) = self._planar.run(picture, self._conversion(picture))
            if paint:
                planar.make_writable()
                for plane, scale in zip(planar.planes, (1, 0.5, 0.5), strict=True):
                    values = np.frombuffer(plane, "<u2" if self._hdr else "u1")
                    rows = values.reshape(plane.height, plane.line_size // values.itemsize)
                    paint(rows[:, : plane.width], scale)
            (fitted,) = self._fitted.run(planar, self._fit(planar))
            unit = self._stream.codec_context.time_base
            start, length = (own * picture.time_base for own in (picture.pts, picture.duration))
            fitted.pts, fitted.time_base = round(start / unit), unit
            fitted.pict_type = av.video.frame.PictureType.NONE
            self._durations[fitted.pts] = round(length / unit)
            self._encode(fitted)

    def write_frame(self, frame: Frame) -> None:
        """Takes one of the source's frames, with other pixels."""
        picture = av.VideoFrame.from_ndarray(frame.pixels, format="rgb24")
        picture.time_base = unit = self._source.stream.time_base
        picture.pts, picture.duration = round(frame.time / unit), round(frame.duration / unit)
        self.write(picture)

    def _start(self, picture: Any) -> None:
        """The first frame sets the size and the colours."""
        hdr, source = colours.is_hdr(picture), self._source
        codec = self._encoding.codec or _HELD[self._container.format.name][hdr]
        # Phones and browsers play H.264 only in 8 bits, and all four only with chroma of half size.
        self._hdr, encoder = hdr and codec != "h264", ENCODERS[codec]
        if codec == "av1":
            os.environ.setdefault("SVT_LOG", "1")
        options = encoder.options(self._encoding.quality, picture.width * picture.height)
        self._stream = stream = self._container.add_stream(encoder.name, source.rate, options)
        context = stream.codec_context
        context.width, context.height = (own + own % 2 for own in (picture.width, picture.height))
        context.pix_fmt, context.thread_type = "yuv420p10le" if self._hdr else "yuv420p", "AUTO"
        context.time_base = stream.time_base = source.stream.time_base
        context.color_range = colours.LIMITED_RANGE
        tags = (picture.colorspace, picture.color_primaries, picture.color_trc)
        matrix, context.color_primaries, context.color_trc = (
            tags if hdr == self._hdr else (colours.BT709,) * 3
        )
        context.colorspace = matrix if matrix in colours.MATRICES else colours.BT709
        if codec == "hevc" and self._container.format.name in ("mp4", "mov"):
            # Apple's players take no other.
            context.codec_tag = "hvc1"
        self._sounds = {own.index: Sound(own, self._container) for own in self._heard}
        while self._waiting:
            self._add_sound(self._waiting.pop(0))

    def _conversion(self, picture: Any) -> list[str]:
        matrix = colours.MATRICES[self._stream.codec_context.colorspace]
        return [
            "sidedata=mode=delete",
            *([] if self._hdr else colours.tone_mapping(picture)),
            f"format={'yuv420p16le' if self._hdr else 'yuv420p'}:{matrix}:tv",
        ]

    def _fit(self, picture: Any) -> list[str]:
        """An odd side grows by a pixel. A frame of another size is fitted between black bars."""
        context = self._stream.codec_context
        width, height = context.width, context.height
        more, steps = (width - picture.width, height - picture.height), []
        if not set(more) <= {0, 1}:
            within = "force_original_aspect_ratio=decrease:force_divisible_by=2"
            steps = [f"scale={width}:{height}:{within}", f"pad={width}:{height}:-1:-1"]
        elif any(more):
            smear = f"fillborders=right={2 * more[0]}:bottom={2 * more[1]}"
            steps = [f"pad={width}:{height}", smear]
        matrix = colours.MATRICES[picture.colorspace]
        return [*steps, "setsar=1", f"format={context.pix_fmt}:{matrix}:tv"]

    def _encode(self, picture: Any) -> None:
        packets = self._stream.encode(picture)
        # x265 leaves the decoding times of a clip of one or two frames unset. None is reordered.
        short = picture is None and len(packets) <= 2 and not self._written
        for packet in packets:
            packet.dts, self._written = packet.pts if short else packet.dts, True
            packet.duration = self._durations.pop(packet.pts, 0)
            self._container.mux(packet)

    def _add_sound(self, packet: Any) -> None:
        if self._stream:
            with self._explaining():
                self._sounds[packet.stream.index].add(packet)
        else:
            self._waiting.append(packet)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror) from None
        except av.FFmpegError as error:
            cause = f"cannot be written in this container and codec ({error.strerror})"
            raise ValueError(f"{self._source.name}: {cause}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure or not self._stream:
            with suppress(av.FFmpegError):
                self._container.close()
            return
        with self._explaining(), self._container:
            self._encode(None)
            for sound in self._sounds.values():
                sound.finish()


def _create(path: Path, codec: Codec | None) -> Any:
    kind = "mp4" if path.suffix.lower() == ".m4v" else None
    try:
        container = av.open(path.absolute(), "w", kind)
    except ValueError:
        raise ValueError(f"{path.suffix!r} is no kind of video: try .mp4 or .mkv") from None
    held = _HELD.get(container.format.name, ())
    if not held or (codec and codec not in held):
        container.close()
        raise ValueError(f"a {path.suffix} file cannot hold {codec or 'h264'}: try .mp4 or .mkv")
    if container.format.name in ("mp4", "mov", "3gp", "3g2", "f4v"):
        # With its index first, the file plays while it is still loading.
        container.container_options["movflags"] = "+faststart"
    return container
