"""What a model records of a view's faces."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from facefast.train.faces import FaceTable


def mean_face(faces: FaceTable, roll: float) -> dict[str, Any]:
    """A view's yaw, the proportions of its box, and its mean shape if its faces have points."""
    width, height = faces.sizes.T
    aspect = round(float(np.median(width / height).clip(0.2, 3)), 4)
    shapes = faces.shape[~np.isnan(faces.shape).any(axis=(1, 2))].astype(np.float64)
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    shapes = shapes @ np.array([[cos, sin * aspect], [-sin / aspect, cos]])
    return {
        "roll": roll,
        "yaw": round(float(faces.yaw.mean()), 1),
        "adjustment": {"dx": 0, "dy": 0, "width": aspect, "height": 1},
        "shape": shapes.mean(axis=0).round(4).tolist() if len(shapes) else [],
    }
