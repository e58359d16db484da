"""Large pictures, crowds, batches and video."""

import time

import numpy as np
import pytest
import skimage.data
from memory import peak_megabytes
from PIL import Image

import facefast
from facefast import models
from facefast.datasets import read_fddb

# The most megabytes for each megapixel of the largest picture, with its default `min_size`.
MEGABYTES = {
    "fast": 2.9,
    "default": 3.9,
    "accurate": 8,
    "acf": 8.2,
    "acf-multiscale": 11.5,
    "cdpm": 2,
}


@pytest.mark.parametrize("model", models.SHIPPED)
def test_from_a_third_of_a_megapixel_to_50(race, note, photos, model):
    """One photo, repeated 1, 16 and 169 times. Time and memory are for each megapixel."""
    pictures = [np.tile(photos("640x480")[0], (n, n, 1)) for n in (1, 4, 13)]
    detect = facefast.Detector(model, threads=1).detect
    ms = race(
        [pictures], *(lambda own, i=i: detect(own[i]) for i in range(3)), clock=time.thread_time
    )
    sizes = np.array([picture.size / 3e6 for picture in pictures])
    ms, mb = ms / sizes, [peak_megabytes(model, picture) for picture in pictures] / sizes
    note(
        **{
            f"{k}_{n}": v
            for k, own in (("ms", ms), ("mb", mb))
            for n, v in zip((0.3, 5, 52), own, strict=True)
        }
    )
    assert ms[2] <= 1.35 * ms[1] <= 1.35**2 * ms[0]
    assert mb[2] <= min(1.1 * mb[0], MEGABYTES[model])


@pytest.mark.parametrize("model", models.SHIPPED)
def test_a_crowd_of_5000(race, note, model):
    tile = np.asarray(Image.fromarray(skimage.data.astronaut()[40:200, 155:295]).resize((56, 64)))
    crowds, found = [np.tile(tile, (n, 2 * n, 1)) for n in (50, 10)], set()
    detect = facefast.Detector(model, threads=1).detect
    many, few = race(
        [crowds],
        lambda own: found.add(len(detect(own[0]))),
        lambda own: detect(own[1]),
        clock=time.thread_time,
    )
    note(ms_a_face_of_5000=many / 5000, ms_a_face_of_200=few / 200)
    assert min(found) >= 5000
    assert many / 5000 <= 1.4 * few / 200


def test_a_batch_on_two_cores(race, note, data):
    paths = [photo.path for photo in read_fddb(data / "dev/fddb", [1])]
    two, one = race(
        [paths], *(lambda own, n=n: list(facefast.detect_many(own, workers=n)) for n in (2, 1))
    )
    note(photos_a_second=1e3 * len(paths) / two, times_one_core=one / two)
    assert one >= 1.7 * two
