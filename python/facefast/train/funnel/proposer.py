"""What the proposer is taught."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefast.datasets.photo import Floats
from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.funnel.accelerating import tensor
from facefast.train.funnel.cutting import face_chances
from facefast.train.funnel.descent import Batch
from facefast.train.funnel.fitting import ShippedCourse
from facefast.train.funnel.network import DenseNetwork, inputs
from facefast.train.funnel.quantizing import quantize_dense
from facefast.train.funnel.recipe import FunnelRecipe, Proposer
from facefast.train.funnel.restoring import restore
from facefast.train.funnel.sheets import TILE, draw_sheets
from facefast.train.funnel.spoiling import Doubles
from facefast.train.funnel.starting import Origin

# The share of all places that the head learns from as empty. They are drawn by the gate's score,
# plus logistic noise of this scale.
_HARD_SHARE, _NOISE, _NEVER = 0.05, 0.6, 1e3
# What an error costs in the centre, for a face as high as the unit; the log sizes; and roll.
_SHAPE_COSTS = [1.2, 1.2, 1.2, 1.6, 0.8]
_FOCUS_COST = 0.12
_TYPICAL_TILES = 1024
# A face with this score counts as half missed. Each sight of a face replaces a share of its record.
_BARELY, _FORGETTING = -1.5, 0.2


class _Look(NamedTuple):
    features: Tensor
    gates: Tensor
    best: Tensor
    """Which two of each face's places the gate likes best."""
    places: Tensor
    """Those, and then the empty ones that were drawn."""
    windows: Tensor
    """The head's input at each."""
    rarity: Tensor
    """For each of them, minus the log of the chance that an empty place like it is drawn. Faces
    are always drawn, so among the samples the log-odds of a face are higher by this."""


class ProposerCourse(ShippedCourse):
    name, sample_bytes = "proposer", TILE**2 * 5 // 2
    loss_names = "gate", "score", "shape", "focus"
    network: DenseNetwork
    settings: Proposer

    def __init__(
        self, corpus: Corpus, checkpoints: Path, recipe: FunnelRecipe, origin: Origin | None = None
    ) -> None:
        super().__init__(corpus, checkpoints, origin, recipe.seed, 4)
        self.recipe, self.settings = recipe, recipe.proposer
        self.memory["missed"] = np.full(len(corpus.faces) // 2, 0.3, np.float32)
        self._costs = tensor(np.array(_SHAPE_COSTS, np.float32))
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            self.network = DenseNetwork(recipe.proposer)

    def causes(self, stage: int) -> Any:
        return [self.recipe.seed, self.recipe.weights, self.settings.up_to(stage)]

    def draw(self, batches: int, rng: np.random.Generator) -> Arrays:
        """The faces that were lately missed most are drawn most."""
        chances = self._chances * np.tile(self.memory["missed"] + 0.03, 2) ** 0.75
        return self._batches(chances / chances.sum(), batches, self.settings.batch, rng)

    def _batches(
        self, chances: Doubles, count: int, tiles: int, rng: np.random.Generator
    ) -> Arrays:
        batches = draw_sheets(self.corpus, chances, count, tiles, rng)
        noise = rng.logistic(0, _NOISE, batches["empty"].shape).astype(np.float32)
        return batches | {"noise": noise}

    def remember(self, batches: Arrays, errors: Floats) -> None:
        missed = self.memory["missed"]
        for faces, misses in zip(batches["faces"], errors, strict=True):
            missed[faces] += _FORGETTING * (misses - missed[faces])

    @property
    def _chances(self) -> Doubles:
        return face_chances(self.corpus, self.recipe.weights)

    def _look(self, batch: Batch) -> _Look:
        features = self.network(inputs(batch["cells"]), batch["inside"])
        gates, around = self.network.gate(features).flatten(), batch["places"]
        outside, scores = batch["shapes"][..., 0].isnan(), gates.detach()
        best = scores[around].masked_fill(outside, -torch.inf).topk(2).indices
        drawn = (scores + batch["noise"]).masked_fill(~batch["empty"], -_NEVER)
        hard = drawn.topk(round(_HARD_SHARE * len(drawn)))
        places = torch.cat([around.gather(1, best).flatten(), hard.indices])
        rarity = functional.softplus((hard.values[-1] - scores[places]) / _NOISE)
        windows = self.network.windows(features, places)
        return _Look(features, gates, best, places, windows, rarity)

    def judge(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The errors say how far each face is missed, from 0 to 1. One place is enough for a face,
        so each answers for it as far as it scores best."""
        features, gates, best, places, windows, rarity = self._look(batch)
        outputs, count = self.network.head(windows), best.numel()
        shapes = batch["shapes"].take_along_dim(best[..., None], 1)
        own, odds = outputs[:count].unflatten(0, best.shape), outputs[:, 0] + rarity
        own_gates = gates.gather(0, places[:count]).view(best.shape)
        usable, weights = ~shapes[..., 0].isnan(), batch["weights"][:, None]
        shares = (own[..., 0] + own_gates).detach().mul(0.5).masked_fill(~usable, -torch.inf)
        shares = shares.softmax(1) * weights

        def loss(true: Tensor, false: Tensor, empty: Tensor) -> Tensor:
            missed: Tensor = shares * functional.softplus(-true.view(best.shape))
            return missed.sum() + empty.mul(functional.softplus(false)).sum()

        gate = loss(own_gates, gates, batch["empty"])
        score = loss(odds[:count], odds[count:], batch["empty"][places[count:]])

        shapes = shapes.nan_to_num()
        errors = functional.smooth_l1_loss(own[..., 1:], shapes, reduction="none", beta=0.04)
        errors = torch.cat([errors[..., :2] * (-shapes[..., 3:4]).exp(), errors[..., 2:]], dim=2)
        shape = (errors @ self._costs * (shares + 0.15 * weights) * usable).sum() / 1.3
        near = batch["focus"]
        focus = functional.binary_cross_entropy_with_logits(
            self.network.focused(features),
            near.nan_to_num(),
            near.isfinite().float(),
            reduction="sum",
        )
        losses = torch.stack(
            [0.5 * gate, score, self.settings.shape_weight * shape, _FOCUS_COST * focus]
        )
        found = own[..., 0].detach().masked_fill(~usable, -torch.inf).amax(dim=1)
        return losses / self.settings.batch, (_BARELY - found).sigmoid()

    def _typical(self) -> tuple[Tensor, _Look]:
        """Some inputs, and what the layers make of them."""
        batches = self._batches(self._chances, 1, _TYPICAL_TILES, self.rng())
        batch = {name: tensor(own[0]) for name, own in batches.items()}
        return inputs(batch["cells"]), self._look(batch)

    def restore(self, arrays: Arrays) -> None:
        def run() -> None:
            look = self._typical()[1]
            self.network.head(look.windows)
            self.network.focused(look.features)

        restore(self.network, arrays, run)

    @torch.no_grad()
    def quantized(self) -> Arrays:
        self.network.eval()
        values, look = self._typical()
        return quantize_dense(self.network, values, look.windows)
