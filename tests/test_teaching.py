"""What a funnel's nets learn from: pasted heads, shrunk copies of the photos, and a teacher."""

import numpy as np
import pytest
import skimage.data
import timm
import torch

import facefast
from facefast import _native
from facefast.train.corpus import Corpus
from facefast.train.funnel.cutting import Frames, cut
from facefast.train.funnel.losses import CropLosses
from facefast.train.recipe import Data
from facefast.train.shrinking import COPIES, STEP
from support import ASTRONAUT_BOX, TINY_FUNNEL, overlap, trained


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


def test_a_teacher_has_its_share_and_fills_in_for_missing_labels():
    """The first crop is a face with a box alone, and the second is false."""
    shapes, taught = torch.full((2, 18), torch.nan), torch.full((2, 19), 0.5)
    shapes[0, :5] = 0
    outputs = torch.full((2, 19), 0.125, requires_grad=True)
    batch = {"shapes": shapes, "taught": taught, "share": torch.tensor(0.25)}
    CropLosses(1)(outputs, batch)[0].sum().backward()
    assert outputs.grad[0, 1:5].tolist() == [0] * 4
    assert (outputs.grad[0, 5:] < 0).all()
    assert outputs.grad[1, 1:].tolist() == [0] * 18
    chance, softened = torch.tensor(0.125).sigmoid(), torch.tensor([0.0625, 0.25]).sigmoid()
    expected = (0.75 * chance + 0.25 * 2 * (softened[0] - softened[1])) / 2
    assert outputs.grad[1, 0].item() == pytest.approx(expected.item())


def test_a_net_finds_its_face_by_a_teachers_word_alone(tiny_data, tmp_path, astronaut):
    torch.manual_seed(0)
    folder = tmp_path / "backbone"
    timm.models.save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    text = f"""{TINY_FUNNEL.replace("side = 16", "taught = 1, side = 16")}
        [teacher]
        backbone = 'local-dir:{folder}'
        side = 16
        enlarged = 32
        samples = 6000
        batch = 32
        learning_rate = 0.03"""
    path = trained(text, tiny_data, tmp_path)
    assert overlap(facefast.detect(astronaut, path)[0].box, ASTRONAUT_BOX) > 0.7
    assert len(facefast.detect(skimage.data.brick(), path)) == 0
