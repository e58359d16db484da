import shutil

import numpy as np
import pytest
import skimage.data
import torch

import facefast
from facefast import _native
from facefast.train import RecipeError
from facefast.train.funnel import fitting
from facefast.train.funnel.network import Network
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, TINY_FUNNEL, overlap, trained


@pytest.fixture(scope="module")
def tiny(tiny_data, tmp_path_factory):
    """The model, and each floating-point net with some of its crops."""
    quantized, networks = Network.quantized, {}

    def spy(network, crops):
        networks[network] = crops[::10].copy()
        return quantized(network, crops)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "quantized", spy)
        return trained(TINY_FUNNEL, tiny_data, tmp_path_factory.mktemp("funnel")), networks


def test_a_tiny_funnel_finds_its_face(tiny, astronaut):
    face = facefast.detect(astronaut, tiny[0])[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.7
    assert np.abs(face.landmarks - ASTRONAUT_POINTS).max() < 10
    assert len(facefast.detect(skimage.data.brick(), tiny[0])) == 0


def test_the_kernels_give_the_trained_networks_outputs(tiny):
    path, networks = tiny
    model = _native.Model(path.read_bytes())
    assert len(networks) == 2
    for index, (network, crops) in enumerate(networks.items()):
        with torch.no_grad():
            expected = network(crops).numpy()
        first, *others = (
            _native.net_outputs(model, index, crops, isa) for isa in _native.instruction_sets()
        )
        assert (np.abs(first - expected).mean(axis=0) < 0.04 * expected.std(axis=0)).all()
        assert all(np.array_equal(first, other) for other in others)


def test_an_interrupted_run_resumes_to_the_same_model(tiny, tiny_data, tmp_path, monkeypatch):
    descend, calls = fitting.descend, []

    def interrupted_once(*arguments):
        calls.append(arguments[3])
        if len(calls) == 5:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(fitting, "descend", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        trained(TINY_FUNNEL, tiny_data, tmp_path)
    assert trained(TINY_FUNNEL, tiny_data, tmp_path).read_bytes() == tiny[0].read_bytes()
    assert len(calls) == 7


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TINY_FUNNEL.replace("side = 16", "side = 32"), "end in one pixel"),
        (TINY_FUNNEL + "looks = [{ net = 2 }]", "net that is not there"),
        (TINY_FUNNEL + 'proposer.channels.color = "luv"', "gray"),
        (TINY_FUNNEL.replace('"default"', '"best"'), "base must be"),
    ],
)
def test_a_bad_recipe_names_its_fault(text, words, tiny_data, tmp_path):
    with pytest.raises(RecipeError, match=words):
        trained(text, tiny_data, tmp_path)


def test_boxes_alone_train_a_model_without_landmarks(tiny_data, tmp_path, astronaut):
    data = shutil.copytree(tiny_data, tmp_path / "data")
    (data / "faces.json").write_text((data / "faces.json").read_text().replace("keypoints", "x"))
    face = facefast.detect(astronaut, trained(TINY_FUNNEL, data, tmp_path))[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.7
    assert face.landmarks.shape == (0, 2)
