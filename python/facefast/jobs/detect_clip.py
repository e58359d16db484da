"""`facefast detect`, for one video or camera."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from facefast.detector import Options
from facefast.drawing import draw
from facefast.jobs.footage import copying, footage
from facefast.jobs.sources import Source
from facefast.jobs.tables import Record
from facefast.tracking import Tracker


def detect_clip(
    source: Source,
    drawing: Path | None,
    model: str | os.PathLike[str],
    options: Options,
    every: int,
    progress: bool,
) -> Iterator[Record]:
    """A record for each frame. `drawing` gets a copy with the faces marked."""
    tracker = Tracker(model, every=every, **options)
    with (
        footage(source, progress) as (video, pictures),
        copying(video, drawing) if drawing else nullcontext() as writer,
    ):
        for number, frame in enumerate(map(video.render, pictures)):
            faces = tracker.update(frame.pixels)
            if writer:
                writer.write_frame(replace(frame, pixels=np.asarray(draw(frame.pixels, faces))))
            yield {
                "file": str(source.path),
                "frame": number,
                "time": round(float(frame.time), 6),
                "width": frame.pixels.shape[1],
                "height": frame.pixels.shape[0],
                "faces": faces.to_dicts(),
            }
