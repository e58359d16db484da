import numpy as np

from facefast.boxes import iou
from facefast.train import train

ASTRONAUT_BOX = (179, 62, 271, 178)
ASTRONAUT_POINTS = np.array([(204, 101), (247, 103), (224, 127), (202, 141), (245, 143)])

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


def trained(text, data, folder):
    (folder / "recipe.toml").write_text(text)
    return train(folder / "recipe.toml", data, folder / "model.safetensors", progress=False)


def overlap(box, other):
    return float(iou(np.float32([box]), np.float32([other]))[0, 0])


def assert_same(faces, others):
    assert len(faces) > 0
    assert faces.to_dicts() == others.to_dicts()
