"""Where the time goes."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from peers import hog

import facefast
from facefast import models
from facefast.datasets import read_coco
from facefast.models.container import pack_model, unpack_model


def profiler(engine):
    """A function to time, and the seconds that its calls have spent in each stage."""
    seconds = Counter()
    return lambda picture: seconds.update(engine.profile(picture, engine.min_size)), seconds


@pytest.mark.parametrize("model", models.SHIPPED)
def test_stages(race, note, photos, model):
    """Nanoseconds for each pixel, beside those of reading every byte once."""
    (profile, seconds), pictures = profiler(models.load(model)), photos("fddb")
    ms, plain = race(pictures, profile, np.max)
    to_ns = 1e6 / np.mean([picture.shape[0] * picture.shape[1] for picture in pictures])
    shares = {
        stage.replace(" ", "_"): own / seconds.total() for stage, own in seconds.most_common()
    }
    note(plain_pass=plain * to_ns, all=ms * to_ns, **{k: v * ms * to_ns for k, v in shares.items()})


def test_cascade_against_dense_scoring(race, note, photos):
    header, arrays = unpack_model(models.load("cdpm").data)
    header["detector"]["dense"] = True
    (cascade, pruned), (dense, whole) = map(
        profiler, (models.load("cdpm"), models.Model(pack_model(header, arrays)))
    )
    times = race(photos("fddb")[::2], cascade, dense)
    own = [
        ms * (1 - (s["hog"] + s["planes"] + s["merge"]) / s.total())
        for ms, s in zip(times, (pruned, whole), strict=True)
    ]
    note(cascade_ms=own[0], dense_ms=own[1], times=own[1] / own[0])
    assert own[1] >= 10 * own[0]


def test_fitting_68_points(race, note, data):
    detector = facefast.Detector(landmarks=68, threads=1)
    faces = [
        (facefast.load(p.path), p.boxes) for p in read_coco(data / "landmarks/300w_dev/faces.json")
    ]
    ms, dlib = race(faces, lambda face: detector.landmarks(*face), lambda face: hog(face[0]))
    note(ms=ms, of_dlibs_detection=ms / dlib)
    assert ms < 0.5


def test_pythons_share_of_a_call(race, note):
    """On a picture so small that the engine returns at once."""
    pictures = [np.zeros((3, 3, 3), np.uint8)] * 2000
    whole, method = race(pictures, facefast.detect, facefast.Detector().detect)
    note(detect_us=1e3 * whole, method_us=1e3 * method)
    assert whole < 0.03


def test_start_up(benchmark, note, photos, tmp_path):
    np.save(path := tmp_path / "photo.npy", photos("640x480")[0])
    script = (
        "import sys, time, numpy; picture = numpy.load(sys.argv[1]); start = time.perf_counter();"
        "import facefast; facefast.detect(picture); print(time.perf_counter() - start)"
    )
    seconds = []
    command = [sys.executable, "-c", script, path]
    benchmark.pedantic(lambda: seconds.append(float(subprocess.check_output(command))), rounds=9)
    note(ms=1e3 * np.median(seconds))
    assert np.median(seconds) < 0.05
