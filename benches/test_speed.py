from functools import cache
from types import SimpleNamespace

import pytest

import facefast
from facefast import _native, models
from facefast.datasets import read_fddb
from facefast.evaluate import score_fddb

# Tuned YuNet takes 0.69 of dlib's time. These are the shares of that which each model may take.
YUNET = 0.69
BUDGETS = {"fast": 0.1, "default": 0.3, "accurate": 1}


@cache
def fddb_rate(data, model, **options):
    detector = facefast.Detector(model, threshold=0.02, style="fddb", **options)
    return score_fddb(detector, read_fddb(data / "dev/fddb", range(1, 6))).at_rate(0.1)[0]


def test_acf_from_80_px_on_vga(race, vga, data):
    rate = fddb_rate(data, "acf", min_size=80)
    assert race(facefast.Detector("acf", min_size=80, threads=1), vga, fddb_rate=rate) <= 1 / 8


@pytest.mark.parametrize("model", models.SHIPPED)
def test_on_vga(race, vga, model):
    race(facefast.Detector(model, threads=1), vga)


@pytest.mark.parametrize("model", models.SHIPPED)
def test_on_fddb(race, fddb_sample, data, model):
    ratio = race(facefast.Detector(model, threads=1), fddb_sample, fddb_rate=fddb_rate(data, model))
    assert model not in BUDGETS or ratio <= YUNET * BUDGETS[model]


@pytest.mark.skipif("vnni" not in _native.instruction_sets(), reason="the CPU has no VNNI")
@pytest.mark.parametrize("model", BUDGETS)
def test_on_fddb_without_vnni(race, fddb_sample, data, model):
    engine = models.load(model)

    def detect(picture):
        return engine.detect(picture, False, (engine.min_size, 1e9), 0.5, False, None, 1, "avx2")

    ratio = race(SimpleNamespace(detect=detect), fddb_sample, fddb_rate=fddb_rate(data, model))
    assert ratio <= YUNET * BUDGETS[model]
