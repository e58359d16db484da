"""`facefast train` on a user's own labels."""

import signal
import subprocess
import sys
import time

import pytest

import facefast
from facefast.cli import main
from facefast.datasets import read_coco
from formats import WRITERS
from support import ASTRONAUT_BOX, overlap

SMALL = {
    "acf": 'base = "acf-quick"\nboosting = { rounds = [4, 24], positives = 600, negatives = 1500 }',
    "cdpm": 'base = "cdpm-quick"\nnegatives = { count = 300, refills = 4 }\nsvm.cost = 0.02',
}


@pytest.mark.parametrize(
    ("kind", "name", "points"),
    [("acf", "voc", 0), ("acf", "yolo-points", 5), ("cdpm", "wider", 0), ("cdpm", "retinaface", 5)],
)
def test_a_shipped_recipe_trains_on_any_format(kind, name, points, tiny_data, astronaut, tmp_path):
    labels = WRITERS[name](read_coco(tiny_data / "faces.json"), tmp_path / "mine")
    (recipe := tmp_path / "small.toml").write_text(SMALL[kind])
    model = tmp_path / "mine.safetensors"
    assert main(["train", str(recipe), "--faces", str(labels), "-o", str(model)]) == 0
    face = facefast.detect(astronaut, model)[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.6
    assert len(face.landmarks) == points
    assert facefast.detect(astronaut, model, landmarks=68).landmarks.shape[1] == 68


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_ctrl_c_stops_training_and_keeps_its_checkpoints(tiny_data, tmp_path):
    command = [sys.executable, "-m", "facefast", "train", "acf", "-o", "m.safetensors"]
    with subprocess.Popen([*command, "--faces", tiny_data / "faces.json"], cwd=tmp_path) as process:
        while process.poll() is None and not list(tmp_path.glob("checkpoints/*-trees-*")):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoints"]
