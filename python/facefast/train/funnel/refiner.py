"""What a net that looks at crops is taught."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.funnel.assembly import assemble
from facefast.train.funnel.fitting import Course
from facefast.train.funnel.guesses import FALSE, Guesses, find_guesses
from facefast.train.funnel.network import Network, device, inputs, tensor
from facefast.train.funnel.quantizing import quantize
from facefast.train.funnel.recipe import Band, FunnelRecipe, Look, Net, Suppression
from facefast.train.funnel.restoring import restore
from facefast.train.funnel.samples import draw_samples
from facefast.train.funnel.starting import Origin
from facefast.train.recipe import RecipeError

# What an error costs in the centre, the log sizes, roll, yaw, the points and pitch.
_SHAPE_COSTS = [2.1] * 2 + [1.5] * 2 + [0.5, 0.6] + [0.75] * 10 + [0.6]
_OCCLUSION_COST = 0.08
# Between these overlaps of a corrected box with its face, the score to give rises from 0 to 1.
_OVERLAPS = 0.33, 0.63
_TYPICAL_CROPS = 3000

# Nets learn behind a loose proposer that no recipe sets, so that models which differ only in their
# settings share their checkpoints.
_BANDS = [Band(gate=-2.8, threshold=-2.6), Band(from_size=25, gate=-4, threshold=-3.7)]
_MIN_SIZE = 11.5


class RefinerCourse(Course):
    """`proposer` gives the proposer's arrays after a stage."""

    name, loss_names = "net", ("score", "shape", "occlusion")
    network: Network
    settings: Net

    def __init__(
        self,
        corpus: Corpus,
        checkpoints: Path,
        recipe: FunnelRecipe,
        net: Net,
        proposer: Callable[[int | None], Arrays],
        origin: Origin | None = None,
    ) -> None:
        super().__init__(corpus, checkpoints, origin, recipe.seed, 5)
        self.recipe, self.proposer, self.settings = recipe, proposer, net
        self.sample_bytes = self.settings.inputs // 2
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            self.network = Network.of(self.settings)

    def causes(self, stage: int) -> Any:
        recipe, behind = self.recipe, [own.behind for own in self.settings.stages[: stage + 1]]
        proposer = recipe.proposer.up_to(
            max(len(recipe.proposer.then) if own is None else own for own in behind)
        )
        return [recipe.seed, recipe.weights, recipe.context, proposer, self.settings.up_to(stage)]

    def prepare(self, stage: int, phase: int, rng: np.random.Generator) -> None:
        """Finds the guesses that reach the net; or, once it has learned, what it makes of them."""
        own = [self.quantized()] if self.memory else []
        loose = {"min_size": _MIN_SIZE, "bands": _BANDS, "focus": None}
        loose |= {"suppression": Suppression()}
        loose |= {"nets": [self.settings], "looks": [Look(net=0, threshold=-9)] * len(own)}
        proposer = self.proposer(self.settings.stages[stage].behind)
        funnel = assemble(self.recipe.model_copy(update=loose), self.corpus, proposer, own).model()
        pool = find_guesses(self.corpus, funnel, self.settings.backgrounds, bool(own), rng)
        false = (pool.face == FALSE).sum()
        if not false and not len(self.memory.get("face", ())):
            raise RecipeError("the proposer makes no false guess: add more backgrounds")
        self.corpus.report(f"{self.name}: {len(pool)} guesses, {false} of them false")
        self.memory = vars(pool) if false else self.memory

    def losses(self, batches: int, rng: np.random.Generator) -> Iterator[Tensor]:
        pool, count = Guesses(**self.memory), batches * self.settings.batch
        samples = draw_samples(self.corpus, self.recipe, self.settings, pool, count, rng)
        faces, errors = len(samples.shapes), np.zeros(count, np.float32)
        for rows in np.sort(rng.permutation(count).reshape(batches, -1)):
            crops, shapes = inputs(samples.crops[rows]), tensor(samples.shapes[rows[rows < faces]])
            if self._teacher is not None and len(shapes):
                shapes = _completed(shapes, self._teacher(crops[: len(shapes)])[:, 1:])
            outputs = self.network(crops)
            goals = _goals(outputs.detach(), shapes)
            errors[rows] = _errors(outputs.detach(), goals, len(shapes)).cpu().numpy()
            yield self._losses(outputs, goals, shapes)
        pool.remember(samples.guesses, errors[count - len(samples.guesses) :])

    def _losses(self, outputs: Tensor, goals: Tensor, shapes: Tensor) -> Tensor:
        """For a batch whose faces come first."""
        own, known, faces = outputs[: len(shapes), 1:], ~shapes.isnan(), max(1, len(shapes))
        shapes = shapes.nan_to_num()
        score = functional.binary_cross_entropy_with_logits(outputs[:, 0], goals)
        errors = functional.smooth_l1_loss(own, shapes, reduction="none", beta=0.02) * known
        shape = (errors[:, :-1] @ errors.new_tensor(_SHAPE_COSTS)).sum() / faces
        covered = functional.binary_cross_entropy_with_logits(
            own[:, -1], shapes[:, -1], known[:, -1].float(), reduction="sum"
        )
        return torch.stack(
            [score, self.settings.shape_weight * shape, _OCCLUSION_COST * covered / faces]
        )

    def _typical(self) -> Tensor:
        pool = Guesses(**self.memory)
        samples = draw_samples(
            self.corpus, self.recipe, self.settings, pool, _TYPICAL_CROPS, self.rng()
        )
        return inputs(samples.crops)

    def restore(self, arrays: Arrays) -> None:
        self.memory = vars(Guesses.none())
        restore(self.network, arrays, lambda: self.network(self._typical()))

    def quantized(self) -> Arrays:
        self.network.eval()
        return quantize(self.network, self._typical())

    @cached_property
    def _teacher(self) -> Network | None:
        """The saved net, if it learned from other photos. What it says of a face stands in for the
        labels that these photos lack, so that it is not forgotten."""
        if self.origin is None or not self.origin.teaches:
            return None
        teacher = Network.of(self.settings).to(device())
        restore(teacher, self.origin.arrays, lambda: None)
        return teacher.requires_grad_(False)


def _completed(shapes: Tensor, taught: Tensor) -> Tensor:
    """Without points, a face's roll is only a guess too."""
    unknown = shapes.isnan()
    unknown[:, 4] = unknown[:, 6]
    return torch.where(unknown, torch.cat([taught[:, :-1], taught[:, -1:].sigmoid()], 1), shapes)


def _goals(outputs: Tensor, shapes: Tensor) -> Tensor:
    """The chance that each crop's score should stand for, in a batch whose faces come first."""
    (low, high), overlaps = _OVERLAPS, _overlaps(outputs[: len(shapes), 1:], shapes)
    goals = ((overlaps - low) / (high - low)).clamp(0, 1)
    return functional.pad(goals, (0, len(outputs) - len(shapes)))


def _errors(outputs: Tensor, goals: Tensor, faces: int) -> Tensor:
    """From 0 to 1. A face is right only with both a high score and a close box."""
    chances = outputs[:, 0].sigmoid()
    return torch.cat([1 - torch.minimum(chances, goals)[:faces], chances[faces:]])


def _overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, of rows that start with a centre and log sizes."""
    sizes = torch.stack([first[:, 2:4], second[:, 2:4]]).clamp(-4, 4).exp()
    touching = sizes.mean(dim=0) - (first[:, :2] - second[:, :2]).abs()
    shared = torch.minimum(touching, sizes.amin(dim=0)).clamp(min=0).prod(dim=1)
    return shared / (sizes.prod(dim=2).sum(dim=0) - shared)
