"""One pass of gradient descent over a round's samples."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefast.datasets.photo import Floats
from facefast.train.funnel.network import Network
from facefast.train.funnel.recipe import Net
from facefast.train.funnel.samples import Samples

# What an error costs in the centre, the log sizes, roll, yaw and the points.
_SHAPE_COSTS = torch.tensor([1.0] * 2 + [0.8] * 2 + [0.4, 0.3] + [0.35] * 10)
_MOMENTUM = 0.9
_ADAM_RATE = 0.15


def descend(
    network: Network,
    samples: Samples,
    net: Net,
    progress: tuple[float, float],
    rng: np.random.Generator,
    advance: Callable[[int], object],
) -> tuple[Floats, str]:
    """Takes training from one share of its length to another. Returns each sample's score, and
    a line on the losses. No state outlives the round, so a resumed run needs the weights alone."""
    network.train()
    filters = [conv.weight for conv in network.convs]
    momenta = [torch.zeros_like(weights) for weights in filters]
    others = [parameter for parameter in network.parameters() if parameter.dim() < 4]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.01, fused=True)
    count, faces = len(samples.crops), len(samples.shapes)
    batches = np.array_split(rng.permutation(count), max(1, count // net.batch))
    scores, totals = np.zeros(count, np.float32), torch.zeros(2)
    for rows, done in zip(batches, np.linspace(*progress, len(batches) + 1)[1:], strict=True):
        rows.sort()
        outputs = network(samples.crops[rows])
        losses = _losses(outputs, torch.from_numpy(samples.shapes[rows[rows < faces]]))
        network.zero_grad()
        torch.autograd.backward(losses[0] + net.shape_weight * losses[1])
        rate = net.learning_rate * min(done * 100, 1.005 - done)
        adam.param_groups[0]["lr"] = _ADAM_RATE * rate
        adam.step()
        for weights, momentum in zip(filters, momenta, strict=True):
            _muon_step(weights, momentum, rate)
        scores[rows] = outputs[:, 0].detach().numpy()
        totals += losses.detach() / len(batches)
        advance(len(rows))
    return scores, f"loss {totals[0]:.4f} on scores and {totals[1]:.4f} on shapes"


def _losses(outputs: Tensor, shapes: Tensor) -> Tensor:
    """Of the scores and of the shapes, for a batch whose faces come first."""
    is_face = (torch.arange(len(outputs)) < len(shapes)).float()
    errors = torch.where(shapes.isnan(), 0, outputs[: len(shapes), 1:] - shapes.nan_to_num())
    costs = functional.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=0.02)
    score = functional.binary_cross_entropy_with_logits(outputs[:, 0], is_face)
    return torch.stack([score, (costs * _SHAPE_COSTS).sum() / max(1, len(shapes))])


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
