"""Fits a recipe to the faces at hand, so that a shipped one works on anyone's photos."""

from __future__ import annotations

from typing import TypeVar

from facefast.train.acf.recipe import AcfRecipe
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.corpus import Corpus

R = TypeVar("R", AcfRecipe, CdpmRecipe)

_FEWEST_FACES = 20


def without_empty_views(recipe: R, corpus: Corpus) -> R:
    """Leaves out the views or components that have too few faces, unless all have."""
    if isinstance(recipe, AcfRecipe):
        key, smallest = "views", recipe.augmentation.min_height * recipe.window.face_height
    else:
        key, smallest = "components", recipe.positives.min_height * recipe.geometry.face_height
    faces = corpus.faces[corpus.faces.sizes[:, 1] >= smallest]
    views, kept = getattr(recipe, key), []
    for view in views:
        held_out = corpus.held_out[
            faces.photo[(view.yaw[0] <= faces.yaw) & (faces.yaw <= view.yaw[1])]
        ]
        if (~held_out).sum() >= _FEWEST_FACES and (held_out.any() or key == "components"):
            kept.append(view)
    for view in (view for view in views if kept and view not in kept):
        corpus.report(f"too few faces have a yaw from {view.yaw[0]:g} to {view.yaw[1]:g}: left out")
    return recipe.model_copy(update={key: kept or views})
