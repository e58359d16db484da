"""The order of training, and the model that the trained parts and a recipe's settings make."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from facefast._native import FUNNEL_VIEWS
from facefast.train.acf.run import Trainer
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.files import Arrays, checkpoint_path, write_atomically
from facefast.train.funnel.backgrounds import find_backgrounds
from facefast.train.funnel.recipe import Band, FunnelRecipe, Look, Suppression
from facefast.train.recipe import RecipeError

# Nets learn behind a looser funnel than any that is shipped, and one that no recipe sets, so that
# models which differ only in their settings share their checkpoints.
_BANDS = [Band(floor=0.12, miss_rate=0.15), Band(from_size=50, floor=0.04, miss_rate=0.05)]
_THRESHOLD = -5
_MIN_SIZE = 26


def train_funnel(recipe: FunnelRecipe, corpus: Corpus, checkpoints: Path) -> Draft:
    # Imported first, so that a missing PyTorch stops training before it starts.
    from facefast.train.funnel.fitting import fit_net

    proposer, nets = Trainer(recipe.proposer_recipe(), corpus), list[Arrays]()
    proposer.boost(checkpoints)
    for index, net in enumerate(recipe.nets):
        causes = recipe.model_dump(include={"seed", "proposer", "context", "nets"})
        causes["nets"] = causes["nets"][: index + 1]
        path = checkpoint_path(checkpoints, f"net{index}", corpus.fingerprint, causes)
        if not path.exists():

            def rng(*stage: int, index: int = index) -> np.random.Generator:
                return np.random.default_rng([recipe.seed, 4, index, *(n + 1 for n in stage)])

            looks = [Look(net=earlier, threshold=_THRESHOLD) for earlier in range(index)]
            loose = {"bands": _BANDS, "suppression": Suppression(), "looks": looks}
            before = assemble(recipe.model_copy(update=loose), proposer, nets).model()
            pool = find_backgrounds(corpus, before, _MIN_SIZE, net.backgrounds, rng())
            if not len(pool.photo):
                raise RecipeError(f"no false guess reaches net {index}: add more backgrounds")
            corpus.report(f"net {index}: {len(pool.photo)} false guesses")
            unfinished = path.with_suffix(".unfinished")
            arrays = fit_net(corpus, recipe, index, pool, unfinished, rng)
            write_atomically(path, safetensors.numpy.save(arrays))
            unfinished.unlink()
        nets.append(safetensors.numpy.load(path.read_bytes()))
    return assemble(recipe, proposer, nets)


def assemble(recipe: FunnelRecipe, proposer: Trainer, nets: Sequence[Arrays]) -> Draft:
    views, corpus = recipe.proposer.views, proposer.corpus
    scanner, arrays = proposer.scanner(
        [[band if band.tilted or not v.roll else None for v in views] for band in recipe.bands]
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
