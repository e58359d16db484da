"""How boxes overlap. A box is left, top, right, bottom."""

import numpy as np
from numpy.typing import NDArray


def intersection(boxes: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """The area shared by each pair, with a row for each of `boxes`."""
    a, b = boxes[:, None], others[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0)
    return np.asarray(shared[..., 0] * shared[..., 1], np.float32)


def iou(boxes: NDArray[np.float32], others: NDArray[np.float32]) -> NDArray[np.float32]:
    """The same over the area of each pair's union."""
    own, other = ((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (boxes, others))
    shared = intersection(boxes, others)
    return np.asarray(shared / (own[:, None] + other - shared), np.float32)
