"""Small titled pictures, and a sheet of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Row = tuple[str, list[tuple[str, Image.Image]]]

_GAP, _TITLE = 8, 18
_HEAT = np.array([[0, 0, 0], [90, 20, 110], [220, 80, 50], [255, 240, 130]])


def heat(values: NDArray[Any], zoom: int) -> Image.Image:
    """From black at 0 to yellow at 1."""
    stops = np.linspace(0, 1, len(_HEAT))
    colors = np.dstack([np.interp(values, stops, channel) for channel in _HEAT.T])
    return Image.fromarray(colors.astype(np.uint8).repeat(zoom, axis=0).repeat(zoom, axis=1))


def dots(picture: Image.Image, points: NDArray[Any], color: str, radius: float) -> Image.Image:
    pen = ImageDraw.Draw(picture)
    for point in points.tolist():
        pen.circle(point, radius, fill=color)
    return picture


def sheet(rows: Iterable[Row]) -> Image.Image:
    rows, font = list(rows), ImageFont.load_default(13)
    width, height = (max(p.size[i] for _, own in rows for _, p in own) for i in (0, 1))
    across, down = width + _GAP, height + 2 * _TITLE + _GAP
    size = (_GAP + across * max(len(own) for _, own in rows), _GAP + down * len(rows))
    pen = ImageDraw.Draw(page := Image.new("RGB", size, "white"))
    for i, (title, panels) in enumerate(rows):
        pen.text((_GAP, _GAP + i * down), title, "black", font)
        for j, (name, panel) in enumerate(panels):
            left, top = _GAP + j * across, _GAP + i * down + _TITLE
            pen.text((left, top), name, "#555", font)
            page.paste(panel, (left, top + _TITLE))
    return page
