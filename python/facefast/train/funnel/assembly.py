"""The model that trained parts and a recipe's settings make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from facefast._native import FUNNEL_VIEWS
from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.funnel.recipe import FunnelRecipe

_MIN_SIZE = 20


def assemble(
    recipe: FunnelRecipe, corpus: Corpus, proposer: Arrays, nets: Sequence[Arrays]
) -> Draft:
    arrays, faces = dict(proposer), corpus.faces
    for index, net in enumerate(nets):
        arrays |= {f"net{index}.{name}": array for name, array in net.items()}
    styles: list[dict[str, Any]] = [{} for _ in range(FUNNEL_VIEWS)]
    dense = {
        "strides": [stride for _, stride, _ in recipe.proposer.layers],
        "head_layers": len(recipe.proposer.head),
        "bands": [band.model_dump() for band in recipe.bands],
        "focus": recipe.focus if "focus.gate" in proposer else None,
    }
    labels = {"landmarks": faces.shape, "pitch": faces.pitch, "occlusion": faces.occlusion}
    detector = {
        "min_size": recipe.min_size or _MIN_SIZE,
        "proposer": {"dense": dense},
        "suppression": recipe.suppression.model_dump(),
        "nets": [
            {
                "crop": net.crop,
                "strides": [stride for _, stride, _ in net.layers],
            }
            for net in recipe.nets[: len(nets)]
        ],
        "context": recipe.context,
        "looks": [own.model_dump() | {"net": own.net % len(recipe.nets)} for own in recipe.looks],
        "gives": {name: not np.isnan(own).all() for name, own in labels.items()},
        "styles": styles,
    }
    return Draft(
        recipe, corpus, detector, arrays, styles, temperature=recipe.temperature, log_odds=True
    )
