"""The crops that nets learn from: pasted heads, and shrunk copies of the photos."""

import numpy as np

from facefast import _native
from facefast.train.corpus import Corpus
from facefast.train.funnel.cutting import Frames, cut
from facefast.train.recipe import Data
from facefast.train.shrinking import COPIES, STEP


def plain(count):
    """The columns of crops that are not spoiled."""
    ones = np.ones(count)
    columns = dict.fromkeys(_native.CROP_FIELDS[5:], 0 * ones)
    columns |= dict.fromkeys(("red", "green", "blue"), ones)
    return columns | {"right": 1e4 * ones, "bottom": 1e4 * ones}


def test_a_pasted_crop_keeps_just_what_a_cover_hides(astronaut):
    place = {"x": 225, "y": 120, "extent": 200, "roll": 0, "stretch": 1, "seed": 3}
    cover = {"cover_width": 0.5, "cover_height": 0.6, "cover_plain": 1}

    def tile(changes):
        columns = {name: own[0] for name, own in plain(1).items()} | place | changes
        row = np.float32([[columns[name] for name in _native.CROP_FIELDS]])
        return _native.tiles(astronaut, row, 48)[0][0]

    bare, covered, pasted = map(tile, [{}, cover, cover | {"pasted": 1}])
    assert ((covered == bare) | (pasted == bare)).all()
    assert (pasted == bare)[14:34, 16:32].all() and (covered == bare)[:8].all()
    assert (pasted == bare)[:8].mean() < 0.1 and (covered == bare)[14:34, 16:32].mean() < 0.1


def test_a_crop_shows_the_same_place_in_every_copy_with_less_detail(tiny_data):
    corpus, count = Corpus(Data(faces=["faces.json"]), tiny_data, False), COPIES + 1
    ones, crops = np.ones(count), np.zeros((count, 48, 48))
    middle = complex(*corpus.sizes[0]) * 0.55
    frames = Frames(np.zeros(count, np.intp), middle * ones, 0.6 * middle.imag * ones, ones, ones)

    def keep(numbers, pixels, rows):
        crops[numbers] = _native.crops(pixels, rows, 48, False, 0).reshape(-1, 48, 48)

    cut(corpus, frames, 2, plain(count) | {"shrinking": 1.01 * STEP ** np.arange(count)}, keep)

    def likeness(crop, shift=(0, 0)):
        return np.corrcoef(crops[0].ravel(), np.roll(crop, shift, (0, 1)).ravel())[0, 1]

    for crop in crops:
        others = [likeness(crop, shift) for shift in [(0, 1), (1, 0), (0, -1), (-1, 0)]]
        assert likeness(crop) > max(0.7, *others)
    detail = np.abs(np.diff(crops, 2)).mean(axis=(1, 2))
    assert detail[-1] < 0.5 * detail[0]
