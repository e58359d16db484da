"""`facefast blur`, for one video or camera."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from facefast.detector import Options
from facefast.image import Pixels
from facefast.jobs.footage import footage
from facefast.jobs.sources import Source
from facefast.tracking import Tracker

if TYPE_CHECKING:
    from facefast.video import Frame

Boxes = NDArray[np.float32]
Hider = Callable[[Pixels, Boxes], None]

# In a video, a face stays hidden for so many frames after it is lost, and is hidden as many frames
# before it is found.
_BRIDGE = 15
# How far, in its own heights, a face may have moved in each of the frames before.
_DRIFT, _OUTWARD = 0.02, np.array([-1, -1, 1, 1], np.float32)


def blur_clip(
    source: Source,
    path: Path,
    model: str | os.PathLike[str],
    options: Options,
    hide: Hider,
    progress: bool,
) -> int:
    """Writes the copy, and gives the number of tracks."""
    tracker = Tracker(model, every=1, patience=_BRIDGE, **options)
    tracks = set[int]()
    with footage(source, path, progress) as (frames, write):
        for frame, boxes in _covered(frames, tracker, tracks):
            hide(frame.pixels, boxes)
            write(frame)
    return len(tracks)


def _covered(
    frames: Iterable[Frame], tracker: Tracker, tracks: set[int]
) -> Iterator[tuple[Frame, Boxes]]:
    """Each frame with the boxes to hide in it. Frames are held back, so that a face that is found
    late, or found again somewhere else, is hidden in the frames before."""
    held, last = deque[tuple["Frame", list[Boxes]]](), dict[int, Boxes]()
    for frame in frames:
        faces, now = tracker.update(frame.pixels), {}
        for box, face in zip(faces.xyxy, faces, strict=True):
            track = face.track_id or 0
            if track not in last or _jumped(last[track], box):
                for age, (_, boxes) in enumerate(reversed(held), 1):
                    boxes.append(box + _DRIFT * age * (box[3] - box[1]) * _OUTWARD)
            now[track] = box
        last = now
        tracks.update(now)
        held.append((frame, list(faces.xyxy)))
        if len(held) > _BRIDGE:
            yield _released(*held.popleft())
    yield from (_released(*own) for own in held)


def _jumped(before: Boxes, box: Boxes) -> bool:
    return bool(np.abs(box - before).max() > 0.3 * (box[3] - box[1]))


def _released(frame: Frame, boxes: list[Boxes]) -> tuple[Frame, Boxes]:
    return frame, np.array(boxes, np.float32).reshape(-1, 4)
