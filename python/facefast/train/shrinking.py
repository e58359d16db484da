"""Copies of a photo as a poorer camera would have taken it: smaller, softer, and compressed again.

Few labelled faces are tiny. A large one that is merely shrunk is cleaner than any real tiny face,
and a net would learn to take the marks of compression for a sign of background.
"""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageFilter

from facefast.image import Pixels

# Each copy is this many times smaller than the one before. Copy 0 is the photo itself.
STEP, COPIES = 1.6, 5
_FILTERS = Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS


def shrunk_copy(pixels: Pixels, copy: int, seed: int) -> Pixels:
    """The photo must be at least `STEP**copy` pixels wide and high."""
    rng, factor = np.random.default_rng([seed, copy]), STEP**copy
    width, height = (int(length / factor) for length in pixels.shape[1::-1])
    box = (0, 0, width * factor, height * factor)
    picture = Image.fromarray(pixels).resize((width, height), _FILTERS[rng.integers(3)], box)
    if (softness := rng.uniform(-0.7, 0.8)) > 0:
        picture = picture.filter(ImageFilter.GaussianBlur(softness))
    picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(65, 96)))
    return np.asarray(Image.open(file))
