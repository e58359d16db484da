"""Works through the frames of one video or camera, and writes the changed ones."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from facefast.files import replacing
from facefast.jobs.sources import Source
from facefast.progress import shown

if TYPE_CHECKING:
    from facefast.video import Frame


def video_suffix(source: Source) -> str:
    """The source's own, if that container is written."""
    suffix = source.path.suffix
    return suffix if suffix.lower() in (".mp4", ".mov", ".m4v", ".mkv", ".webm") else ".mkv"


@contextmanager
def footage(
    source: Source, target: Path | None, progress: bool
) -> Iterator[tuple[Iterator[Frame], Callable[[Frame], None]]]:
    """The frames, and a function that writes one. `target` appears only when all went well.

    A camera has no end, so Ctrl-C ends it as the end of a file would.
    """
    from facefast.video import Video, VideoWriter

    with ExitStack() as stack:
        video = stack.enter_context(Video(source.origin))
        frames = iter(shown(video, video.frame_count, "frame", progress))
        if source.camera is not None and threading.current_thread() is threading.main_thread():
            stop = threading.Event()
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, lambda *_: stop.set())
            )
            frames = takewhile(lambda _: not stop.is_set(), frames)
        if target is None:
            yield frames, lambda _: None
        else:
            partial = stack.enter_context(replacing(target))
            yield frames, stack.enter_context(VideoWriter(partial, video)).write
