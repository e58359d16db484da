"""How often a view's trees read each cell of each channel (Yang et al., figure 1)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from facefast._native import NO_FEATURE
from facefast.evaluate.inspection.panels import Row, dots, heat
from facefast.models.container import Arrays

_SIDE = 120


def view_rows(scanner: dict[str, Any], arrays: Arrays) -> Iterator[Row]:
    channels, window = scanner["features"]["channels"], scanner["features"]["window"]
    names = {"none": [], "gray": ["grey"]}.get(channels["color"], list(channels["color"].upper()))
    names += ["magnitude"] * channels["magnitude"]
    names += [f"gradient at {30 * k}" for k in range(6)] * channels["histograms"]
    scales, cell = len(channels["scales"]), min(own["subsampling"] for own in channels["scales"])
    shape = (window["height"] // cell, scales * len(names), window["width"] // cell)
    zoom = max(1, _SIDE // shape[0])
    for index, view in enumerate(scanner["views"]):
        used = np.concatenate(
            [arrays[f"view{index}.{p}.features"].ravel() for p in ("head", "tail")]
        )
        counts = np.bincount(used[used != NO_FEATURE], minlength=int(np.prod(shape))).reshape(shape)
        maps = (
            np.sqrt(counts / max(counts.max(), 1))
            .swapaxes(0, 1)
            .reshape(scales, len(names), shape[0], -1)
        )
        points = np.reshape(view["shape"], (-1, 2)) * [view["adjustment"]["width"], 1]
        points = (points * window["face_height"] / cell + np.array(shape[::-2]) / 2) * zoom
        for scale, own in enumerate(maps):
            title = f"view {index}: yaw {view['yaw']:g}, roll {view['roll']:g}"
            panels = [dots(heat(one, zoom), points, "#3cf", 1.5) for one in own]
            yield (
                title + f", scale {scale + 1}" * (scales > 1),
                list(zip(names, panels, strict=True)),
            )
