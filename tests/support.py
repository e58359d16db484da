import io
import subprocess
import sys
import textwrap

import numpy as np

from facefast import models
from facefast._geometry.boxes import iou
from facefast.models.container import unpack_model
from facefast.train import train

ASTRONAUT_BOX = (179, 62, 271, 178)
ASTRONAUT_POINTS = np.array([(204, 101), (247, 103), (224, 127), (202, 141), (245, 143)])
HEAD_BOX = (35, 21, 80, 79)
FACE = np.s_[21:79, 35:80]

TINY_RECIPE = """
kind = "acf"
views = [{ yaw = [-90, 90], frontal = true }]

[data]
faces = ["faces.json"]
validation = 0.25

[boosting]
rounds = [4, 12, 24]
head_trees = 12
positives = 600
negatives = 1500
split_samples = 1500
"""

TINY_CDPM = """
kind = "cdpm"
components = [{ yaw = [0, 90], frontal = true }, { yaw = [-90, 0], frontal = true }]
geometry = { columns = 6, rows = 7, face_rows = 7, parts = 3, part_side = 4, padding = 1 }
data = { faces = ["faces.json"], validation = 0.25 }
negatives = { count = 300, refills = 3 }
svm = { cost = 0.02, min_rounds = 2, max_rounds = 2 }
"""

TINY_FUNNEL = """
base = "default"
data = { faces = ["faces.json"], validation = 0.25 }
proposer = { layers = [[3, 2, 16]], head = [[3, 1, 32]], samples = 6000, repeats = 1, batch = 32, learning_rate = 0.06, final_rate = 0, then = [] }
nets = [
    { side = 20, color = true, bulge = 0.3, layers = [[4, 2, 16], [3, 2, 32], [4, 1, 48]], phases = 2, smeared = 0.05, samples = 12000, repeats = 2, batch = 64, learning_rate = 0.08 },
    { side = 16, layers = [[4, 2, 16], [3, 2, 16], [3, 1, 32]], samples = 9000, batch = 64, learning_rate = 0.08 },
]
"""  # noqa: E501


def trained(text, data, folder):
    (folder / "recipe.toml").write_text(text)
    return train(folder / "recipe.toml", data, folder / "model.safetensors", progress=False)


def unpack(model):
    return unpack_model(models.load(model).data)


def overlap(box, other):
    return float(iou(np.float32([box]), np.float32([other]))[0, 0])


def assert_same(faces, others):
    assert len(faces) > 0
    assert faces.to_dicts() == others.to_dicts()


def assert_alike(faces, others):
    assert len(faces) == len(others) > 0
    assert (iou(faces.xyxy, others.xyxy).diagonal() > 0.8).all()


def detail(pixels):
    """How much neighbouring pixels differ. Hiding leaves little."""
    return np.abs(np.diff(np.asarray(pixels, float), axis=1)).mean()


def assert_hidden(copy, original, region=FACE):
    assert detail(np.asarray(copy)[region]) < 0.35 * detail(np.asarray(original)[region])


def encoded(picture, kind="PNG", **options):
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def python(*scripts):
    """What a fresh interpreter prints."""
    text = "\n".join(["import sys, numpy as np, facefast", *map(textwrap.dedent, scripts)])
    return subprocess.run(
        [sys.executable, "-c", text], capture_output=True, text=True, check=True
    ).stdout
