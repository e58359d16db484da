"""Inside other people's programs: threads, forks, pickles, long runs and large pictures."""

import json
import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import facefast
from facefast import _native, models
from support import assert_same, python

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

MEGABYTES = """
def megabytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if key in line) / 1024
"""


def test_every_instruction_set_and_thread_count_agrees(astronaut, model):
    engine, picture = models.load(model), np.hstack([astronaut, astronaut[::-1]])[:400, 100:]
    first, *others = (
        engine.detect(
            picture.copy(), threads=threads, isa=isa, fitter=models.load_fitter("landmarks")
        )
        for isa in _native.instruction_sets()
        for threads in (1, 3)
    )
    for other in others:
        assert_same(facefast.Faces(**first), facefast.Faces(**other))


def test_threads_share_a_detector(astronaut, model):
    detector = facefast.Detector(model)
    pictures = [astronaut[: 250 + 20 * i] for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for picture, faces in zip(pictures, pool.map(detector.detect, pictures), strict=True):
            assert_same(faces, detector.detect(picture))


def test_the_gil_is_released(astronaut, model):
    detector, picture, order = (
        facefast.Detector(model, threads=1),
        np.tile(astronaut, (3, 3, 1)),
        [],
    )
    thread = threading.Thread(target=lambda: order.append(len(detector.detect(picture)) > 0))
    interval = sys.getswitchinterval()
    # Python now never takes the GIL from a thread, so this one goes on only if that gives it up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        order.append("main")
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert order == ["main", True]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_detects_after_a_fork_from_a_busy_parent(astronaut, model):
    before, done = facefast.detect(astronaut, model, threads=2), threading.Event()

    def keep_busy():
        while not done.is_set():
            facefast.detect(astronaut, model, threads=2)

    threading.Thread(target=keep_busy).start()
    try:
        with multiprocessing.get_context("fork").Pool(2) as pool:
            after = pool.apply_async(facefast.detect, (astronaut, model), {"threads": 2}).get(60)
    finally:
        done.set()
    assert_same(before, after)


def test_detectors_and_results_survive_pickling(astronaut, model):
    detector = facefast.Detector(model, min_size=50, threshold=0.1, landmarks=68)
    faces = pickle.loads(pickle.dumps(detector.detect(astronaut)))
    assert_same(pickle.loads(pickle.dumps(detector)).detect(astronaut), faces)
    assert json.loads(json.dumps(faces.to_dicts())) == faces.to_dicts()


def test_detection_imports_nothing_heavy():
    loaded = python("facefast.detect(np.zeros((99, 99), 'u1')); print(*sys.modules)").split()
    assert not {"cv2", "PIL", "scipy", "torch", "tqdm", "pydantic", "facefast.train"} & {*loaded}


@linux
def test_memory_is_flat_over_100_000_calls(astronaut, tmp_path):
    np.save(tmp_path / "face.npy", astronaut[30:210:4, 140:320:4])
    script = f"""
        face, rng = np.load({str(tmp_path / "face.npy")!r}), np.random.default_rng(0)
        detectors = [facefast.Detector(model) for model in facefast.models.SHIPPED]
        for i, (height, width) in enumerate(rng.integers(1, 26, (100_000, 2)).tolist()):
            picture = face if i % 49 == 0 else face[:height, :width]
            if i % 1999 == 0:
                picture = np.tile(face, (height // 3 + 1, width // 3 + 1, 1))
            detectors[i % len(detectors)].detect(picture)
            if i in (50_000, 99_999):
                print(megabytes("VmRSS"))
        """
    halfway, end = map(float, python(MEGABYTES, script).split())
    assert end - halfway < 16


@linux
def test_50_megapixels_need_little_memory(astronaut, model, tmp_path):
    np.save(tmp_path / "face.npy", astronaut)
    script = f"""
        picture = np.full((6000, 8400, 3), 128, np.uint8)
        picture[-512:, -512:] = np.load({str(tmp_path / "face.npy")!r})
        before = megabytes("VmRSS")
        print(len(facefast.detect(picture, {model!r})), megabytes("VmHWM") - before)
        """
    faces, taken = map(float, python(MEGABYTES, script).split())
    assert faces == 1
    assert taken < 600


def test_no_face_of_5000_is_lost(astronaut, model):
    tile = np.asarray(Image.fromarray(astronaut[40:200, 155:295]).resize((56, 64)))
    faces = facefast.detect(np.tile(tile, (50, 100, 1)), model)
    cells = (faces.xyxy[:, :2] + faces.xyxy[:, 2:]) / 2 // [56, 64]
    assert len(np.unique(cells, axis=0)) == 5000
    assert len(faces) < 5050
