import tomllib

import numpy as np
import pytest

import facefast
from facefast import _native, models
from facefast.models.container import pack_model
from facefast.train.cdpm.mixture import NO_LIMIT, Mixture
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.cdpm.trainer import Trainer
from facefast.train.corpus import Corpus
from facefast.train.recipes import read_recipe
from support import ASTRONAUT_BOX, TINY_CDPM, overlap, trained, unpack


def variant(**settings):
    """The shipped model with no limits in its cascade, reporting each hypothesis as it is."""
    header, arrays = unpack("cdpm")
    header["detector"] |= {"threshold": -1.6, **settings}
    header["detector"]["merging"] |= {
        "reranking": "none",
        "method": "greedy_nms",
        "suppression": 0.99,
    }
    limits = np.full((14 + header["detector"]["tailored_root"], 2), NO_LIMIT, np.int32)
    arrays |= {name: limits for name in arrays if "limits" in name}
    return models.Model(pack_model(header, arrays))


@pytest.mark.parametrize("tailored_root", [False, True])
def test_the_cascade_without_limits_is_dense_scoring(astronaut, tailored_root):
    picture = astronaut[30:230:2, 120:330:2].copy()
    dense = variant(dense=True).search(picture)
    assert len(dense["score"]) > 50
    np.testing.assert_equal(variant(tailored_root=tailored_root).search(picture), dense)


def test_a_score_is_the_weights_times_the_features(astronaut):
    (header, arrays), model = unpack("cdpm"), variant()
    nowhere, detector = np.zeros((0, 4), np.float32), header["detector"]
    found = _native.false_placements(
        model,
        astronaut[:260:2, ::3].copy(),
        min_size=40,
        faces=nowhere,
        ignored=nowhere,
        max_overlap=0,
        limit=60,
    )
    assert len(set(found["component"])) > 1
    assert found["shifts"].any()
    for i, index in enumerate(found["component"]):
        shifts, values = found["shifts"][i].astype(int), found["cells"][i].astype(int)
        moves = np.column_stack([shifts**2, shifts]).ravel()
        score = (
            arrays[f"component{index}.filters"].ravel() @ values
            - arrays[f"component{index}.deformations"].ravel() @ moves
            + detector["components"][index]["bias"]
        )
        assert found["score"][i] == pytest.approx(score / detector["unit"], abs=1e-6)


def test_a_face_has_its_component_and_parts(astronaut):
    (face,) = faces = facefast.detect(astronaut, "cdpm")
    assert read_recipe("cdpm").components[face.component].frontal
    assert faces.parts.shape == (1, 6, 4)
    assert all(0.03 < overlap(part, face.box) < 0.3 for part in face.parts)
    size, center = face.box[3] - face.box[1], np.reshape(face.box, (2, 2)).mean(axis=0)
    assert np.allclose(face.parts[:, 2:] - face.parts[:, :2], 0.3 * size, rtol=0.25)
    assert np.abs((face.parts[:, :2] + face.parts[:, 2:]) / 2 - center).max() < 0.7 * size
    assert face.to_dict()["parts"] == face.parts.tolist()
    turned = facefast.detect(np.rot90(astronaut, -1), "cdpm", rotations=(90,))
    assert np.allclose(turned.parts[0, :, 1], face.parts[:, 0])
    assert facefast.detect(astronaut).parts.shape == (1, 0, 4)


def test_training_finds_its_face_and_resumes_to_the_same_model(tiny_data, astronaut, tmp_path):
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    whole.mkdir(), broken.mkdir()
    path = trained(TINY_CDPM, tiny_data, whole)
    face = facefast.detect(astronaut, path)[0]
    assert overlap(face.box, ASTRONAUT_BOX) > 0.7
    assert face.parts.shape == (3, 4)
    assert (unpack(path)[1]["component0.deformations"][:, ::2] > 0).all()

    trained(TINY_CDPM.replace("max_rounds = 2", "max_rounds = 1"), tiny_data, broken).unlink()
    assert trained(TINY_CDPM, tiny_data, broken).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    ("name", "components", "parts"),
    [("cdpm", 4, 6), ("cdpm-8x6", 8, 6), ("cdpm-8x20", 8, 20), ("cdpm-13x6", 13, 6)],
)
def test_the_papers_mixtures_have_recipes(name, components, parts):
    recipe = read_recipe(name)
    assert (len(recipe.components), recipe.geometry.parts) == (components, parts)
    assert all(
        any(c.yaw[0] <= yaw <= c.yaw[1] for c in recipe.components) for yaw in range(-90, 91)
    )


@pytest.fixture
def lopsided(tiny_data):
    """A trainer, and a mixture whose first component wins every face."""
    recipe = CdpmRecipe.model_validate(tomllib.loads(TINY_CDPM))
    trainer = Trainer(recipe, Corpus(recipe.data, tiny_data, progress=False))
    root = trainer.labelled.cells.mean(axis=0).reshape(1, -1, 32) / np.float32(3000)
    return trainer, Mixture.of_roots(np.vstack([root, root / 100]).astype(np.float32))


def test_a_component_that_wins_no_face_gets_its_view_back(lopsided):
    trainer, mixture = lopsided
    faces = trainer.place(trainer._round(mixture, 2), trainer.sample(None), own_view=False)
    assert set(faces.component) == {0, 1}


def test_a_component_that_wins_no_face_still_prunes(lopsided):
    trainer, mixture = lopsided
    faces = trainer.place(mixture, trainer.sample(None), own_view=False)
    assert set(faces.component) == {0}
    assert (trainer.limits(mixture, trainer.recipe.cascade, faces)[:, 0, 1] > NO_LIMIT).all()
