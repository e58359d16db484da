"""The shrunk copies of the photos, from which nets learn tiny faces."""

import numpy as np

from facefast import _native
from facefast.train.corpus import Corpus
from facefast.train.funnel.cutting import Frames, cut
from facefast.train.recipe import Data
from facefast.train.shrinking import COPIES, STEP


def test_a_crop_shows_the_same_place_in_every_copy_with_less_detail(tiny_data):
    corpus, count = Corpus(Data(faces=["faces.json"]), tiny_data, False), COPIES + 1
    ones, crops = np.ones(count), np.zeros((count, 48, 48))
    middle = complex(*corpus.sizes[0]) * 0.55
    frames = Frames(np.zeros(count, np.intp), middle * ones, 0.6 * middle.imag * ones, ones, ones)
    plain = dict.fromkeys(_native.CROP_FIELDS[5:], 0 * ones)
    plain |= dict.fromkeys(("red", "green", "blue"), ones)
    plain |= {"right": 1e4 * ones, "bottom": 1e4 * ones}

    def keep(numbers, pixels, rows):
        crops[numbers] = _native.crops(pixels, rows, 48, False, 0).reshape(-1, 48, 48)

    cut(corpus, frames, 2, plain | {"shrinking": 1.01 * STEP ** np.arange(count)}, keep)

    def likeness(crop, shift=(0, 0)):
        return np.corrcoef(crops[0].ravel(), np.roll(crop, shift, (0, 1)).ravel())[0, 1]

    for crop in crops:
        others = [likeness(crop, shift) for shift in [(0, 1), (1, 0), (0, -1), (-1, 0)]]
        assert likeness(crop) > max(0.7, *others)
    detail = np.abs(np.diff(crops, 2)).mean(axis=(1, 2))
    assert detail[-1] < 0.5 * detail[0]
