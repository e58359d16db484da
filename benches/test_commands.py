"""Each command and each public function, whole, beside what one would run without facefast.

test_anonymiser.py times `blur` beside deface.
"""

import compileall
import importlib.util
import os
import shutil
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from statistics import median

import cv2
import dlib
import media
import numpy as np
import peers
import pytest
import scripts

import facefast
from facefast.datasets import read_coco
from facefast.video import Video

# The shares of the other side's CPU time that ours must stay within.
COMMANDS = {
    ("detect", "one photo"): 0.46,
    ("detect", "small photos"): 0.35,
    ("detect", "12MP photos"): 0.5,
    ("detect", "12MP photos from 160 px"): 0.35,
    ("detect", "small clip"): 0.56,
    ("detect", "1080p clip"): 0.45,
    ("crop", "12MP photos"): 0.59,
    ("evaluate", "labels"): 0.47,
}
# On small photos, and on those of 12 megapixels.
FUNCTIONS = {
    "load": (1.7, 1.3),
    "detect": (0.65, 0.81),
    "landmarks": (0.23, 0.4),
    "aligned crop": (5, 5.2),
    "sharpness": (4.5, 1.1),
    "hide": (5.9, 2.6),
    "draw": (3.2, 2),
}
DETECT_MANY, VIDEO, BLUR_4K_MEGABYTES = 0.67, 1.15, 940

# On two cores, since FFmpeg and x264 keep frames for each.
BLUR = """
import os, sys, facefast.jobs
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
assert facefast.jobs.blur_files(*sys.argv[1:], min_size=80).done
print(next(line.split()[1] for line in open("/proc/self/status") if "VmHWM" in line))
"""


@pytest.fixture(scope="module")
def inputs(data, tmp_path_factory):
    def copies(photos):
        folder = tmp_path_factory.mktemp("photos")
        for photo in photos:
            shutil.copy(photo.path, folder)
        return folder

    # An installed package is compiled.
    compileall.compile_dir(Path(facefast.__file__).parent, quiet=2)
    afw, interview = read_coco(data / "dev/afw/faces.json"), data / "dev/video/interview.mp4"
    large = media.phone_photos([own.path for own in afw[:12]], tmp_path_factory.mktemp("photos"))
    clip = tmp_path_factory.mktemp("clips") / "1080p.mp4"
    return {
        "one photo": copies(afw[:1]),
        "small photos": copies(afw[:40]),
        "12MP photos": large,
        "small clip": data / "dev/video/fast_child.mp4",
        "1080p clip": media.clip(interview, clip, (1920, 1080), 50, megabits=8, times=3),
        "labels": data / "dev/afw/faces.json",
    }


class Command:
    """A Python program, which keeps the CPU time of each of its runs."""

    def __init__(self, *words):
        self.words, self.cpu_ms = [sys.executable, *map(str, words)], []

    def __call__(self, *_):
        with subprocess.Popen(self.words, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        self.cpu_ms.append(1e3 * (usage.ru_utime + usage.ru_stime))


@pytest.mark.parametrize(("job", "kind"), COMMANDS)
def test_command(race, note, inputs, tmp_path, job, kind):
    peers.folder()
    name, _, least = kind.removesuffix(" px").partition(" from ")
    options = ["--min-size", least or scripts.MIN_SIZE, "--quiet", "--overwrite"]
    options += [] if job == "evaluate" else ["-o", tmp_path / "ours"]
    ours = Command("-m", "facefast", job, inputs[name], *options)
    theirs = Command(scripts.__file__, job, inputs[name], tmp_path / "theirs", options[1])
    ms, script = race([kind], ours, theirs)
    cpu, its_cpu = median(ours.cpu_ms), median(theirs.cpu_ms)
    note(cpu_ms=cpu, script_cpu_ms=its_cpu, of_script=cpu / its_cpu, of_its_wall_time=ms / script)
    assert cpu / its_cpu <= COMMANDS[job, kind]


def blurred(pixels, boxes):
    """As deface does it."""
    copy = pixels.copy()
    for left, top, right, bottom in boxes:
        width, height = right - left, bottom - top
        reach = int(0.3 * height)
        face = copy[max(0, top - reach) : bottom + reach, max(0, left - reach) : right + reach]
        face[:] = cv2.blur(face, (width // 2, height // 2))
    return copy


def drawn(pixels, faces):
    copy = pixels.copy()
    for face in faces:
        left, top, right, bottom = map(int, face.box)
        cv2.rectangle(copy, (left, top), (right, bottom), (0, 255, 0), 2)
        cv2.putText(copy, f"{face.confidence:.2f}", (left, top), 0, 1, (0, 255, 0))
        for point in face.landmarks.astype(int).tolist():
            cv2.circle(copy, point, 2, (255, 0, 0), -1)
    return copy


class Photo:
    """A file, with what each side's functions start from."""

    def __init__(self, path):
        self.path, self.pixels = str(path), facefast.load(path)
        self.faces = facefast.detect(self.pixels, min_size=len(self.pixels) / 30)
        self.boxes = self.faces.xyxy.astype(int).tolist()


@pytest.fixture(scope="module")
def functions():
    """Ours and the other side's, each of a `Photo`."""
    from facefast._crops.cropping import TEMPLATE

    search = scripts.searcher(peers.nets().peer)
    detector, fitter = (facefast.Detector(landmarks=own, threads=1) for own in (5, 68))
    weights = Path(importlib.util.find_spec("face_recognition_models").origin).with_name("models")
    predictor = dlib.shape_predictor(str(weights / "shape_predictor_68_face_landmarks.dat"))
    template = 112 * np.column_stack([TEMPLATE.real, TEMPLATE.imag])

    def aligned(pixels, face):
        matrix, _ = cv2.estimateAffinePartial2D(face.landmarks, template, method=cv2.LMEDS)
        return cv2.warpAffine(pixels, matrix, (112, 112))

    def laplacian(pixels, left, top, right, bottom):
        grey = cv2.cvtColor(pixels[top:bottom, left:right], cv2.COLOR_RGB2GRAY)
        return cv2.Laplacian(grey, cv2.CV_64F).var()

    return {
        "load": (lambda p: facefast.load(p.path), lambda p: cv2.imread(p.path)),
        "detect": (lambda p: detector.detect(p.path), lambda p: search(cv2.imread(p.path))),
        "landmarks": (
            lambda p: fitter.landmarks(p.pixels, p.boxes),
            lambda p: [predictor(p.pixels, dlib.rectangle(*box)) for box in p.boxes],
        ),
        "aligned crop": (
            lambda p: [face.crop(p.pixels, align=True) for face in p.faces],
            lambda p: [aligned(p.pixels, face) for face in p.faces],
        ),
        "sharpness": (
            lambda p: p.faces.sharpness(p.pixels),
            lambda p: [laplacian(p.pixels, *box) for box in p.boxes],
        ),
        "hide": (lambda p: facefast.hide(p.pixels, p.faces), lambda p: blurred(p.pixels, p.boxes)),
        "draw": (lambda p: facefast.draw(p.pixels, p.faces), lambda p: drawn(p.pixels, p.faces)),
    }


@pytest.fixture(
    scope="module", params=[("small photos", 12), ("12MP photos", 3)], ids=["small", "12MP"]
)
def loaded(inputs, request):
    """Whether the photos are large, and the photos."""
    kind, count = request.param
    return kind == "12MP photos", [Photo(path) for path in sorted(inputs[kind].iterdir())[:count]]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(race, note, functions, loaded, name):
    large, photos = loaded
    ms, other = race(photos, *functions[name], clock=time.process_time)
    note(ms=ms, other_ms=other, of_other=ms / other)
    assert ms / other <= FUNCTIONS[name][large]


def test_detect_many(race, note, inputs):
    search = scripts.searcher(peers.nets().peer)
    ms, other = race(
        [sorted(map(str, inputs["small photos"].iterdir()))],
        lambda paths: list(facefast.detect_many(paths)),
        lambda paths: [search(cv2.imread(own)) for own in paths],
        clock=time.process_time,
    )
    note(ms=ms, other_ms=other, of_other=ms / other)
    assert ms / other <= DETECT_MANY


def test_reading_a_video(race, note, inputs):
    def read(path):
        with Video(path) as video:
            return sum(1 for _ in islice(video, 50))

    ms, other = race(
        [inputs["1080p clip"]],
        read,
        lambda path: sum(1 for _ in islice(scripts.frames(path), 50)),
        clock=time.process_time,
    )
    note(ms=ms, other_ms=other, of_other=ms / other)
    assert ms / other <= VIDEO


def test_memory_of_blur_in_4k(benchmark, note, data, tmp_path):
    """The clip is longer than any queue of frames. Small faces would only take longer."""
    source = data / "dev/video/interview.mp4"
    path = media.clip(source, tmp_path / "4k.mp4", (3840, 2160), 5, megabits=20, times=6)
    words = [sys.executable, "-c", BLUR, path, tmp_path / "copy.mp4"]
    mb = int(benchmark.pedantic(subprocess.check_output, (words,))) / 1024
    note(mb=mb)
    assert mb <= BLUR_4K_MEGABYTES
