"""Takes a net through its stages, in rounds on fresh samples, with a checkpoint after each."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn
from tqdm import tqdm

from facefast._support.parallel import ordered_map
from facefast.datasets.photo import Floats
from facefast.models.container import Arrays
from facefast.train.checkpoints import checkpoint_path, save_checkpoint
from facefast.train.corpus import Corpus
from facefast.train.funnel.accelerating import device, is_cuda, tensor
from facefast.train.funnel.descent import Batch, descend
from facefast.train.funnel.recipe import Learned, Stage
from facefast.train.funnel.starting import Origin
from facefast.train.funnel.timetable import Timetable

# A round's samples take up to this many bytes, or fill this many batches if that is more.
_ROUND_BYTES, _ROUND_BATCHES = 2_000_000_000, 200
_FEWEST_ROUNDS = 3
_WARMING_STEPS = 100
_MEMORY = "memory."


class Course(ABC):
    """What one net is taught. `memory` is what it keeps from round to round beside the weights."""

    name: str
    network: nn.Module
    settings: Learned
    sample_bytes: int
    loss_names: tuple[str, ...]

    def __init__(
        self, corpus: Corpus, checkpoints: Path, origin: Origin | None, *seed: int
    ) -> None:
        self.corpus, self.checkpoints, self.origin, self.seed = corpus, checkpoints, origin, seed
        self.memory: Arrays = {}

    @abstractmethod
    def causes(self, stage: int) -> Any:
        """All that the weights after a stage depend on, but for the photos."""

    def prepare(self, stage: int, rng: np.random.Generator) -> None:  # noqa: B027
        """Called before each phase of a stage."""

    @abstractmethod
    def draw(self, batches: int, rng: np.random.Generator) -> Arrays:
        """A round's samples, in arrays whose first axis counts the batches."""

    def completed(self, batches: Batch, stage: Stage) -> Batch:
        """The samples with all that is worked out for them on the device."""
        return batches

    @abstractmethod
    def judge(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """A batch's losses, and its samples' errors. No shape may depend on a value."""

    @abstractmethod
    def remember(self, batches: Arrays, errors: Floats) -> None:
        """Called after each round."""

    def rng(self, *place: int) -> np.random.Generator:
        """Each round has its own stream, so a resumed run draws what an unbroken one would."""
        return np.random.default_rng([*self.seed, *place])

    def reach(self, timetable: Timetable, stage: int) -> None:
        """Gives the network its weights after a stage. Finished work is read back."""
        self.network.to(device())
        path = self.checkpoint(stage)
        if path.exists():
            return self._train(stage, self._resume(path), timetable)
        if stage > (self.origin.stages if self.origin else 0):
            self.reach(timetable, stage - 1)
        elif self.origin:
            self.restore(self.origin.arrays)
        return self._train(stage, 0, timetable)

    def checkpoint(self, stage: int) -> Path:
        causes = [self.causes(stage), *([self.origin.checksum] if self.origin else [])]
        return checkpoint_path(self.checkpoints, self.name, self.corpus.fingerprint, *causes)

    def restore(self, arrays: Arrays) -> None:
        """Takes the weights of a saved model."""
        raise NotImplementedError

    def _train(self, stage: int, first: int, timetable: Timetable) -> None:
        """Runs a stage from its `first` round on."""
        own, batch = self.settings.stages[stage], self.settings.batch
        most = max(_ROUND_BYTES // self.sample_bytes, _ROUND_BATCHES * batch)
        rounds = max(-(-own.samples // most), _FEWEST_ROUNDS, own.phases)
        count = -(-own.samples // (rounds * batch))
        steps = count * own.repeats
        rates = np.linspace(own.learning_rate, own.final_rate, rounds * steps, endpoint=False)
        rates *= np.minimum(np.arange(1, len(rates) + 1) / min(_WARMING_STEPS, steps), 1)
        timetable.skip(self.settings, stage, first / rounds)
        for round_, samples in self._rounds(stage, first, rounds, count):
            rng = self.rng(stage, round_, 2)
            means, errors = descend(
                self.network,
                self.judge,
                self.completed({name: tensor(array) for name, array in samples.items()}, own),
                np.concatenate([rng.permutation(count) for _ in range(own.repeats)]),
                rates.reshape(rounds, -1)[round_],
                partial(self.corpus.shown, self.name, total=steps),
            )
            self.remember(samples, errors)
            del samples
            self._save(self.checkpoint(stage), done := round_ + 1)
            left = timetable.reach(self.settings, stage, done / rounds)
            named = (
                f"{name} {mean:.4f}" for name, mean in zip(self.loss_names, means, strict=True)
            )
            self.corpus.report(
                f"{self.name}, stage {stage + 1} of {len(self.settings.stages)}, round {done} of "
                f"{rounds}; losses: {', '.join(named)}; {tqdm.format_interval(left)} left in all"
            )

    def _rounds(
        self, stage: int, first: int, rounds: int, batches: int
    ) -> Iterator[tuple[int, Arrays]]:
        """Each round's samples. While a GPU learns from some, the cores draw the next."""
        phases = self.settings.stages[stage].phases

        def drawn(round_: int) -> tuple[int, Arrays]:
            return round_, self.draw(batches, self.rng(stage, round_))

        for phase, group in groupby(range(first, rounds), lambda own: own * phases // rounds):
            numbers = list(group)
            if phase > (numbers[0] - 1) * phases // rounds:
                self.prepare(stage, self.rng(stage, numbers[0], 1))
            yield from ordered_map(drawn, numbers, 3, ahead=1) if is_cuda() else map(drawn, numbers)

    def _save(self, path: Path, rounds: int) -> None:
        state = {name: own.cpu().numpy() for name, own in self.network.state_dict().items()}
        state |= {_MEMORY + name: array for name, array in self.memory.items()}
        save_checkpoint(path, state | {"rounds": np.array([rounds])})

    def _resume(self, path: Path) -> int:
        saved = safetensors.numpy.load(path.read_bytes())
        names = self.network.state_dict()
        self.network.load_state_dict({name: torch.tensor(saved.pop(name)) for name in names})
        rounds = int(saved.pop("rounds")[0])
        self.memory = {name.removeprefix(_MEMORY): array.copy() for name, array in saved.items()}
        return rounds


class ShippedCourse(Course):
    """That of a net that the model holds."""

    @abstractmethod
    def quantized(self) -> Arrays:
        """The engine's arrays for the latest weights."""

    def fit(self, timetable: Timetable, stage: int | None = None) -> Arrays:
        """The engine's arrays after a stage, by default the last."""
        stage = min(len(self.settings.then) if stage is None else stage, len(self.settings.then))
        if self.origin and stage < self.origin.stages:
            timetable.skip(self.settings, stage, 1)
            return self.origin.arrays
        self.reach(timetable, stage)
        return self.quantized()
