"""Photos to time on, and the way of timing: in turn with a peer, picture by picture."""

import time

import dlib
import numpy as np
import pytest
from PIL import Image, ImageOps

import facefast
from facefast.datasets import read_coco, read_fddb

_LINES = []


@pytest.fixture(scope="session")
def vga(data):
    """The AFW photos, cut and resized to 640 x 480."""
    photos = read_coco(data / "dev/afw/faces.json")
    pictures = (Image.fromarray(facefast.load(photo.path)).convert("RGB") for photo in photos)
    return [np.array(ImageOps.fit(picture, (640, 480))) for picture in pictures]


@pytest.fixture(scope="session")
def fddb_sample(data):
    photos = read_fddb(data / "dev/fddb", range(1, 6))
    return [facefast.load(photo.path).copy() for photo in photos[::10]]


@pytest.fixture
def race(benchmark, request):
    """Times a detector against dlib's HOG, and returns the ratio of their times."""
    peer = dlib.get_frontal_face_detector()

    def run(detector, pictures, **notes):
        rounds, turn = 3, iter(range(10**9))
        peer_times = []

        def peer_first():
            picture = pictures[next(turn) % len(pictures)]
            start = time.perf_counter()
            peer(picture, 0)
            peer_times.append(time.perf_counter() - start)
            return (picture,), {}

        detector.detect(pictures[0])
        benchmark.pedantic(detector.detect, setup=peer_first, rounds=rounds * len(pictures))
        # The median over the rounds for each picture, and then the mean over the pictures.
        ours, theirs = (
            1e3 * np.median(np.reshape(times, (rounds, -1)), axis=0).mean()
            for times in (benchmark.stats.stats.data, peer_times)
        )
        figures = {"ms": ours, "dlib_ms": theirs, "of_dlib": ours / theirs, **notes}
        benchmark.extra_info.update(figures)
        _LINES.append(
            f"{request.node.name:52}" + "  ".join(f"{k} {v:.3f}" for k, v in figures.items())
        )
        return ours / theirs

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("beside dlib's HOG detector, on one thread")
    for line in _LINES:
        terminalreporter.line(line)
