"""A net that learns from a teacher."""

import pytest
import skimage.data
import timm
import torch

import facefast
from facefast.train.funnel.losses import CropLosses
from support import ASTRONAUT_BOX, TINY_FUNNEL, overlap, trained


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
