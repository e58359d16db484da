"""Trains a model from a recipe. Needs the `train` extra."""

from __future__ import annotations

import os
from pathlib import Path

from facefast.train.acf.recipe import AcfRecipe
from facefast.train.acf.run import train_acf
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.cdpm.run import train_cdpm
from facefast.train.corpus import Corpus
from facefast.train.files import write_atomically
from facefast.train.funnel.run import train_funnel
from facefast.train.landmarks.recipe import LandmarkRecipe
from facefast.train.landmarks.run import train_landmarks
from facefast.train.recipe import RecipeError
from facefast.train.recipes import AnyRecipe, read_recipe
from facefast.train.styles import read_style

__all__ = ["RecipeError", "train"]


def train(
    recipe: str | os.PathLike[str],
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    checkpoints: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = True,
) -> Path:
    """Trains a model and writes it to `output`. The same recipe and data give the same model.

    Args:
        recipe: a TOML file, or the name of a shipped model to use its recipe.
        data: the folder that the recipe's paths count from.
        checkpoints: where finished rounds are kept, so that a second call resumes; by default
            the folder `checkpoints` beside `output`.
        overwrite: whether `output` may exist already.
    """
    settings, output = read_recipe(recipe), Path(output)
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder: name the model file to write")
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists: choose another name, or ask to overwrite it")
    output.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(checkpoints) if checkpoints else output.with_name("checkpoints")
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(output, build(settings, Corpus(settings.data, Path(data), progress), folder))
    return output


def build(recipe: AnyRecipe, corpus: Corpus, checkpoints: Path) -> bytes:
    """The bytes of the model file."""
    if isinstance(recipe, LandmarkRecipe):
        return train_landmarks(recipe, corpus, checkpoints)
    styles = {name: read_style(style, corpus.root) for name, style in recipe.styles.items()}
    if isinstance(recipe, AcfRecipe):
        return train_acf(recipe, corpus, checkpoints).finish(styles)
    if isinstance(recipe, CdpmRecipe):
        return train_cdpm(recipe, corpus, checkpoints).finish(styles)
    return train_funnel(recipe, corpus, checkpoints).finish(styles)
