"""Detection adjustment (Yang et al., section 4.2): from our boxes to another annotation style."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facefast.boxes import iou
from facefast.datasets import DatasetError, Photo, read_coco, read_fddb
from facefast.datasets.photo import Floats
from facefast.train.recipe import Style

# A view with this many faces goes halfway from all views' adjustment to its own.
_HALFWAY = 20


def read_style(style: Style, root: Path) -> Sequence[Photo]:
    path = root / style.path
    photos = read_fddb(path, style.fddb_folds) if style.fddb_folds else read_coco(path)
    if not any(len(photo.boxes) for photo in photos):
        raise DatasetError(f"{path}: no face is labelled")
    return photos


def fit_style(
    photos: Sequence[Photo], found: Sequence[Floats], views: int, mirrored: bool
) -> list[dict[str, float]]:
    """Each view's median shift and scale. `found` has rows of box, score and view, best first.

    If the views are `mirrored`, each has two numbers, and the odd one is its mirror image.
    """
    pairs = [np.zeros((0, 10), np.float32)]
    for photo, detections in zip(photos, found, strict=True):
        near = iou(photo.boxes, detections[:, :4]) > 0.3
        if (faces := near.any(axis=1)).any():
            pairs.append(np.hstack([photo.boxes[faces], detections[near[faces].argmax(axis=1)]]))
    table = np.concatenate(pairs).astype(np.float64)
    theirs, ours, view = table[:, :4], table[:, 4:8], table[:, 9]
    size = ours[:, 2:] - ours[:, :2]
    shift = ((theirs - ours)[:, :2] + (theirs - ours)[:, 2:]) / 2 / size
    if mirrored:
        shift[view % 2 == 1, 0] *= -1
        view = view // 2
    changes = np.hstack([shift, np.log((theirs[:, 2:] - theirs[:, :2]) / size)])
    overall = np.median(changes, axis=0) if len(changes) else np.zeros(4)

    def adjustment(own: Floats) -> dict[str, float]:
        lean = (
            np.median(own - overall, axis=0) * len(own) / (len(own) + _HALFWAY) if len(own) else 0
        )
        dx, dy, width, height = overall + lean
        values = np.round([dx, dy, np.exp(width), np.exp(height)], 4).tolist()
        return dict(zip(("dx", "dy", "width", "height"), values, strict=True))

    return [adjustment(changes[view == i]) for i in range(views)]
