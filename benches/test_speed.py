"""Every model at every size, beside dlib's HOG detector and OpenCV's Haar cascade."""

import time

import pytest
from engine import HAS_AVX512, needs_avx512, with_avx2
from memory import peak_megabytes
from peers import haar, hog

import facefast
from facefast import models

SETS = ["fddb", "320x240", "640x480", "1080p", "12MP"]

# Each model's share of dlib's time on those sets with AVX2, on an AMD EPYC: Zen 5 for the first
# three, and Zen 3 for the others. The first three depend on their `min_size`: 20, 16 and 8.
SHARES = {
    "fast": [0.073, 0.119, 0.066, 0.037, 0.041],
    "default": [0.132, 0.188, 0.111, 0.064, 0.085],
    "accurate": [0.185, 0.33, 0.183, 0.101, 0.129],
    "acf": [0.304, 0.344, 0.293, 0.219, 0.188],
    "acf-multiscale": [0.415, 0.448, 0.397, 0.342, 0.372],
    "cdpm": [0.631, 0.663, 0.576, 0.542, 0.476],
}
WITH_AVX512 = {
    "fast": [0.036, 0.056, 0.044, 0.022, 0.026],
    "default": [0.063, 0.088, 0.069, 0.038, 0.051],
    "accurate": [0.093, 0.16, 0.112, 0.062, 0.137],
}
# More than the noise between runs, and less than a loss of a fifth.
MARGIN = 1.15
# How many times as fast two threads were as one at 640 x 480, on Zen 3. Waking the
# second core takes much of a short call.
GAINS = {"fast": 0.98, "default": 1.25, "accurate": 1.27, "acf": 1.52}
# The same when calls follow one another, so that the second core stays awake. These are the least
# that were measured: the gain depends on how quickly the two cores can exchange data.
BUSY_GAINS = {"fast": 1.09, "default": 1.29, "accurate": 1.39, "acf": 1.82}


@pytest.mark.parametrize("model", models.SHIPPED)
@pytest.mark.parametrize("name", SETS)
def test_model(race, note, photos, name, model):
    detect = facefast.Detector(model, threads=1).detect
    ms, dlib = race(photos(name), detect, hog, clock=time.thread_time)
    note(ms=ms, of_dlib=ms / dlib)
    shares = SHARES | WITH_AVX512 if HAS_AVX512 else SHARES
    assert ms / dlib <= MARGIN * shares[model][SETS.index(name)]


@pytest.mark.parametrize("model", models.SHIPPED)
@pytest.mark.parametrize("name", SETS)
def test_two_threads(race, note, photos, name, model):
    one, two = (facefast.Detector(model, threads=threads).detect for threads in (1, 2))

    def other_work(_):
        """Both follow this, so that both find the caches alike, and the second core asleep."""
        hog(photos("320x240")[0])

    ms, _, on_two, _ = race(photos(name), one, other_work, two, other_work)
    mb = peak_megabytes(model, max(photos(name), key=lambda picture: picture.size))
    note(two_threads=ms / on_two, mb=mb)
    if name == "640x480":
        # The slower models gain at least as much as "acf".
        assert MARGIN * ms / on_two >= GAINS.get(model, GAINS["acf"])


@pytest.mark.parametrize("model", models.SHIPPED)
def test_two_threads_on_one_picture_after_another(race, note, photos, model):
    def on(threads):
        detect = facefast.Detector(model, threads=threads).detect
        return lambda pictures: [detect(picture) for picture in pictures]

    pictures = photos("640x480")
    ms, on_two = race([pictures[:20], pictures[20:]] * 2, on(1), on(2))
    note(ms=ms / 20, two_threads=ms / on_two)
    assert MARGIN * ms / on_two >= BUSY_GAINS.get(model, BUSY_GAINS["acf"])


@pytest.mark.parametrize("name", SETS)
def test_peers(race, note, photos, name):
    cdpm, dlib, opencv = race(
        photos(name)[::2], facefast.Detector("cdpm", threads=1).detect, hog, haar
    )
    note(dlib_ms=dlib, haar_ms=opencv, cdpm_of_haar=cdpm / opencv)
    assert cdpm <= 0.3 * opencv


def test_acf_from_80_px(race, note, photos):
    ms, dlib = race(photos("640x480"), facefast.Detector("acf", min_size=80, threads=1).detect, hog)
    note(ms=ms, of_dlib=ms / dlib)
    assert ms <= dlib / 8


@needs_avx512
@pytest.mark.parametrize("model", WITH_AVX512)
@pytest.mark.parametrize("name", SETS)
def test_with_avx2_alone(race, note, photos, name, model):
    ms, dlib = race(photos(name), with_avx2(model), hog, clock=time.thread_time)
    note(ms=ms, of_dlib=ms / dlib)
    assert ms / dlib <= MARGIN * SHARES[model][SETS.index(name)]
