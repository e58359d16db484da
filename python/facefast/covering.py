"""Decides what to hide in each frame of a video."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from facefast.detector import Options
from facefast.marks import Sheet, marks_of
from facefast.tracking import Tracker

if TYPE_CHECKING:
    from facefast.video import Frame

# A face stays hidden for so many frames after it is lost, and as many before it is found.
_BRIDGE = 15
# How far, in its own heights, a face may have moved in each of the frames before.
_DRIFT, _OUTWARD = 0.02, np.array([-1, -1, 1, 1], np.float32)


def cover(
    frames: Iterable[Frame], model: str | os.PathLike[str], options: Options
) -> Iterator[Sheet]:
    """Sheets are held back, so that a face that is found late is hidden in the frames before."""
    tracker = Tracker(model, every=1, patience=_BRIDGE, **options)
    held, last = deque[Sheet](), dict[int | None, tuple[float, ...]]()
    for number, frame in enumerate(frames):
        marks = marks_of(tracker.update(frame.pixels))
        for mark in marks:
            box, size = np.array(mark.box), mark.box[3] - mark.box[1]
            if mark.track_id not in last or np.abs(box - last[mark.track_id]).max() > 0.3 * size:
                for age, sheet in enumerate(reversed(held), 1):
                    wider = tuple((box + _DRIFT * age * size * _OUTWARD).tolist())
                    sheet.marks.append(replace(mark, box=wider))
        last = {mark.track_id: mark.box for mark in marks}
        height, width = frame.pixels.shape[:2]
        held.append(Sheet(width, height, marks, number, round(float(frame.time), 6)))
        if len(held) > _BRIDGE:
            yield held.popleft()
    yield from held
