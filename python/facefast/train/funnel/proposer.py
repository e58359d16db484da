"""What the proposer is taught."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.funnel.cutting import face_chances
from facefast.train.funnel.fitting import Course
from facefast.train.funnel.network import DenseNetwork, inputs, tensor
from facefast.train.funnel.quantizing import quantize_dense
from facefast.train.funnel.recipe import FunnelRecipe, Proposer
from facefast.train.funnel.restoring import restore
from facefast.train.funnel.sheets import TILE, Batch, Sheets
from facefast.train.funnel.spoiling import Doubles
from facefast.train.funnel.starting import Origin

# The empty places of a tile that the head learns from. They are drawn by the gate's score, plus
# logistic noise of this scale.
_HARD_PLACES, _NOISE = 3, 0.6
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
    windows: Tensor
    """The head's inputs, at those places and then at the empty ones that were drawn."""
    rarity: Tensor
    """For each of them, minus the log of the chance that an empty place like it is drawn. Faces
    are always drawn, so among the samples the log-odds of a face are higher by this."""


class ProposerCourse(Course):
    name, sample_bytes = "proposer", TILE**2 * 5 // 4
    loss_names = "gate", "score", "shape", "focus"
    network: DenseNetwork
    settings: Proposer

    def __init__(
        self, corpus: Corpus, checkpoints: Path, recipe: FunnelRecipe, origin: Origin | None = None
    ) -> None:
        super().__init__(corpus, checkpoints, origin, recipe.seed, 4)
        self.recipe, self.settings = recipe, recipe.proposer
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            self.network = DenseNetwork(recipe.proposer)

    def causes(self, stage: int) -> Any:
        return [self.recipe.seed, self.recipe.weights, self.settings.up_to(stage)]

    def losses(self, batches: int, rng: np.random.Generator) -> Iterator[Tensor]:
        """The faces that were lately missed most are drawn most."""
        count, chances = batches * self.settings.batch, self._chances
        missed = self.memory.setdefault("missed", np.full(len(chances) // 2, 0.3, np.float32))
        chances = chances * np.tile(missed + 0.03, 2) ** 0.75
        sheets = Sheets(self.corpus, chances / chances.sum(), count, rng)
        for rows in rng.permutation(count).reshape(batches, -1):
            batch = sheets.batch(rows)
            losses, misses = self._losses(batch, rng)
            missed[batch.faces] += _FORGETTING * (misses.cpu().numpy() - missed[batch.faces])
            yield losses

    @property
    def _chances(self) -> Doubles:
        return face_chances(self.corpus, self.recipe.weights)

    def _look(self, batch: Batch, tiles: int, rng: np.random.Generator) -> _Look:
        features = self.network(inputs(batch.cells), tensor(batch.inside))
        gates, around = self.network.gate(features).flatten(), tensor(batch.places)
        outside, scores = tensor(batch.shapes)[..., 0].isnan(), gates.detach()
        best = scores[around].masked_fill(outside, -torch.inf).topk(2).indices
        drawn = scores + tensor(rng.logistic(0, _NOISE, len(scores)).astype(np.float32))
        hard = drawn.masked_fill(~tensor(batch.empty), -torch.inf).topk(_HARD_PLACES * tiles)
        places = torch.cat([around.gather(1, best).flatten(), hard.indices[hard.values.isfinite()]])
        rarity = functional.softplus((hard.values[-1] - scores[places]) / _NOISE)
        return _Look(features, gates, best, self.network.windows(features, places), rarity)

    def _losses(self, batch: Batch, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The losses, and how far each face is missed, from 0 to 1. One place is enough for a face,
        so each answers for it as far as it scores best."""
        features, gates, best, windows, rarity = self._look(batch, self.settings.batch, rng)
        places, outputs = tensor(batch.places).gather(1, best), self.network.head(windows)
        shapes = tensor(batch.shapes).take_along_dim(best[..., None], 1)
        own, odds = outputs[: places.numel()].unflatten(0, places.shape), outputs[:, 0] + rarity
        true, false = odds[: places.numel()].view(places.shape), odds[places.numel() :]
        usable = ~shapes[..., 0].isnan()
        shares = (
            (own[..., 0] + gates[places])
            .detach()
            .mul(0.5)
            .masked_fill(~usable, -torch.inf)
            .softmax(1)
        )
        weights = tensor(batch.weights)[:, None]
        shares = shares * weights
        gate = (shares * functional.softplus(-gates[places])).sum() + functional.softplus(
            gates[tensor(batch.empty)]
        ).sum()
        score = (shares * functional.softplus(-true)).sum() + functional.softplus(false).sum()

        shapes = shapes.nan_to_num()
        errors = functional.smooth_l1_loss(own[..., 1:], shapes, reduction="none", beta=0.04)
        errors = torch.cat([errors[..., :2] * (-shapes[..., 3:4]).exp(), errors[..., 2:]], dim=2)
        shape = (
            errors @ errors.new_tensor(_SHAPE_COSTS) * (shares + 0.15 * weights) * usable
        ).sum() / 1.3
        near = tensor(batch.focus)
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
        sheets = Sheets(self.corpus, self._chances, _TYPICAL_TILES, self.rng())
        batch = sheets.batch(self.rng().permutation(_TYPICAL_TILES))
        return inputs(batch.cells), self._look(batch, _TYPICAL_TILES, self.rng())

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
