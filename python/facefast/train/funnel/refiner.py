"""What a net that looks at crops is taught, be it one of the model's or their teacher."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from facefast.datasets.photo import Floats
from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.funnel.accelerating import device, tensor
from facefast.train.funnel.assembly import assemble
from facefast.train.funnel.descent import Batch
from facefast.train.funnel.fitting import Course, ShippedCourse
from facefast.train.funnel.guesses import FALSE, Guesses, find_guesses
from facefast.train.funnel.losses import CropLosses
from facefast.train.funnel.network import Network, inputs, mirror_of_outputs
from facefast.train.funnel.quantizing import quantize
from facefast.train.funnel.recipe import (
    Band,
    FunnelRecipe,
    Look,
    Net,
    OnCrops,
    Stage,
    Suppression,
    Teacher,
)
from facefast.train.funnel.restoring import restore
from facefast.train.funnel.samples import LABELLED, Samples, draw_samples
from facefast.train.funnel.starting import Origin
from facefast.train.funnel.teacher import TeacherNetwork
from facefast.train.recipe import RecipeError

_TYPICAL_CROPS = 3000

# Nets learn behind a loose proposer that no recipe sets, so that models which differ only in their
# settings share their checkpoints.
_BANDS = [Band(gate=-2.8, threshold=-2.6), Band(from_size=25, gate=-4, threshold=-3.7)]
_MIN_SIZE = 11.5


@dataclass(frozen=True)
class Earlier:
    """The parts that others learn behind or from. Each is trained when it is first asked for."""

    proposer: Callable[[int | None], Arrays]
    """After a stage."""
    first_net: Callable[[], Arrays]
    """After its first stage."""
    teacher: Callable[[], nn.Module]


class _CropCourse(Course):
    loss_names = CropLosses.names
    settings: OnCrops

    def __init__(
        self,
        corpus: Corpus,
        checkpoints: Path,
        recipe: FunnelRecipe,
        settings: OnCrops,
        earlier: Earlier,
        origin: Origin | None = None,
    ) -> None:
        super().__init__(corpus, checkpoints, origin, recipe.seed, 5)
        self.recipe, self.earlier, self.settings = recipe, earlier, settings
        self.sample_bytes, self._losses = settings.inputs, CropLosses(settings.shape_weight)
        self._mirror = tensor(mirror_of_outputs())
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            self.network = self._new_network()

    @abstractmethod
    def _new_network(self) -> nn.Module: ...

    @abstractmethod
    def _corrector(self) -> tuple[Net, list[Arrays]]:
        """The net that corrects and scores the guesses to learn from, with its arrays if any."""

    def causes(self, stage: int) -> Any:
        return _causes(self.recipe, self.settings, stage)

    def prepare(self, stage: int, rng: np.random.Generator) -> None:
        net, own = self._corrector()
        loose = {"min_size": _MIN_SIZE, "bands": _BANDS, "focus": None}
        loose |= {"suppression": Suppression()}
        loose |= {"nets": [net], "looks": [Look(net=0, threshold=-9)] * len(own)}
        proposer = self.earlier.proposer(self.settings.stages[stage].behind)
        funnel = assemble(self.recipe.model_copy(update=loose), self.corpus, proposer, own).model()
        pool = find_guesses(self.corpus, funnel, self.settings.backgrounds, bool(own), rng)
        false = (pool.face == FALSE).sum()
        if not false and not len(self.memory.get("face", ())):
            raise RecipeError("the proposer makes no false guess: add more backgrounds")
        self.corpus.report(f"{self.name}: {len(pool)} guesses, {false} of them false")
        self.memory = vars(pool) if false else self.memory

    def _samples(self, count: int, rng: np.random.Generator) -> Samples:
        pool = Guesses(**self.memory)
        return draw_samples(self.corpus, self.recipe, self.settings, pool, count, rng)

    def draw(self, batches: int, rng: np.random.Generator) -> Arrays:
        samples = vars(self._samples(batches * self.settings.batch, rng))
        return {name: own.reshape(batches, -1, *own.shape[1:]) for name, own in samples.items()}

    def judge(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Every second sight of a batch is in a mirror."""
        crops, flipped = batch["crops"], batch["sight"] % 2 == 1
        outputs = self.network(inputs(torch.where(flipped, crops.flip(2), crops)))
        return self._losses(torch.where(flipped, outputs @ self._mirror, outputs), batch)

    def remember(self, batches: Arrays, errors: Floats) -> None:
        guessed = batches["guesses"] != LABELLED
        Guesses(**self.memory).remember(batches["guesses"][guessed], errors[guessed])


class TeacherCourse(_CropCourse):
    name = "teacher"
    settings: Teacher

    def _new_network(self) -> nn.Module:
        return TeacherNetwork(self.settings)

    def _corrector(self) -> tuple[Net, list[Arrays]]:
        return self.recipe.nets[0], [self.earlier.first_net()]


class RefinerCourse(_CropCourse, ShippedCourse):
    name = "net"
    network: Network
    settings: Net

    def _new_network(self) -> Network:
        return Network.of(self.settings)

    def _corrector(self) -> tuple[Net, list[Arrays]]:
        """The net itself, once it has learned."""
        return self.settings, [self.quantized()] if self.memory else []

    def completed(self, batches: Batch, stage: Stage) -> Batch:
        teacher = self.earlier.teacher() if stage.taught else self._saved
        if teacher is None:
            return batches
        with torch.no_grad():
            taught = torch.stack([teacher.eval()(inputs(crops)) for crops in batches["crops"]])
        return batches | {"taught": taught, "share": taught.new_full([len(taught)], stage.taught)}

    def _typical(self) -> Tensor:
        return inputs(tensor(self._samples(_TYPICAL_CROPS, self.rng()).crops))

    def restore(self, arrays: Arrays) -> None:
        self.memory = vars(Guesses.none())
        restore(self.network, arrays, lambda: self.network(self._typical()))

    def quantized(self) -> Arrays:
        self.network.eval()
        return quantize(self.network, self._typical())

    @cached_property
    def _saved(self) -> Network | None:
        """The saved net, if it learned from other photos. What it says of a face stands in for the
        labels that these photos lack, so that it is not forgotten."""
        if self.origin is None or not self.origin.teaches:
            return None
        saved = self._new_network().to(device())
        restore(saved, self.origin.arrays, lambda: None)
        return saved


def _causes(recipe: FunnelRecipe, net: OnCrops, stage: int) -> list[Any]:
    stages, teacher = net.stages[: stage + 1], recipe.teacher
    behind = max(len(recipe.proposer.then) if own.behind is None else own.behind for own in stages)
    causes = [recipe.seed, recipe.weights, recipe.context, recipe.proposer.up_to(behind)]
    if isinstance(net, Teacher):
        causes.append(_causes(recipe, recipe.nets[0], 0))
    elif teacher and any(own.taught for own in stages):
        causes.append(_causes(recipe, teacher, len(teacher.then)))
    return [*causes, net.up_to(stage)]
