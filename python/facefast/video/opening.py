"""Opens a video file or a camera, and picks the streams that a player would."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.stream import Disposition

# FFmpeg's names for the containers that are read. It has others that follow links to more files.
_CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,dv,h264,hevc,m4v,ivf,yuv4mpegpipe"
)
_STILL = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


def open_file(path: str | os.PathLike[str]) -> Any:
    options = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "file"}
    Path(path).open("rb").close()
    try:
        return av.open(Path(path).absolute(), options=options)
    except av.FFmpegError as error:
        raise ValueError(f"{path}: damaged, or not a video ({error.strerror})") from None


def open_camera(number: int) -> Any:
    try:
        name, driver, options = _device(number)
        return av.open(name, format=driver, options=options)
    except (av.FFmpegError, IndexError) as error:
        cause = getattr(error, "strerror", "there are not so many")
        raise OSError(f"camera {number} cannot be opened ({cause})") from None


def _device(number: int) -> tuple[str, str, dict[str, str]]:
    if sys.platform == "darwin":
        return f"{number}:none", "avfoundation", {"framerate": "30"}
    if sys.platform == "win32":
        devices = av.enumerate_input_devices("dshow")
        cameras = [own.name for own in devices if "video" in own.media_types]
        return f"video={cameras[number]}", "dshow", {}
    return f"/dev/video{number}", "v4l2", {}


def packets_of(container: Any) -> Iterator[Any]:
    while True:
        try:
            yield from container.demux()
            return
        except av.BlockingIOError:
            # A Mac's camera does not wait for its next frame.
            time.sleep(0.005)


def moving_streams(container: Any) -> list[Any]:
    """The streams of video, with the one to show first: the default, or else the largest."""

    def rank(stream: Any) -> tuple[bool, int]:
        context = stream.codec_context
        return Disposition.default in stream.disposition, context.width * context.height

    known = [own for own in container.streams.video if own.codec_context]
    return sorted((own for own in known if not own.disposition & _STILL), key=rank, reverse=True)


def decoder_of(stream: Any) -> Any:
    """FFmpeg's own decoders of VP8 and VP9 pass over transparency, which browsers show."""
    library = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(stream.codec_context.name)
    tags = {name.lower(): value for name, value in stream.metadata.items()}
    if library and tags.get("alpha_mode") == "1":
        return av.CodecContext.create(library, "r")
    return stream.codec_context
