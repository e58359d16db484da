"""Tables, drawings and aligned crops show the faces that were found."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.transform import estimate_transform, warp

import facefast
from facefast.jobs import detect_files

# Where InsightFace puts the five points in a crop of 112 px, as indices of pixels.
ARCFACE = np.array([(38.29, 51.7), (73.53, 51.5), (56.03, 71.74), (41.55, 92.37), (70.73, 92.2)])


@pytest.fixture
def face(head, in_folder):
    Image.fromarray(head).save("in.png")
    (face,) = facefast.detect(head)
    return face


def test_every_csv_column_has_its_own_value(face):
    detect_files("in.png", "faces.csv")
    (row,) = csv.DictReader(Path("faces.csv").read_text().splitlines())
    expected = dict(zip(["left", "top", "right", "bottom"], face.box, strict=True))
    for name in ("confidence", "yaw", "roll", "pitch", "occlusion"):
        expected[name] = getattr(face, name)
    for i, (x, y) in enumerate(face.landmarks.tolist()):
        expected |= {f"x{i}": x, f"y{i}": y}
    assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=1e-4)


def test_coco_has_the_score_and_the_named_points(face):
    detect_files("in.png", "faces.json")
    coco = json.loads(Path("faces.json").read_text())
    (label,), names = coco["annotations"], coco["categories"][0]["keypoints"]
    points = np.reshape(label["keypoints"], (5, 3))
    assert (label["score"], points[:, :2].tolist()) == (face.confidence, face.landmarks.tolist())
    # COCO's left and right are the person's own.
    assert points[names.index("right_eye"), 0] < points[names.index("left_eye"), 0]


def test_a_drawing_marks_the_box_and_the_points(face):
    marked = np.asarray(facefast.draw(np.zeros((100, 120), np.uint8), facefast.detect("in.png")))
    marked, (left, top, right, bottom) = marked.any(axis=2), map(int, face.box)
    assert marked[top:bottom, [left, right]].all() and marked[bottom, left:right].all()
    assert marked[tuple(face.landmarks.astype(int).T[::-1])].all()
    assert not marked[bottom + 2 :].any() and not marked[:, : left - 1].any()


@pytest.mark.parametrize("shape", [(1, 1, 3), (7, 9, 3), (7, 9)])
def test_drawing_gives_an_ordinary_copy_in_rgb(shape, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    expected = Image.fromarray(pixels).convert("RGB")
    picture = facefast.draw(pixels, facefast.detect(pixels))
    pixels[:] = 0
    picture.save(path := tmp_path / "drawn.png")
    assert picture == expected == pickle.loads(pickle.dumps(picture))
    assert Image.open(path).tobytes() == expected.tobytes()


@pytest.mark.parametrize("degrees", [0, 25])
def test_an_aligned_crop_is_the_one_that_arcface_expects(astronaut, degrees):
    picture = np.asarray(Image.fromarray(astronaut).rotate(degrees, center=(225, 120)))
    face = facefast.detect(picture)[0]
    # Our points count from the corner of the first pixel, and indices from its centre.
    move = estimate_transform("similarity", face.landmarks - 0.5, ARCFACE)
    expected = warp(picture, move.inverse, output_shape=(112, 112), preserve_range=True)
    assert np.abs(face.crop(picture, align=True) - expected).mean() < 2.5
