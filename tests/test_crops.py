"""Crops of any shape, and sharpness."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import uniform_filter1d

import facefast
from support import ASTRONAUT_BOX


@pytest.fixture(scope="module")
def at(astronaut):
    """Makes faces with given boxes."""
    found = facefast.detect(astronaut)[:1]
    return lambda *boxes: replace(found[[0] * len(boxes)], xyxy=np.float32(boxes))


@pytest.mark.parametrize("blur", [0, 3])
def test_sharpness_is_the_same_at_any_size_and_exposure(astronaut, at, blur):
    picture = Image.fromarray(astronaut).filter(ImageFilter.GaussianBlur(blur))
    face = at(ASTRONAUT_BOX)[0]
    expected = pytest.approx(face.sharpness(picture), abs=0.03)
    for change in (lambda v: v // 5, lambda v: 150 + v // 4, lambda v: 255 * (v / 255) ** 0.7):
        assert face.sharpness(picture.point(change)) == expected
    for scale in (0.5, 4):
        resized = picture.resize((round(512 * scale),) * 2, Image.Resampling.LANCZOS)
        assert at(np.multiply(ASTRONAUT_BOX, scale)).sharpness(resized)[0] == expected


def test_sharpness_falls_with_blur_and_with_a_shake(astronaut, at):
    face, picture = at(ASTRONAUT_BOX)[0], Image.fromarray(astronaut)
    values = [face.sharpness(picture.filter(ImageFilter.GaussianBlur(r))) for r in (0, 1, 3, 6)]
    assert 1 > values[0] > values[1] > 0.4 > values[2] > values[3] > 0
    assert all(face.sharpness(uniform_filter1d(astronaut, 14, axis)) < 0.4 for axis in (0, 1))
    assert face.sharpness(np.full((512, 512), 9, np.uint8)) == 0
    with pytest.raises(ValueError, match="outside the picture"):
        face.sharpness(astronaut[:40])
