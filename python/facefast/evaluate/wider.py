"""Precision and recall as WIDER FACE's evaluation tool computes them.

It differs from VOC in four ways: a box includes its last row and column, scores are mapped to 0 to
1 and cut at 1,000 thresholds, a photo without any labelled face is skipped, and nothing is a crowd.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from facefast.evaluate.curve import Curve
from facefast.evaluate.voc import Result, voc_curve

_THRESHOLDS = 1000
_LAST_PIXEL = np.array([0, 0, 1, 1], np.float32)


def wider_curve(results: Sequence[Result]) -> Curve:
    """Faces outside the subset must already be regions to ignore."""
    scores = np.concatenate([own for *_, own in results])
    low, high = (scores.min(), scores.max()) if len(scores) else (0, 1)
    exact = voc_curve(
        (
            replace(
                p.without_crowds(), boxes=p.boxes + _LAST_PIXEL, ignored=p.ignored + _LAST_PIXEL
            ),
            boxes + _LAST_PIXEL,
            own,
        )
        for p, boxes, own in results
        if len(p.boxes) + len(p.ignored)
    )
    steps = 1 - np.arange(1, _THRESHOLDS + 1) / _THRESHOLDS
    normalized = (exact.thresholds - low) / (float(high - low) or 1)
    above = np.searchsorted(-normalized, -steps, side="right")
    true, false = (
        np.append(0, own)[above] for own in (exact.true_positives, exact.false_positives)
    )
    return Curve(low + steps * (high - low), true, false, exact.faces, exact.images)
