import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import facefast
from facefast import models
from facefast.models.container import pack_model
from facefast.train.recipes import read_recipe
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, overlap, unpack


def places(node):
    """Every container and key in a JSON document."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_the_shipped_fitter_carries_its_shipped_recipe():
    header = json.loads(models.load_fitter("landmarks").header)
    assert header["recipe"] == read_recipe("landmarks").model_dump(mode="json")


def test_a_shipped_model_carries_its_shipped_recipe(model):
    recipe = read_recipe(model)
    assert facefast.Detector(model).info["recipe"] == recipe.model_dump(mode="json")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", "not a model file"),
        (lambda data: data[: len(data) // 2], "cut off"),
        (lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "checksum"),
        (lambda data: safetensors.numpy.save({"a": np.zeros(1)}), "not a facefast model"),
        (lambda data: pack_model({"format_version": 99}, {}), "upgrade facefast"),
    ],
)
def test_a_damaged_model_names_the_file_and_the_cause(tmp_path, damage, words):
    path = tmp_path / "mine.safetensors"
    path.write_bytes(damage(models.load("acf").data))
    with pytest.raises(facefast.ModelError, match=f"mine.safetensors.*{words}"):
        facefast.Detector(path)


def test_an_edited_model_is_refused_or_runs_without_a_panic(astronaut, model):
    rng, refused = np.random.default_rng(0), 0
    picture = astronaut[40:200:3, 150:300:3].copy()
    for _ in range(150):
        header, arrays = unpack(model)
        if rng.random() < 0.7:
            options = list(places(header["detector"]))
            node, key = options[rng.integers(len(options))]
            node[key] = [0, 1, -1, 3, 0.5, 64, 10**9, 1e30, "x", [], None][rng.integers(11)]
        else:
            name = sorted(arrays)[rng.integers(len(arrays))]
            arrays[name] = [arrays[name][1:], np.full_like(arrays[name], 127)][rng.integers(2)]
        try:
            edited = models.Model(pack_model(header, arrays))
        except facefast.ModelError:
            refused += 1
            continue
        fields = edited.detect(picture, min_size=32, threads=1)
        assert all(np.isfinite(fields[name]).all() for name in ("xyxy", "confidence", "landmarks"))
    assert 30 < refused < 150


@pytest.mark.parametrize(
    ("kind", "version"), [("acf", 1), ("cdpm", 1), *(("funnel", own) for own in (1, 2, 3, 4))]
)
def test_a_saved_model_still_works(kind, version, astronaut):
    path = Path(__file__).parent / "models" / f"{kind}-format-{version}.safetensors"
    assert overlap(facefast.detect(astronaut, path)[0].box, ASTRONAUT_BOX) > 0.6


def test_a_funnel_of_format_1_gives_the_face_that_its_release_gave(astronaut):
    path = Path(__file__).parent / "models/funnel-format-1.safetensors"
    (face,) = facefast.detect(astronaut, path, threshold=0)
    released = [178.4006, 63.1701, 270.8472, 176.0871, 0.9938, 0.603, 223.6654, 126.2728]
    assert [*face.box, face.confidence, face.yaw, *face.landmarks[2]] == pytest.approx(
        released, abs=1e-3
    )
    assert np.isnan([face.pitch, face.occlusion]).all()


def test_a_fitter_saved_in_format_1_still_works(astronaut):
    path = Path(__file__).parent / "models" / "landmarks-format-1.safetensors"
    points = facefast.Detector(fitter=path).landmarks(astronaut, [ASTRONAUT_BOX])
    assert np.abs(points - ASTRONAUT_POINTS).max() < 9


def test_a_changed_file_is_read_again(tmp_path):
    path = tmp_path / "mine.safetensors"
    for name in ("acf", "acf-multiscale"):
        path.write_bytes(models.load(name).data)
        assert facefast.Detector(path).info == facefast.Detector(name).info


def test_the_stub_matches_the_native_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "facefast._native"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
