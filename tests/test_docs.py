import re
from pathlib import Path

import pytest
from PIL import Image

from facefast.train.recipes import read_recipe

ROOT = Path(__file__).parents[1]


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_the_python_examples_find_the_face(page, astronaut, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(astronaut).save("photo.jpg")
    for example in examples(page, "python"):
        exec(example, names := {})
        assert len(names["faces"]) == 1


def test_the_example_recipe_is_valid(tmp_path):
    (example,) = examples("docs/training.md", "toml")
    (tmp_path / "mine.toml").write_text(example)
    recipe = read_recipe(tmp_path / "mine.toml")
    assert (recipe.data.faces, recipe.styles) == (["faces.json"], {})
