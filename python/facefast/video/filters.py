"""Runs frames of picture or sound through FFmpeg's filters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import av
import av.filter


class Chain:
    """Filters in a row, set up anew whenever they or the frames' format change."""

    def __init__(self) -> None:
        self._steps: list[str] = []
        self._graph: Any = None

    def run(self, frame: Any, steps: Sequence[str]) -> list[Any]:
        """The frames that are ready. A step is written as for FFmpeg's command line."""
        sink = "buffersink" if isinstance(frame, av.VideoFrame) else "abuffersink"
        ready, wanted = [], [_source(frame), *steps, sink]
        if wanted != self._steps:
            ready = self.flush()
            self._steps, self._graph = wanted, av.filter.Graph()
            nodes = [self._graph.add(*step.split("=", 1)) for step in wanted]
            self._graph.link_nodes(*nodes).configure()
        self._graph.push(frame)
        return [*ready, *self._pull()]

    def flush(self) -> list[Any]:
        """The frames that the filters still hold."""
        if not self._steps:
            return []
        self._steps = []
        self._graph.push(None)
        return list(self._pull())

    def _pull(self) -> Iterator[Any]:
        while True:
            try:
                yield self._graph.pull()
            except (av.BlockingIOError, av.EOFError):
                return


def _source(frame: Any) -> str:
    if isinstance(frame, av.VideoFrame):
        return (
            f"buffer=video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}"
            f":colorspace={frame.colorspace}:range={frame.color_range}:time_base={frame.time_base}"
        )
    return (
        f"abuffer=sample_rate={frame.sample_rate}:sample_fmt={frame.format.name}"
        f":channel_layout={frame.layout.name}:time_base={frame.time_base}"
    )
