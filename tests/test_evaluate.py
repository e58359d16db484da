from pathlib import Path

import numpy as np
import pytest

from facefast.datasets import Photo
from facefast.datasets.fddb import read_regions
from facefast.evaluate import average_precision, fddb_roc
from facefast.evaluate.fddb import Judged


def test_fddb_counts_a_second_box_on_a_face_as_false():
    circles = np.array([[40.0, 40, 0, 100, 100], [40, 40, 0, 300, 100]])
    boxes = np.array([[60.0, 60, 140, 140], [40, 40, 140, 140], [0, 150, 40, 190]])
    roc = fddb_roc([Judged(circles, boxes, np.array([3.0, 2, 1]), (400, 200))])
    assert roc.false_positives.tolist() == [0, 0, 1, 2]
    assert roc.at(0) == (0.5, pytest.approx(np.pi / 8, abs=0.005))


def test_fddb_curves_match_the_official_evaluator(data):
    folder = data / "fddb_reference"
    ellipses = read_regions(folder / "ellipseList.txt", 6)
    found = read_regions(folder / "detections.txt", 5)
    lines = map(str.split, (folder / "image_sizes.txt").read_text().splitlines())
    sizes = {name: (int(width), int(height)) for name, width, height in lines}
    corners = {n: np.hstack([d[:, :2], d[:, :2] + d[:, 2:4]]) for n, d in found.items()}
    roc = fddb_roc(Judged(ellipses[n], corners[n], found[n][:, 4], sizes[n]) for n in ellipses)
    for name, ours in (("DiscROC", roc.discrete), ("ContROC", roc.continuous)):
        rates, false_positives = np.loadtxt(folder / f"{name}.txt").T[:2]
        for limit in (50, 100, 284, false_positives.max()):
            official = rates[false_positives <= limit].max()
            assert ours[roc.false_positives <= limit].max() == pytest.approx(official, abs=0.002)


def test_average_precision_with_a_duplicate_and_an_ignored_region():
    first, second, third, ignored = np.float32([[x, 0, x + 10, 10] for x in (0, 20, 40, 60)])
    photo = Photo(Path(), "", np.stack([first, second, third]), ignored=ignored[None])
    boxes = np.stack([ignored, first, first, ignored, second])
    scores = np.array([5, 4, 3, 2, 1])
    assert average_precision([(photo, boxes, scores)]) == pytest.approx((1 + 2 / 3) / 3)
