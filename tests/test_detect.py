import json
import math

import numpy as np
import pytest
from PIL import Image

import facefast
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
    # A piece of the face may pass for a small one.
    small = facefast.detect(astronaut, model, max_size=50)
    assert all(face.box[3] - face.box[1] <= 60 for face in small)
    small = Image.fromarray(astronaut).resize((90, 90))
    assert len(facefast.detect(small, model, min_size=16)) == 1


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


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"min_size": -3}, ValueError, "min_size must be"),
        ({"min_size": float("nan")}, ValueError, "min_size must be"),
        ({"min_size": "40"}, TypeError, "min_size must be a number"),
        ({"min_size": 80, "max_size": 40}, ValueError, "max_size must be"),
        ({"threshold": 50}, ValueError, "from 0 to 1"),
        ({"threads": 0}, ValueError, "threads must be"),
        ({"landmarks": 6}, ValueError, "5 or 68"),
        ({"views": "side"}, ValueError, "'frontal'"),
        ({"style": "coco"}, ValueError, "'fddb'"),
        ({"channel_order": "hsv"}, ValueError, "'bgr'"),
        ({"model": "yolo"}, facefast.ModelError, "acf-multiscale"),
    ],
)
def test_bad_options(astronaut, options, error, words):
    with pytest.raises(error, match=words):
        facefast.detect(astronaut, **options)
