"""Trains one net in rounds, each on fresh crops, with a checkpoint after each."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from facefast.train.corpus import Corpus
from facefast.train.files import Arrays, write_atomically
from facefast.train.funnel.backgrounds import Backgrounds
from facefast.train.funnel.descent import descend
from facefast.train.funnel.network import Network
from facefast.train.funnel.recipe import FunnelRecipe
from facefast.train.funnel.samples import Samples, draw_samples

_ROUND_BYTES = 1_400_000_000
_FEWEST_ROUNDS = 3
_SMALLEST_FACE = 14
_QUANTIZING_CROPS = 4000


def fit_net(
    corpus: Corpus,
    recipe: FunnelRecipe,
    index: int,
    pool: Backgrounds,
    checkpoint: Path,
    rng: Callable[[int], np.random.Generator],
) -> Arrays:
    """The net's arrays for the engine. `rng` gives each round a stream of its own."""
    net, faces = recipe.nets[index], corpus.faces
    faces = faces[~corpus.held_out[faces.photo] & (faces.sizes[:, 1] >= _SMALLEST_FACE)]
    with torch.random.fork_rng([]):
        torch.manual_seed(recipe.seed)
        network = Network(net)
    rounds, first = max(_FEWEST_ROUNDS, -(-net.samples * net.inputs // _ROUND_BYTES)), 0
    count = max(net.samples // rounds, net.batch)
    if checkpoint.exists():
        saved = safetensors.numpy.load(checkpoint.read_bytes())
        first, pool.hardness[:] = int(saved.pop("rounds")[0]), saved.pop("hardness")
        network.load_state_dict({name: torch.tensor(array) for name, array in saved.items()})
        corpus.report(f"net {index}: resumed after round {first} from {checkpoint}")

    def draw(count: int, stream: np.random.Generator) -> Samples:
        return draw_samples(corpus, faces, pool, net, recipe.context, count, stream)

    for round_ in range(first, rounds):
        samples, span = draw(count, stream := rng(round_)), (round_ / rounds, (round_ + 1) / rounds)
        with corpus.bar(f"training net {index}", count) as bar:
            scores, losses = descend(network, samples, net, span, stream, bar.update)
        pool.remember(samples.backgrounds, scores[len(samples.shapes) :])
        del samples
        state = {name: value.contiguous().numpy() for name, value in network.state_dict().items()}
        state |= {"rounds": np.array([round_ + 1]), "hardness": pool.hardness}
        write_atomically(checkpoint, safetensors.numpy.save(state))
        corpus.report(f"net {index}, round {round_ + 1} of {rounds}: {losses}")
    return network.quantized(draw(_QUANTIZING_CROPS, rng(rounds)).crops)
