"""Results as a table for the terminal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from facefast.evaluate.scores import sets_and_groups


def as_text(results: Sequence[Mapping[str, Any]]) -> str:
    """A row for each set or group of faces and each detector."""
    protocol, sets = results[0]["protocol"], [sets_and_groups(own) for own in results]
    rows = [[protocol, "detector", "faces", "AP", "rate", *["continuous"] * (protocol == "fddb")]]
    rows[0].append("ms")
    for name in sets[0]:
        for result, own in zip(results, (own[name] for own in sets), strict=True):
            figures = [
                own["ap"],
                *(own[key]["0.1"] for key in ("rate", "continuous") if key in own),
            ]
            cells = [name, result["detector"], str(own["faces"]), *(f"{v:.3f}" for v in figures)]
            rows.append([*cells, "" if result["ms"] is None else f"{result['ms']:.1f}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join(f"{cell:{'<>'[i > 1]}{widths[i]}}" for i, cell in enumerate(row)).rstrip()
        for row in rows
    ]
    lines.append("The rate is at 0.1 false positives an image; ms is CPU time for a photo.")
    for result in (own for own in results if own["landmarks"]):
        errors = result["landmarks"]
        eyes, box = errors["eyes"]["mean"], errors["box"]["mean"]
        lines.append(
            f"{result['detector']}, {errors['points']} points: "
            f"error {eyes:.4f} of eye distance, {box:.4f} of box size"
        )
    return "\n".join(lines)
