"""Gradient descent over one round's batches."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from facefast.train.funnel.accelerating import has_16_bits, is_cuda, repeated, tensor
from facefast.train.funnel.network import Layer

_MOMENTUM = 0.9
_ADAM_RATE, _ADAM_WARMING = 0.15, 10

Batch = dict[str, Tensor]


def descend(
    network: nn.Module,
    judge: Callable[[Batch], tuple[Tensor, Tensor]],
    batches: Batch,
    order: NDArray[np.intp],
    rates: NDArray[np.float64],
    shown: Callable[[Iterator[object]], Iterator[object]] = iter,
) -> tuple[list[float], NDArray[np.float32]]:
    """Takes a step on each of the `batches` that `order` numbers. `judge` gives a batch's losses,
    whose means are returned; and its errors, which are returned as they were at first sight.
    A batch's `sight` counts how often it has been seen before.

    No state outlives the round, so a resumed run needs the weights alone.
    """
    network.train()
    filters = [own.conv.weight for own in network.modules() if isinstance(own, Layer)]
    momenta = [torch.zeros_like(weights) for weights in filters]
    others = [own for own in network.parameters() if all(own is not other for other in filters)]
    numbers, all_rates = tensor(order), tensor(rates.astype(np.float32))
    taken, adam_rate = numbers.new_zeros(1), all_rates.new_zeros(())
    adam = torch.optim.AdamW(
        others, adam_rate, (0.9, 0.99), weight_decay=0.01, fused=True, capturable=is_cuda()
    )
    records: list[Tensor] = []
    first_sights = np.unique(order, return_index=True)[1]

    def step() -> None:
        number, rate = numbers.index_select(0, taken), all_rates.index_select(0, taken)[0]
        batch = {name: own.index_select(0, number)[0] for name, own in batches.items()}
        results = judge(batch | {"sight": taken // len(first_sights)})
        network.zero_grad()
        torch.autograd.backward(results[0].sum())
        adam_rate.copy_(_ADAM_RATE * rate * ((taken[0] + 1) / _ADAM_WARMING).clamp(max=1))
        adam.step()
        for weights, momentum in zip(filters, momenta, strict=True):
            _muon_step(weights, momentum, rate)
        if not records:
            records.extend(own.new_zeros(len(order), len(own)) for own in results)
        for record, own in zip(records, results, strict=True):
            record.index_copy_(0, taken, own.detach()[None])
        taken.add_(1)

    list(shown(repeated(step, len(order))))
    network.zero_grad()
    return records[0].mean(dim=0).tolist(), records[1].cpu().numpy()[first_sights]


@torch.no_grad()
def _muon_step(weights: Tensor, momentum: Tensor, rate: Tensor) -> None:
    """Muon (Jordan et al., 2024): the step is the momentum with its singular values evened out.

    Batch normalisation makes the weights' size irrelevant, so it is held fixed, and `rate` is the
    step's share of it. PyTorch's own Muon takes no filters, and is slow on a CPU.
    """
    assert weights.grad is not None
    momentum.mul_(_MOMENTUM).add_(weights.grad)
    step = weights.grad.add(momentum, alpha=_MOMENTUM).permute(0, 2, 3, 1).flatten(1)
    step /= step.norm() + 1e-12
    step = step.bfloat16() if has_16_bits() else step
    for _ in range(4):
        gram = step @ step.T
        step = torch.addmm(
            step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445
        )
    weights *= min(step.shape) ** 0.5 / weights.norm()
    filters = weights.permute(0, 2, 3, 1)
    filters.addcmul_(step.view(filters.shape), rate, value=-1)
