"""Every model beside the peers."""

import pytest
from memory import peak_megabytes
from peers import YUNET, haar, hog

import facefast
from facefast import _native, models
from facefast.experiments.measures import Subject, fddb

SETS = ["fddb", "320x240", "640x480", "1080p", "12MP"]

# The shares of YuNet's time that a model must stay within.
BUDGETS = {
    ("fast", "fddb"): 0.1,
    ("default", "fddb"): 0.3,
    ("accurate", "fddb"): 1,
    ("cdpm", "fddb"): 1.45,
}


@pytest.mark.parametrize("model", models.SHIPPED)
@pytest.mark.parametrize("name", SETS)
def test_model(race, note, photos, data, name, model):
    one, two = (facefast.Detector(model, threads=threads).detect for threads in (1, 2))
    # Both follow dlib, so that both find the caches alike.
    ms, _, on_two, dlib = race(photos(name), one, hog, two, hog)
    figures = {
        "ms": ms,
        "of_dlib": ms / dlib,
        "of_yunet": ms / dlib / YUNET,
        "two_threads": ms / on_two,
    }
    figures["mb"] = peak_megabytes(model, max(photos(name), key=lambda picture: picture.size))
    note(**figures, **({"rate": fddb(data, Subject(model, {}))["rate"]} if name == "fddb" else {}))
    assert figures["of_yunet"] <= BUDGETS.get((model, name), 3)


@pytest.mark.parametrize("name", SETS)
def test_peers(race, note, photos, name):
    cdpm, dlib, opencv = race(
        photos(name)[::2], facefast.Detector("cdpm", threads=1).detect, hog, haar
    )
    note(dlib_ms=dlib, haar_ms=opencv, cdpm_of_haar=cdpm / opencv)
    assert name != "fddb" or cdpm <= 0.3 * opencv


def test_acf_from_80_px(race, note, photos):
    ms, dlib = race(photos("640x480"), facefast.Detector("acf", min_size=80, threads=1).detect, hog)
    note(ms=ms, of_dlib=ms / dlib, of_yunet=ms / dlib / YUNET)
    assert ms <= dlib / 8


@pytest.mark.skipif("avx512" not in _native.instruction_sets(), reason="the CPU has no AVX-512")
@pytest.mark.parametrize("model", models.SHIPPED)
def test_with_avx2_alone(race, note, photos, model):
    engine = models.load(model)
    settings = (False, (engine.min_size, 1e9), 0.5, False, None, 1, "avx2")
    ms, dlib = race(photos("fddb"), lambda picture: engine.detect(picture, *settings), hog)
    note(ms=ms, of_yunet=ms / dlib / YUNET)
    assert ms / dlib / YUNET <= BUDGETS.get((model, "fddb"), 3)
