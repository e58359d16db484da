import json

import pytest

from facefast.cli import main
from facefast.experiments import run
from facefast.train import RecipeError
from facefast.train.acf.recipe import AcfRecipe

SMALL = """
title = "Views"
columns = ["afw.ap", "profiles.at_90"]

[recipe]
base = "acf-quick"
data.faces = ["landmarks/aflw_train/faces.json"]
styles.afw.path = "dev/afw/faces.json"
min_size = 60
boosting = { rounds = [4, 32], positives = 1500, negatives = 3000 }

[[rows]]
name = "All"
paper = "better"

[[rows]]
name = "Frontal"
options.views = "frontal"
"""


@pytest.mark.parametrize("name", run.SHIPPED)
def test_no_experiment_trains_below_the_least_budget(name):
    experiment = run.read_experiment(name)
    for recipe in (experiment.recipe_of(row) for row in experiment.rows if row.model is None):
        if isinstance(recipe, AcfRecipe):
            assert recipe.boosting.rounds[-1] >= 256
            assert recipe.boosting.positives >= 5000
        else:
            assert recipe.svm.min_rounds >= 2
            assert recipe.positives.count >= 3000


def test_an_experiment_runs_and_resumes(data, tmp_path, capsys, monkeypatch):
    (path := tmp_path / "views.toml").write_text(SMALL)
    command = ["experiment", str(path), "--data", str(data), "-o", str(tmp_path / "out"), "--quiet"]
    assert main(command) == 0
    table = capsys.readouterr().out
    assert table.startswith("| Views | `afw.ap` | `profiles.at_90` | Paper |")
    every, frontal = (
        r["figures"] for r in json.loads((tmp_path / "out/views.json").read_text())["rows"]
    )
    assert every["profiles.at_90"] > frontal["profiles.at_90"]
    monkeypatch.setattr(run, "build", None)
    assert main(command) == 0
    assert capsys.readouterr().out == table


def test_an_unknown_measure_is_named_before_any_training(tmp_path):
    (path := tmp_path / "views.toml").write_text(SMALL.replace("afw.ap", "coco.ap"))
    with pytest.raises(RecipeError, match=r"coco\.ap names no measure"):
        run.run_experiment(path, tmp_path, tmp_path)
