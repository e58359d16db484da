"""Line charts as SVG."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape

Line = tuple[Sequence[float], Sequence[float]]

_COLORS = ["#0b6bcb", "#d9480f", "#2b8a3e", "#862e9c", "#b08900", "#495057", "#0c8599", "#e64980"]
_LEFT, _TOP, _WIDTH, _HEIGHT = 50, 30, 340, 240


def chart(
    title: str,
    axes: tuple[str, str],
    ticks: Sequence[float],
    lines: Mapping[str, Line],
    log: bool = False,
) -> str:
    """`ticks` span the horizontal axis, and the vertical one runs from 0 to 1."""

    def across(x: float) -> float:
        bend = math.log if log else float
        low, high = bend(ticks[0]), bend(ticks[-1])
        return _LEFT + _WIDTH * (bend(min(max(x, ticks[0]), ticks[-1])) - low) / (high - low)

    def up(y: float) -> float:
        return _TOP + _HEIGHT * (1 - y)

    def text(x: float, y: float, words: str, more: str = 'text-anchor="middle"') -> str:
        return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{escape(words)}</text>'

    middle, bottom = _LEFT + _WIDTH / 2, _TOP + _HEIGHT
    parts = [text(middle, 16, title, 'text-anchor="middle" font-weight="600"')]
    for x in ticks:
        parts += [f'<path d="M{across(x):.1f} {_TOP}V{bottom}" stroke="#ddd"/>']
        parts += [text(across(x), bottom + 16, f"{x:g}")]
    for y in (0, 0.2, 0.4, 0.6, 0.8, 1):
        parts += [f'<path d="M{_LEFT} {up(y):.1f}h{_WIDTH}" stroke="#ddd"/>']
        parts += [text(_LEFT - 6, up(y) + 4, f"{y:g}", 'text-anchor="end"')]
    parts += [text(middle, bottom + 34, axes[0])]
    parts += [text(-up(0.5), 14, axes[1], 'text-anchor="middle" transform="rotate(-90)"')]
    # The key has three columns, or one where names are long.
    columns = 3 if max(map(len, lines), default=0) <= 18 else 1
    for i, (name, (xs, ys)) in enumerate(lines.items()):
        color, inside = (
            _COLORS[i % len(_COLORS)],
            [p for p in zip(xs, ys, strict=True) if p[0] <= ticks[-1]],
        )
        points = " ".join(f"{across(x):.1f},{up(y):.1f}" for x, y in inside)
        parts += [f'<polyline points="{points}" fill="none" stroke="{color}" stroke-width="2"/>']
        x, y = _LEFT + 115 * (i % columns), bottom + 54 + 16 * (i // columns)
        parts += [text(x, y, f"\N{BLACK SQUARE} {name[-56:]}", f'fill="{color}"')]
    height = bottom + 48 + 16 * math.ceil(len(lines) / columns)
    label = f'role="img" aria-label="{escape(title)}"'
    return (
        f'<svg viewBox="0 0 410 {height}" width="410" font-size="12" {label}>{"".join(parts)}</svg>'
    )
