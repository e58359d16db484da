import pytest

import facefast
from facefast.evaluate import score_fddb
from facefast.models import SHIPPED


def fddb_rate(photos, model, **options):
    detector = facefast.Detector(model, threshold=0.02, style="fddb", **options)
    return score_fddb(detector, photos).at_rate(0.1)[0]


def test_acf_from_80_px_on_vga(race, vga, fddb):
    rate = fddb_rate(fddb, "acf", min_size=80)
    assert race(facefast.Detector("acf", min_size=80, threads=1), vga, fddb_rate=rate) <= 1 / 8


@pytest.mark.parametrize("model", SHIPPED)
def test_on_vga(race, vga, model):
    race(facefast.Detector(model, threads=1), vga)


@pytest.mark.parametrize("model", SHIPPED)
def test_on_fddb(race, fddb, fddb_sample, model):
    race(facefast.Detector(model, threads=1), fddb_sample, fddb_rate=fddb_rate(fddb, model))
