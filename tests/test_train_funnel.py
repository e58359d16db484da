import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch

import facefast
from facefast import _native
from facefast.models.container import pack_model
from facefast.train import RecipeError
from facefast.train.funnel import fitting, proposer, refiner, timetable, winograd
from facefast.train.funnel.network import inputs
from facefast.train.recipes import read_recipe
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, TINY_FUNNEL, overlap, trained, unpack


@pytest.fixture(scope="module")
def tiny(tiny_data, tmp_path_factory):
    """The model; and each floating-point net with some of its inputs, the proposer first."""
    networks = {}

    def spy(module, name):
        original = getattr(module, name)

        def spying(network, values, *rest):
            networks[network] = values[::10].clone()
            return original(network, values, *rest)

        patch.setattr(module, name, spying)

    with pytest.MonkeyPatch.context() as patch:
        spy(proposer, "quantize_dense")
        spy(refiner, "quantize")
        return trained(TINY_FUNNEL, tiny_data, tmp_path_factory.mktemp("funnel")), networks


def test_a_tiny_funnel_finds_its_face(tiny, astronaut):
    face = facefast.detect(astronaut, tiny[0])[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.7
    assert np.abs(face.landmarks - ASTRONAUT_POINTS).max() < 10
    assert len(facefast.detect(skimage.data.brick(), tiny[0])) == 0


def test_the_kernels_give_the_trained_networks_outputs(tiny):
    path, networks = tiny
    model = _native.Model(path.read_bytes())
    assert len(networks) == 3
    for index, (network, values) in enumerate(list(networks.items())[1:]):
        with torch.no_grad():
            expected = network(values).numpy()
        levels = values * _native.CROP_DEVIATION + _native.CROP_MEAN
        crops = levels.round().permute(0, 2, 3, 1).flatten(1).byte().contiguous().numpy()
        first, *others = (
            _native.net_outputs(model, index, crops, isa) for isa in _native.instruction_sets()
        )
        assert (np.abs(first - expected).mean(axis=0) <= 0.04 * expected.std(axis=0)).all()
        assert all(np.array_equal(first, other) for other in others)


def test_the_engine_proposes_what_the_trained_network_does(tiny, astronaut):
    """On the first level alone, with nothing suppressed."""
    network, (header, arrays) = next(iter(tiny[1])), unpack(tiny[0])
    header["detector"] |= {"looks": [], "suppression": {"overlap": 1, "inside": 1, "softness": 0}}
    header["detector"]["proposer"]["dense"]["bands"] = [
        {"from_size": size, "gate": gate, "threshold": -99} for size, gate in ((0, -99), (15, 1e6))
    ]
    picture = np.ascontiguousarray(astronaut[:288:6, 32:512:6])
    found = _native.guesses(_native.Model(pack_model(header, arrays)), picture, 10)

    colors = (picture[1::4, 1::4] @ [1, 1 << 8, 1 << 16]).astype(np.uint32)
    cells = _native.cells(picture, colors)[None]
    with torch.no_grad():
        features = network(inputs(torch.tensor(cells)), torch.ones(cells.shape[:3]))
        outputs = network.head(network.windows(features, torch.arange(6 * 10))).numpy()
    assert np.abs(found["score"] - np.sort(outputs[:, 0])[::-1]).mean() < 0.04 * outputs[:, 0].std()
    place = outputs[:, 0].argmax()
    center = (np.array([place % 10, place // 10]) + outputs[place, 1:3]) * 8 + 2
    best = [*found["center"][0], found["height"][0]]
    assert best == pytest.approx([*center, 16 * np.exp(outputs[place, 4])], abs=1)


def test_the_engine_focuses_where_the_trained_network_does(tiny, astronaut):
    """Every place of the first level that is searched gives a guess."""
    network, (header, arrays) = next(iter(tiny[1])), unpack(tiny[0])
    second = np.ascontiguousarray(astronaut[:480:5, ::4, 1])
    cells = _native.cells(second, second[1::4, 1::4] * np.uint32(0x10101))[None]
    with torch.no_grad():
        scores = network.focused(network(inputs(torch.tensor(cells)), torch.ones(cells.shape[:3])))[
            0
        ].numpy()
    least = float(np.quantile(scores, 0.75))

    header["detector"] |= {"looks": [], "suppression": {"overlap": 1, "inside": 1, "softness": 0}}
    bands = [{"from_size": n, "gate": gate, "threshold": -99} for n, gate in ((0, -99), (15, 1e6))]
    header["detector"]["proposer"]["dense"] |= {"bands": bands, "focus": least}
    arrays["head.head"] = 0 * arrays["head.head"]
    picture = second.repeat(2, axis=0).repeat(2, axis=1)
    found = _native.guesses(_native.Model(pack_model(header, arrays)), picture, 10)
    searched = np.zeros(scores.shape, int)
    np.add.at(searched, tuple((found["center"].T[::-1] // 32).astype(int)), 1)
    clear = abs(scores - least) > 0.2 * scores.std()
    assert clear.mean() > 0.5
    assert np.array_equal(searched[clear], 16 * (scores > least)[clear])


@pytest.mark.parametrize("side", range(7, 17))
def test_the_quick_convolution_is_pytorchs(side):
    random = torch.Generator().manual_seed(side)
    values, filters = (
        torch.randn(shape, generator=random) for shape in ([3, 5, side, side], [4, 5, 3, 3])
    )
    expected = torch.conv2d(values, filters)
    torch.testing.assert_close(winograd.convolve(values, filters), expected, atol=1e-3, rtol=0)


def test_the_time_left_counts_every_net_but_no_earlier_runs_work(monkeypatch):
    net = {"side": 8, "layers": [[8, 1, 16]]}
    nets = [net | {"samples": 100, "then": [{"samples": 300}]}, net | {"samples": 1000}]
    recipe, clock = read_recipe("default", {"nets": nets}), iter([0, 15, 30])
    monkeypatch.setattr(timetable, "monotonic", clock.__next__)
    table = timetable.Timetable(recipe)
    table.skip(recipe.proposer, len(recipe.proposer.then), 1)
    table.skip(recipe.nets[0], 1, 0)
    assert table.reach(recipe.nets[0], 1, 0.5) == pytest.approx(115)
    assert table.reach(recipe.nets[0], 1, 1) == pytest.approx(100)


def test_an_interrupted_run_resumes_to_the_same_model(tiny, tiny_data, tmp_path, monkeypatch):
    descend, calls = fitting.descend, []

    def interrupted_once(*arguments):
        calls.append(arguments)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return descend(*arguments)

    monkeypatch.setattr(fitting, "descend", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        trained(TINY_FUNNEL, tiny_data, tmp_path)
    assert trained(TINY_FUNNEL, tiny_data, tmp_path).read_bytes() == tiny[0].read_bytes()
    assert len(calls) == 10


def test_further_stages_go_on_from_a_saved_model(tiny, tiny_data, tmp_path, astronaut):
    """A stage that learns almost nothing shows that the weights came back as they were."""
    stage = "then = [{ samples = 200, learning_rate = 1e-6 }]"
    longer = TINY_FUNNEL.replace("then = []", stage).replace("phases = 2", f"phases = 2, {stage}")
    path = trained(f"start = '{tiny[0]}'\n{longer}", tiny_data, tmp_path)
    before, after = (facefast.detect(astronaut, own)[0] for own in (tiny[0], path))
    assert overlap(before.box, after.box) > 0.93
    assert np.abs(before.landmarks - after.landmarks).max() < 2
    (_, old), (header, new) = unpack(tiny[0]), unpack(path)
    assert np.array_equal(old["net1.0.weights"], new["net1.0.weights"])
    assert header["recipe"]["start"] is None
    assert len(header["recipe"]["nets"][0]["then"]) == 1


def test_a_saved_net_is_not_trained_on_faces_alone(tiny, tiny_data, tmp_path, monkeypatch):
    monkeypatch.setattr(refiner, "find_guesses", lambda *_: refiner.Guesses.none())
    other = re.sub(r"samples = \d+", "samples = 200", TINY_FUNNEL)
    with pytest.raises(RecipeError, match="no false guess"):
        trained(f"start = '{tiny[0]}'\n{other}", tiny_data, tmp_path)


def test_a_model_of_format_2_is_a_start_for_a_recipe_of_fewer_nets(tiny_data, tmp_path, astronaut):
    old = Path(__file__).parent / "models/funnel-format-2.safetensors"
    text = f"""start = '{old}'
        looks = [{{ net = 0 }}, {{ net = -1 }}]
        {TINY_FUNNEL[: TINY_FUNNEL.index("nets = [")].replace("0.06", "1e-6")}
        nets = [{{ side = 8, layers = [[8, 1, 16]], samples = 200, learning_rate = 1e-6 }}]"""
    path = trained(text.replace("6000", "200"), tiny_data, tmp_path)
    (_, before), (header, after) = unpack(old), unpack(path)
    assert [look["net"] for look in header["detector"]["looks"]] == [0, 1]
    for name in ("net0.0.weights", "net1.0.weights"):
        assert np.corrcoef(before[name].ravel(), after[name].ravel())[0, 1] > 0.9
    assert overlap(facefast.detect(astronaut, path)[0].box, ASTRONAUT_BOX) > 0.6


def test_nets_can_start_from_those_of_format_1(tiny_data, tmp_path):
    old = Path(__file__).parent / "models/funnel-format-1.safetensors"
    with pytest.raises(RecipeError, match="no net 0 with the recipe's layers"):
        trained(f"nets_from = '{old}'\n{TINY_FUNNEL}", tiny_data, tmp_path)
    text = f"""nets_from = '{old}'
        looks = [{{ net = 0 }}]
        {TINY_FUNNEL[: TINY_FUNNEL.index("nets = [")]}
        [[nets]]
        side = 16
        layers = [[4, 2, 16], [3, 2, 16], [3, 1, 32]]
        samples = 200
        learning_rate = 1e-6"""
    before, after = (unpack(own)[1] for own in (old, trained(text, tiny_data, tmp_path)))
    weights = [own["net0.0.weights"].ravel() for own in (before, after)]
    assert np.corrcoef(weights)[0, 1] > 0.9


def test_a_model_of_another_kind_is_no_start(tiny_data, tmp_path):
    for model in ("acf", Path(__file__).parent / "models/funnel-format-1.safetensors"):
        with pytest.raises(RecipeError, match="can start only from"):
            trained(f"start = '{model}'\n{TINY_FUNNEL}", tiny_data, tmp_path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TINY_FUNNEL.replace("side = 16", "side = 32"), "end in one pixel"),
        (TINY_FUNNEL.replace("side = 16", "taught = 0.5, side = 16"), "needs a teacher"),
        (TINY_FUNNEL + "looks = [{ net = 2 }]", "net that is not there"),
        (TINY_FUNNEL + 'weights = { "other.json" = 2 }', "other.json"),
        (TINY_FUNNEL.replace("[[3, 2, 16]]", "[[3, 1, 16]]"), "stride of 2"),
        (TINY_FUNNEL.replace('"default"', '"best"'), "base must be"),
    ],
)
def test_a_bad_recipe_names_its_fault(text, words, tiny_data, tmp_path):
    with pytest.raises(RecipeError, match=words):
        trained(text, tiny_data, tmp_path)


@pytest.fixture(scope="module")
def boxes_alone(tiny_data, tmp_path_factory):
    data = shutil.copytree(tiny_data, tmp_path_factory.mktemp("boxes") / "data")
    (data / "faces.json").write_text((data / "faces.json").read_text().replace("keypoints", "x"))
    return data


def test_boxes_alone_train_a_model_without_landmarks(boxes_alone, tmp_path, astronaut):
    face = facefast.detect(astronaut, trained(TINY_FUNNEL, boxes_alone, tmp_path))[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.7
    assert face.landmarks.shape == (0, 2)
    assert np.isnan([face.pitch, face.occlusion]).all()


def test_a_tuned_model_keeps_its_landmarks_and_names_all_its_data(
    tiny, boxes_alone, tmp_path, astronaut
):
    gentle = re.sub(r"samples = \d+", "samples = 3000", TINY_FUNNEL).replace(
        "rate = 0.0", "rate = 0.00"
    )
    path = trained(f"start = '{tiny[0]}'\n{gentle}", boxes_alone, tmp_path)
    assert np.abs(facefast.detect(astronaut, path)[0].landmarks - ASTRONAUT_POINTS).max() < 10
    assert len(facefast.Detector(path).info["trained_on"]) == 2
