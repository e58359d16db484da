"""The measures' own arithmetic, on faces whose fate the test decides."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from facefast.datasets import Photo
from facefast.experiments import measures, spoilings


def judged(monkeypatch, measure, column, values, faces):
    """A measure of photos with one face each. `faces` has what was found of each, or None."""
    blank = Photo(Path(), "", np.float32([[0, 0, 50, 50]]), np.zeros((1, 5, 2)), np.zeros(1))
    photos = [replace(blank, attributes={column: np.float32([value])}) for value in values]
    monkeypatch.setattr(measures, "photos_of", lambda *_: photos)
    subject = SimpleNamespace(matches=lambda own: zip(own, [0] * len(own), faces, strict=True))
    return measure(Path(), subject)


def test_the_gap_between_skin_tones_and_its_interval(monkeypatch):
    faces = [True] * 90 + [None] * 10 + [True] * 35 + [None] * 15
    figures = judged(monkeypatch, measures.skin, "skin", [3] * 100 + [4] * 50, faces)
    assert (figures["light"], figures["dark"], figures["dark_faces"]) == (0.9, 0.7, 50)
    reach = 1.96 * np.sqrt(0.9 * 0.1 / 100 + 0.7 * 0.3 / 50)
    interval = figures["gap_low"], figures["gap_high"]
    assert interval == pytest.approx((0.2 - reach, 0.2 + reach), abs=0.01)


def test_the_errors_of_occlusion(monkeypatch):
    faces = [SimpleNamespace(occlusion=chance) for chance in (0.1, 0.6, 0.4, 0.9, 0.8)]
    figures = judged(monkeypatch, measures.covering, "occlusion", [0, 0, 1, 2, 2], faces)
    assert list(figures.values()) == [0.5, 1, 0, 0]


@pytest.mark.parametrize(
    ("spoil", "size"), [(spoilings.cut_off, (40, 65)), (spoilings.close_up, (32, 80))]
)
def test_a_box_follows_its_face_through_a_cut(spoil, size):
    pixels = np.zeros((400, 300), np.uint8)
    pixels[150:250, 20:60] = 255
    sample = spoilings.plain(Image.fromarray(pixels), np.float32([20, 150, 60, 250]))
    picture, box = spoil(*sample)
    assert picture.getbbox() == tuple(box)
    assert tuple(box[2:] - box[:2]) == size
