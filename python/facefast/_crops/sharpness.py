"""How sharp a face is, by how much a further blur changes it (after Crete et al., 2007).

A sharp face loses most of its gradients' energy to a slight blur, and a blurred one loses little.
The share that is lost does not depend on brightness or contrast. The face is first brought to one
size, so it does not depend on that either.
"""

from __future__ import annotations

import numpy as np

from facefast._native import reduced
from facefast.image import Pixels

# The part of the box that holds the features and no background, and the pixels that it is given.
_INNER, _SIDE = 0.8, 40
# A large face is first averaged down to no less than so many times that side, which is quicker.
_AMPLE = 4
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# For each of four directions and five steps along it, the numbers of the pixels that it leads to.
_ALONG = (
    np.outer([1, _SIDE, _SIDE + 1, _SIDE - 1], range(-2, 3))[:, :, None]
    + np.arange(_SIDE**2).reshape(_SIDE, _SIDE)[2:-2, 2:-2].ravel()
)


def sharpness(pixels: Pixels, box: tuple[float, ...]) -> float:
    """From 0 to 1, in the least sharp of four directions, since a shaken camera blurs only one."""
    from PIL import Image

    start, end = np.reshape(box, (2, 2))
    inset = (end - start) * (1 - _INNER) / 2
    start, end = np.clip([start + inset, end - inset], 0, pixels.shape[1::-1])
    if not (end > start).all():
        raise ValueError(f"the box {list(box)} lies outside the picture")
    (left, top), (right, bottom) = np.floor(start).astype(int), np.ceil(end).astype(int)
    shrink = max(1, int((end - start).min()) // (_AMPLE * _SIDE))
    part = reduced(np.atleast_3d(pixels[top:bottom, left:right]), shrink)
    gray = Image.fromarray(part @ _LUMA if pixels.ndim == 3 else part[:, :, 0])
    within = (*(start - (left, top)) / shrink, *(end - (left, top)) / shrink)
    steps = np.asarray(gray.resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, within)).take(_ALONG)
    # The gradient of the mean of four pixels spans four pixels.
    own = np.square(steps[:, 1:] - steps[:, :-1]).mean(axis=(1, 2))
    blurred = np.square((steps[:, -1] - steps[:, 0]) / 4).mean(axis=1)
    return float((1 - blurred / own).min()) if own.min() > 1e-6 else 0
