import json
import math
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import facefast
from facefast import _native, models
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, assert_same, overlap


def test_finds_the_one_face(astronaut, model):
    (face,) = facefast.detect(astronaut, model)
    assert overlap(face.box, ASTRONAUT_BOX) > 0.65
    assert face.confidence > 0.9
    assert np.abs(face.landmarks - ASTRONAUT_POINTS).max() < 15
    assert abs(face.yaw) < 25


def test_result_is_parallel_arrays_best_first(astronaut, model):
    crowd = np.hstack([astronaut, astronaut[:, ::-1], astronaut // 2])
    faces = facefast.detect(crowd, model, threshold=0.02)
    n = len(faces)
    assert n >= 3
    columns = (faces.xyxy, faces.confidence, faces.landmarks, faces.yaw, faces.roll)
    assert [column.shape for column in columns] == [(n, 4), (n,), (n, 5, 2), (n,), (n,)]
    assert {column.dtype for column in columns} == {np.dtype(np.float32)}
    assert (np.diff(faces.confidence) <= 0).all()
    assert json.loads(json.dumps(faces.to_dicts())) == faces.to_dicts()
    assert_same(faces[faces.confidence >= 0.5], facefast.detect(crowd, model))


def test_a_face_cut_by_the_border_is_clipped(astronaut, model):
    cut = astronaut[:300, 188:400]
    face = facefast.detect(cut, model, threshold=0.1)[0]
    left, top, right, bottom = face.box
    assert left == 0
    assert overlap((188, top, 188 + right, bottom), ASTRONAUT_BOX) > 0.6
    assert np.array_equal(face.crop(cut), cut[int(top) : math.ceil(bottom), : math.ceil(right)])


def test_sizes_limit_the_search(astronaut, model):
    assert len(facefast.detect(astronaut, model, min_size=90, max_size=150)) == 1
    assert len(facefast.detect(astronaut, model, min_size=260)) == 0
    assert len(facefast.detect(astronaut, model, max_size=50)) == 0
    small = Image.fromarray(astronaut).resize((90, 90))
    assert len(facefast.detect(small, model, min_size=16)) == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 1, 3), (9, 9, 3), (200, 300, 3)])
def test_a_flat_or_tiny_picture_has_no_faces(shape, model):
    faces = facefast.detect(np.full(shape, 128, np.uint8), model)
    assert (faces.xyxy.shape, faces.landmarks.shape) == ((0, 4), (0, 5, 2))


def test_channel_order(astronaut, model):
    bgr = facefast.detect(astronaut[:, :, ::-1], model, channel_order="bgr")
    assert_same(bgr, facefast.detect(astronaut, model))


def test_frontal_views_alone(astronaut):
    faces = facefast.detect(astronaut, "acf", views="frontal", threshold=0)
    assert overlap(faces[0].box, ASTRONAUT_BOX) > 0.65
    assert np.abs(faces.yaw).max() < 20


def test_a_style_moves_the_box(astronaut, model):
    own, styled = (facefast.detect(astronaut, model, style=style)[0] for style in (None, "fddb"))
    assert 0.5 < overlap(own.box, styled.box) < 0.99


def test_every_instruction_set_and_thread_count_agrees(astronaut, model):
    engine, picture = models.load(model), np.hstack([astronaut, astronaut[::-1]])
    first, *others = (
        engine.detect(picture, False, (engine.min_size, 1e9), 0, False, None, threads, isa)
        for isa in _native.instruction_sets()
        for threads in (1, 3)
    )
    assert len(first) > 0
    assert all(np.array_equal(first, other) for other in others)


def test_threads_share_a_detector(astronaut, model):
    detector = facefast.Detector(model)
    pictures = [astronaut[: 250 + 20 * i] for i in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for picture, faces in zip(pictures, pool.map(detector.detect, pictures), strict=True):
            assert_same(faces, detector.detect(picture))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_detects_after_a_fork(astronaut):
    before = facefast.detect(astronaut, threads=2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        after = pool.apply_async(facefast.detect, (astronaut,), {"threads": 2}).get(60)
    assert_same(before, after)


def test_a_detector_survives_pickling(astronaut, model):
    detector = facefast.Detector(model, min_size=50, threshold=0.1)
    assert_same(pickle.loads(pickle.dumps(detector)).detect(astronaut), detector.detect(astronaut))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"min_size": -3}, ValueError, "min_size must be"),
        ({"min_size": float("nan")}, ValueError, "min_size must be"),
        ({"min_size": "40"}, TypeError, "min_size must be a number"),
        ({"min_size": 80, "max_size": 40}, ValueError, "max_size must be"),
        ({"threshold": 50}, ValueError, "from 0 to 1"),
        ({"threads": 0}, ValueError, "threads must be"),
        ({"views": "side"}, ValueError, "'frontal'"),
        ({"style": "coco"}, ValueError, "'fddb'"),
        ({"channel_order": "hsv"}, ValueError, "'bgr'"),
        ({"model": "yolo"}, facefast.ModelError, "acf-multiscale"),
    ],
)
def test_bad_options(astronaut, options, error, words):
    with pytest.raises(error, match=words):
        facefast.detect(astronaut, **options)


def test_a_tiny_min_size_on_a_large_picture_is_refused(model):
    with pytest.raises(ValueError, match="250 megapixels"):
        facefast.detect(np.zeros((3000, 3000), np.uint8), model, min_size=1)
