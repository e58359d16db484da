"""The shipped models on real photos. A floor is the figure in docs/models.md, less 0.002."""

import pytest

import facefast
from facefast.datasets import read_coco, read_fddb
from facefast.evaluate import score_fddb, score_voc


@pytest.mark.parametrize(
    ("name", "min_size", "discrete", "continuous"),
    [("acf", None, 0.83, 0.6), ("acf", 80, 0.757, 0.6), ("acf-multiscale", None, 0.85, 0.6)],
)
def test_fddb(data, name, min_size, discrete, continuous):
    detector = facefast.Detector(name, min_size=min_size, threshold=0.02, style="fddb")
    rates = score_fddb(detector, read_fddb(data / "dev/fddb", range(1, 6))).at_rate(0.1)
    assert rates[0] >= discrete
    assert rates[1] >= continuous


@pytest.mark.parametrize(("name", "floor"), [("acf", 0.95), ("acf-multiscale", 0.95)])
def test_afw(data, name, floor):
    detector = facefast.Detector(name, threshold=0.02, style="afw")
    assert score_voc(detector, read_coco(data / "dev/afw/faces.json")) >= floor
