"""Trains one net in rounds, each on fresh crops, with a checkpoint after each."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from facefast._native import Model
from facefast.models.container import Arrays
from facefast.train.checkpoints import save_checkpoint
from facefast.train.corpus import Corpus
from facefast.train.funnel.backgrounds import Backgrounds, find_backgrounds
from facefast.train.funnel.descent import descend
from facefast.train.funnel.network import Network
from facefast.train.funnel.recipe import FunnelRecipe
from facefast.train.funnel.samples import Samples, draw_samples
from facefast.train.recipe import RecipeError

_ROUND_BYTES = 1_400_000_000
_FEWEST_ROUNDS = 3
_SMALLEST_FACE = 14
_QUANTIZING_CROPS = 4000


class NetTrainer:
    """`funnel` makes the model to mine with: up to this net, or with it if given its arrays."""

    def __init__(
        self,
        corpus: Corpus,
        recipe: FunnelRecipe,
        index: int,
        funnel: Callable[[Arrays | None], Model],
    ) -> None:
        self.corpus, self.recipe, self.index, self.funnel = corpus, recipe, index, funnel
        self.net, faces = recipe.nets[index], corpus.faces
        self.faces = faces[~corpus.held_out[faces.photo] & (faces.sizes[:, 1] >= _SMALLEST_FACE)]
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            self.network = Network(self.net)
        by_memory = -(-self.net.samples * self.net.inputs // _ROUND_BYTES)
        self.rounds = max(by_memory, _FEWEST_ROUNDS, self.net.phases)

    def _rng(self, *stage: int) -> np.random.Generator:
        """Each stage has its own stream, so a resumed run draws what an unbroken one would."""
        return np.random.default_rng([self.recipe.seed, 4, self.index, *stage])

    def fit(self, checkpoint: Path) -> Arrays:
        """The net's arrays for the engine."""
        net, rounds = self.net, self.rounds
        first, pool = self._resume(checkpoint) if checkpoint.exists() else (0, self._mine(None))
        count = max(net.samples // rounds, net.batch)
        for round_ in range(first, rounds):
            phase = round_ * net.phases // rounds
            if round_ and phase > (round_ - 1) * net.phases // rounds:
                pool = self._mine(self._quantized(pool), round_ + 1, 1) or pool
            rng, span = self._rng(round_ + 1), (round_ / rounds, (round_ + 1) / rounds)
            samples = self._draw(pool, count, net.smeared if phase else 0, rng)
            with self.corpus.bar(f"training net {self.index}", count) as bar:
                scores, losses = descend(self.network, samples, net, span, rng, bar.update)
            pool.remember(samples.backgrounds, scores[len(samples.shapes) :])
            del samples
            self._save(checkpoint, round_ + 1, pool)
            self.corpus.report(f"net {self.index}, round {round_ + 1} of {rounds}: {losses}")
        return self._quantized(pool)

    def _mine(self, own: Arrays | None, *stage: int) -> Backgrounds:
        """The guesses that reach the net; or, with its `own` arrays, those that get past it."""
        count = self.net.backgrounds if own is None else -(-self.net.backgrounds // 2)
        pool = find_backgrounds(
            self.corpus, self.funnel(own), count, own is not None, self._rng(*stage)
        )
        if own is None and not pool:
            raise RecipeError(f"no false guess reaches net {self.index}: add more backgrounds")
        self.corpus.report(f"net {self.index}: {len(pool)} false guesses")
        return pool

    def _draw(
        self, pool: Backgrounds, count: int, smeared: float, rng: np.random.Generator
    ) -> Samples:
        context = self.recipe.context
        return draw_samples(self.corpus, self.faces, pool, self.net, context, count, smeared, rng)

    def _quantized(self, pool: Backgrounds) -> Arrays:
        samples = self._draw(pool, _QUANTIZING_CROPS, 0, self._rng(self.rounds + 1))
        return self.network.quantized(samples.crops)

    def _save(self, path: Path, rounds: int, pool: Backgrounds) -> None:
        state = {name: t.contiguous().numpy() for name, t in self.network.state_dict().items()}
        state |= {"rounds": np.array([rounds]), **vars(pool)}
        save_checkpoint(path, state)

    def _resume(self, path: Path) -> tuple[int, Backgrounds]:
        saved = safetensors.numpy.load(path.read_bytes())
        names = self.network.state_dict()
        self.network.load_state_dict({name: torch.tensor(saved.pop(name)) for name in names})
        rounds = int(saved.pop("rounds")[0])
        self.corpus.report(f"net {self.index}: resumed after round {rounds} from {path}")
        return rounds, Backgrounds(**{name: array.copy() for name, array in saved.items()})
