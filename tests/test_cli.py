import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import facefast
from facefast.cli import main


@pytest.fixture
def photo(astronaut, tmp_path):
    Image.fromarray(astronaut).save(tmp_path / "photo.jpg")
    return str(tmp_path / "photo.jpg")


def test_detect_prints_what_the_api_finds(photo):
    printed = subprocess.check_output([sys.executable, "-m", "facefast", "detect", photo])
    assert json.loads(printed) == {"file": photo, "faces": facefast.detect(photo).to_dicts()}


def test_a_bad_photo_is_reported_and_the_rest_go_on(photo, capsys):
    assert main(["detect", "missing.jpg", __file__, photo]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["file"] == photo
    assert "missing.jpg: No such file" in err
    assert "test_cli.py: empty, or not a picture" in err


def test_drawings_neither_collide_nor_overwrite(photo, astronaut, tmp_path):
    Image.fromarray(astronaut[:300]).save(twin := tmp_path / "photo.png")
    command = ["detect", photo, str(twin), "--draw", str(tmp_path / "drawn")]
    assert main(command) == 0
    drawings = [facefast.load(path) for path in (tmp_path / "drawn").iterdir()]
    assert sorted(len(drawing) for drawing in drawings) == [300, 512]
    assert all(np.abs(d[:300].astype(int) - astronaut[:300]).max() > 120 for d in drawings)
    assert main(command) == 1
    assert main([*command, "--overwrite"]) == 0


def test_train_names_the_shipped_recipes(tmp_path, capsys):
    assert main(["train", "nothing", "--output", str(tmp_path / "m.safetensors")]) == 1
    assert "acf-multiscale" in capsys.readouterr().err
