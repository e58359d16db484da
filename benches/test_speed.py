"""Every model at every size, beside dlib's HOG detector and OpenCV's Haar cascade."""

import pytest
from engine import needs_avx512, with_avx2
from memory import peak_megabytes
from peers import haar, hog

import facefast
from facefast import models

SETS = ["fddb", "320x240", "640x480", "1080p", "12MP"]

# The shares of dlib's time that a model must stay within.
BUDGETS = {
    ("fast", "fddb"): 0.069,
    ("default", "fddb"): 0.207,
    ("accurate", "fddb"): 0.69,
    ("cdpm", "fddb"): 1,
}
OTHER_BUDGET = 2


@pytest.mark.parametrize("model", models.SHIPPED)
@pytest.mark.parametrize("name", SETS)
def test_model(race, note, photos, name, model):
    one, two = (facefast.Detector(model, threads=threads).detect for threads in (1, 2))
    # Both follow dlib, so that both find the caches alike.
    ms, _, on_two, dlib = race(photos(name), one, hog, two, hog)
    mb = peak_megabytes(model, max(photos(name), key=lambda picture: picture.size))
    note(ms=ms, of_dlib=ms / dlib, two_threads=ms / on_two, mb=mb)
    assert ms / dlib <= BUDGETS.get((model, name), OTHER_BUDGET)


@pytest.mark.parametrize("name", SETS)
def test_peers(race, note, photos, name):
    cdpm, dlib, opencv = race(
        photos(name)[::2], facefast.Detector("cdpm", threads=1).detect, hog, haar
    )
    note(dlib_ms=dlib, haar_ms=opencv, cdpm_of_haar=cdpm / opencv)
    assert name != "fddb" or cdpm <= 0.3 * opencv


def test_acf_from_80_px(race, note, photos):
    ms, dlib = race(photos("640x480"), facefast.Detector("acf", min_size=80, threads=1).detect, hog)
    note(ms=ms, of_dlib=ms / dlib)
    assert ms <= dlib / 8


@needs_avx512
@pytest.mark.parametrize("model", models.SHIPPED)
def test_with_avx2_alone(race, note, photos, model):
    ms, dlib = race(photos("fddb"), with_avx2(model), hog)
    note(ms=ms, of_dlib=ms / dlib)
    assert ms / dlib <= BUDGETS.get((model, "fddb"), OTHER_BUDGET)
