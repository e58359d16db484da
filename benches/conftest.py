"""Photos to time on, and the way of timing: in turn with the peers, picture by picture."""

import itertools
import time
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageOps

import facefast
from facefast.datasets import read_coco, read_fddb

SIZES = {
    "320x240": (320, 240, 40),
    "640x480": (640, 480, 40),
    "1080p": (1920, 1080, 6),
    "12MP": (4000, 3000, 1),
}
ROUNDS = 3

_LINES = []


@pytest.fixture(scope="session")
def photos(data):
    """Every 20th photo of FDDB, or AFW photos cut and resized to one of the sizes."""

    @cache
    def of(name):
        if name == "fddb":
            return [
                facefast.load(p.path).copy()
                for p in read_fddb(data / "dev/fddb", range(1, 6))[::20]
            ]
        *size, count = SIZES[name]
        afw = read_coco(data / "dev/afw/faces.json")[:count]
        pictures = (Image.fromarray(facefast.load(photo.path)).convert("RGB") for photo in afw)
        return [np.array(ImageOps.fit(picture, size)) for picture in pictures]

    return of


@pytest.fixture
def note(benchmark, request):
    """Keeps figures in the results, under a name if one is given, and prints them at the end."""

    def keep(name="", /, **figures):
        benchmark.extra_info.update({name: figures} if name else figures)
        title = f"{request.node.name} {name}"
        _LINES.append(f"{title:44}" + "  ".join(f"{k} {v:.3g}" for k, v in figures.items()))

    return keep


@pytest.fixture
def race(benchmark):
    """Gives each item to every function in turn, three times over. Returns their milliseconds: the
    median for each item, and then the mean. pytest-benchmark records the first function."""

    def run(items, ours, *others, clock=time.perf_counter):
        turns, times = itertools.cycle(items), []

        def timed(function, item):
            start = clock()
            function(item)
            times.append(clock() - start)

        def others_first():
            item = next(turns)
            for other in others:
                timed(other, item)
            return (ours, item), {}

        ours(items[0])
        benchmark.pedantic(timed, setup=others_first, rounds=ROUNDS * len(items))
        table = np.roll(np.reshape(times, (ROUNDS, len(items), -1)), 1, axis=2)
        return (1e3 * np.median(table, axis=0).mean(axis=0)).tolist()

    return run


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in _LINES:
        terminalreporter.line(line)
