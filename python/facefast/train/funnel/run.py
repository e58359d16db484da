"""The order of training, and the model that the trained parts and a recipe's settings make."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from facefast._native import FUNNEL_VIEWS, Model
from facefast.extras import needing
from facefast.models.container import Arrays
from facefast.train.acf.recipe import Cascade
from facefast.train.acf.run import Trainer
from facefast.train.checkpoints import checkpoint_path, save_checkpoint
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.funnel.recipe import Band, FunnelRecipe, Look, Suppression

# Nets learn behind a loose funnel that no recipe sets, so that models which differ only in their
# settings share their checkpoints.
_BANDS = [
    Band(from_size=size, floor=floor, miss_rate=miss, tilted=Cascade(floor=floor, miss_rate=miss))
    for size, floor, miss in [(0, 0.12, 0.15), (50, 0.04, 0.05)]
]
_MIN_SIZE = 26


def train_funnel(recipe: FunnelRecipe, corpus: Corpus, checkpoints: Path) -> Draft:
    # Imported first, so that a missing PyTorch stops training before it starts.
    with needing("train-nets"):
        from facefast.train.funnel.fitting import NetTrainer

    proposer, nets = Trainer(recipe.proposer_recipe(), corpus), list[Arrays]()
    proposer.boost(checkpoints)

    def mining_funnel(own: Arrays | None) -> Model:
        # Where the net itself has the last word, less needs to reach it.
        thresholds = [-5] * len(nets) if own is None else [-3] * len(nets) + [-9]
        looks = [Look(net=net, threshold=least) for net, least in enumerate(thresholds)]
        loose = {"min_size": None, "bands": _BANDS, "suppression": Suppression(), "looks": looks}
        return assemble(
            recipe.model_copy(update=loose), proposer, [*nets, own] if own else nets
        ).model()

    for index in range(len(recipe.nets)):
        causes = recipe.model_dump(include={"seed", "proposer", "context", "nets"})
        causes["nets"] = causes["nets"][: index + 1]
        path = checkpoint_path(checkpoints, f"net{index}", corpus.fingerprint, causes)
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            arrays = NetTrainer(corpus, recipe, index, mining_funnel).fit(unfinished)
            save_checkpoint(path, arrays)
            unfinished.unlink()
        nets.append(safetensors.numpy.load(path.read_bytes()))
    return assemble(recipe, proposer, nets)


def assemble(recipe: FunnelRecipe, proposer: Trainer, nets: Sequence[Arrays]) -> Draft:
    views, corpus = recipe.proposer.views, proposer.corpus
    scanner, arrays = proposer.scanner(
        [[band.tilted if view.roll else band for view in views] for band in recipe.bands]
    )
    for index, net in enumerate(nets):
        arrays |= {f"net{index}.{name}": array for name, array in net.items()}
    styles: list[dict[str, Any]] = [{} for _ in range(FUNNEL_VIEWS)]
    detector = {
        "min_size": recipe.min_size or _MIN_SIZE,
        "proposer": {
            **scanner,
            "bands": [band.from_size for band in recipe.bands[1:]],
            "suppression": recipe.suppression.model_dump(),
        },
        "nets": [
            {
                "side": net.side,
                "color": net.color,
                "strides": [stride for _, stride, _ in net.layers],
            }
            for net in recipe.nets[: len(nets)]
        ],
        "context": recipe.context,
        "looks": [look.model_dump() for look in recipe.looks],
        "landmarks": not np.isnan(corpus.faces.shape).all(),
        "styles": styles,
    }
    return Draft(recipe, corpus, detector, arrays, styles)
