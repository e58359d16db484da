"""Gradient descent over one round's batches."""

from __future__ import annotations

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_ADAM_RATE = 0.15


def descend(network: nn.Module, steps: Iterable[tuple[float, Tensor]]) -> list[float]:
    """Each step is a learning rate and a batch's losses, whose means are returned.

    No state outlives the round, so a resumed run needs the weights alone.
    """
    network.train()
    filters = [parameter for parameter in network.parameters() if parameter.dim() == 4]
    momenta = [torch.zeros_like(weights) for weights in filters]
    others = [parameter for parameter in network.parameters() if parameter.dim() < 4]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    seen = []
    for rate, losses in steps:
        network.zero_grad()
        torch.autograd.backward(losses.sum())
        adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        adam.step()
        for weights, momentum in zip(filters, momenta, strict=True):
            _muon_step(weights, momentum, rate)
        seen.append(losses.detach())
    return torch.stack(seen).mean(dim=0).tolist()


@torch.no_grad()
def _muon_step(weights: Tensor, momentum: Tensor, rate: float) -> None:
    """Muon (Jordan et al., 2024): the step is the momentum with its singular values evened out.

    Batch normalisation makes the weights' size irrelevant, so it is held fixed, and `rate` is the
    step's share of it. PyTorch's own Muon takes no filters, and is slow on a CPU.
    """
    assert weights.grad is not None
    momentum.mul_(_MOMENTUM).add_(weights.grad)
    step = weights.grad.add(momentum, alpha=_MOMENTUM).permute(0, 2, 3, 1).flatten(1)
    step /= step.norm() + 1e-12
    for _ in range(4):
        gram = step @ step.T
        step = torch.addmm(
            step, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), step, beta=3.4445
        )
    weights *= min(step.shape) ** 0.5 / weights.norm()
    filters = weights.permute(0, 2, 3, 1)
    filters -= rate * step.view(filters.shape)
