"""The feature settings of a model, with the pyramid's power law fitted to the training photos."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from facefast._native import Features, ModelError
from facefast.train.acf.recipe import AcfRecipe
from facefast.train.corpus import Corpus
from facefast.train.recipe import RecipeError

_PHOTOS = 400


def feature_settings(recipe: AcfRecipe) -> dict[str, Any]:
    """The settings as the engine reads them, checked, with every lambda 0."""
    channels = recipe.channels
    colors = {"none": 0, "gray": 1}.get(channels.color, 3)
    count = (colors + channels.magnitude + 6 * channels.histograms) * len(channels.scales)
    settings = recipe.model_dump(include={"channels", "pyramid", "window"})
    settings["pyramid"]["lambdas"] = [0.0] * count
    try:
        Features(json.dumps(settings))
    except ModelError as error:
        raise RecipeError(f"the recipe's features: {error}") from None
    return settings


def fit_lambdas(features: Features, corpus: Corpus, rng: np.random.Generator) -> list[float]:
    """For each channel, the lambda in `mean at scale s ~ s ** -lambda`.

    The scales are whole octaves apart and are all resampled alike, so that only size differs.
    """
    scales = [0.8, 0.4, 0.2]
    photos = rng.permutation(np.flatnonzero(~corpus.held_out))[:_PHOTOS].tolist()
    measured = corpus.map(
        "fitting lambdas", lambda i: features.channel_means(corpus.pixels(i), scales), photos
    )
    means = [photo for photo in measured if photo is not None]
    if not means:
        raise RecipeError("the photos are too small to fit the pyramid's lambdas on")
    slopes = np.polyfit(np.log(scales), np.log(np.mean(means, axis=0) + 1e-3), 1)[0]
    return [round(float(value), 3) for value in np.clip(-slopes, -1.5, 1.5)]
