"""A CDPM's filters, deformation costs and mean shapes (Orozco et al., figures 1 and 11)."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from facefast.evaluate.inspection.panels import Row, dots, heat
from facefast.models.container import Arrays

# The pixels of a part's cell. A root's has twice as many.
_CELL = 14


def component_rows(detector: dict[str, Any], arrays: Arrays) -> Iterator[Row]:
    geometry = detector["geometry"]
    rows, columns, side = geometry["rows"], geometry["columns"], geometry["part_side"]
    size, face = np.array([columns, rows]) * 2 * _CELL, geometry["face_rows"] * 2 * _CELL
    for index, component in enumerate(detector["components"]):
        filters = arrays[f"component{index}.filters"].reshape(-1, 32).astype(float)
        root, parts = np.split(_strengths(filters), [rows * columns])
        corners = (arrays[f"component{index}.anchors"].reshape(-1, 2).astype(int) * _CELL).tolist()
        glyphs = [
            _glyphs(own / parts.max(initial=1), _CELL) for own in parts.reshape(-1, side, side, 9)
        ]
        weights = arrays[f"component{index}.deformations"].reshape(-1, 4) / detector["unit"]
        costs = [_costs(own, geometry["reach"], side * _CELL) for own in weights]

        shape = np.reshape(component["shape"], (-1, 2)) * [component["aspect"], 1]
        if "shapes" in arrays:
            shape = arrays["shapes"].reshape(-1, 68, 2)[index] * component["aspect"] ** 0.5
        blank = Image.new("RGB", tuple(size))
        panels = [
            ("root", _glyphs(root.reshape(rows, columns, 9) / root.max(initial=1), 2 * _CELL)),
            ("parts", _at_anchors(blank.copy(), glyphs, corners)),
            ("cost of moving each part, 0 to 1", _at_anchors(blank.copy(), costs, corners)),
            ("mean shape", dots(blank, 0.85 * face * shape + size / 2, "#3cf", 2.5)),
        ]
        yield f"component {index}: yaw {component['yaw']:g}", panels


def _strengths(filters: NDArray[Any]) -> NDArray[Any]:
    """Each cell's positive weight for nine orientations, whatever their sign."""
    return np.asarray(filters[:, :27].reshape(-1, 3, 9).sum(axis=1).clip(0))


def _glyphs(strengths: NDArray[Any], cell: int) -> Image.Image:
    """A stroke for each orientation, along the edge that it stands for."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, cell)] * 2)
    angles = np.radians(20 * np.arange(9))[:, None, None]
    strokes = (1 - np.abs(x * np.cos(angles) + y * np.sin(angles)) * cell / 2.5).clip(0) * (
        np.hypot(x, y) < 1
    )
    levels = (strengths[..., None, None] * strokes).max(axis=2).swapaxes(1, 2)
    return Image.fromarray(
        (330 * levels.reshape(len(levels) * cell, -1)).clip(0, 255).astype(np.uint8)
    ).convert("RGB")


def _costs(weights: NDArray[Any], reach: int, side: int) -> Image.Image:
    dx, dy = np.meshgrid(*[np.linspace(-reach, reach, side)] * 2)
    return heat(np.dstack([dx**2, dx, dy**2, dy]) @ weights, 1)


def _at_anchors(
    page: Image.Image, parts: list[Image.Image], corners: list[list[int]]
) -> Image.Image:
    for part, (x, y) in zip(parts, corners, strict=True):
        page.paste(part, (x, y))
        ImageDraw.Draw(page).rectangle(
            (x, y, x + part.width - 1, y + part.height - 1), outline="#47f"
        )
    return page
