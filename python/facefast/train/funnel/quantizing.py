"""From a net in floating point to the engine's integers."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from facefast._native import CROP_DEVIATION, CROP_MEAN
from facefast.models.container import Arrays
from facefast.train.funnel.network import DenseNetwork, Layer, Network

# The root mean square of a filter's integers. With weights this small, AVX2 can add about twenty
# products in 16 bits before it must widen the sum.
_USUAL_WEIGHT = 11
_MOST_PATCHES = 20_000

Tensors = dict[str, Tensor]


@torch.no_grad()
def quantize(network: Network, values: Tensor) -> Arrays:
    """The engine's arrays. `values` are typical inputs, which set each channel's step."""
    return _arrays(_network(network, values, None))


@torch.no_grad()
def quantize_dense(network: DenseNetwork, values: Tensor, windows: Tensor) -> Arrays:
    """The same for a proposer, whose head's typical inputs are `windows`."""
    layers, features, steps = _layers(network.layers, values, None)
    arrays = {f"dense.{name}": own for name, own in layers.items()}
    arrays |= {f"head.{name}": own for name, own in _network(network.head, windows, steps).items()}
    focus, _, own_steps = _layers([network.focus], features, steps)
    arrays |= {f"focus.{name}": own for name, own in focus.items()}
    gates = {"gate": _gate(network.gate, steps), "focus.gate": _gate(network.focus_gate, own_steps)}
    return _arrays(arrays | gates)


def _gate(gate: nn.Linear, steps: Tensor) -> Tensor:
    return torch.cat([gate.weight[0] * steps, gate.bias])


def _arrays(tensors: Tensors) -> Arrays:
    return {name: own.cpu().contiguous().numpy() for name, own in tensors.items()}


def _network(network: Network, values: Tensor, steps: Tensor | None) -> Tensors:
    arrays, _, steps = _layers(network.layers, values, steps)
    head = torch.vstack([network.head.weight.T * steps[:, None], network.head.bias])
    return arrays | {"head": head * network.head.scales}


def _layers(
    layers: Sequence[Layer], values: Tensor, steps: Tensor | None
) -> tuple[Tensors, Tensor, Tensor]:
    """`steps` has the size of one step of each input channel, or is None for pixels. The output
    and its steps are returned too."""
    arrays, zero = {}, 0
    if steps is None:
        steps, zero = values.new_full([values.shape[1]], 1 / CROP_DEVIATION), CROP_MEAN
    for i, layer in enumerate(layers):
        folded = nn.utils.fuse_conv_bn_eval(layer.conv, layer.norm)
        assert folded.bias is not None
        exact = (folded.weight * steps[:, None, None]).flatten(1)
        unit = torch.maximum(
            exact.abs().amax(dim=1) / 120, exact.square().mean(dim=1).sqrt() / _USUAL_WEIGHT
        )
        unit = unit.clamp(min=1e-9)
        exact, patches = exact / unit[:, None], _patches(layer.conv, values / steps[:, None, None])
        weights = _rounded(exact, patches)
        biases = (
            folded.bias / unit + (exact - weights) @ patches.mean(dim=0) - zero * weights.sum(dim=1)
        )
        values = layer(values).float()
        tops = values.amax(dim=(2, 3)).quantile(0.999, dim=0)
        steps, zero = torch.maximum(tops / 127, unit), 0
        arrays[f"{i}.weights"] = (
            weights.view(folded.weight.shape).permute(0, 2, 3, 1).to(torch.int8)
        )
        arrays[f"{i}.biases"] = biases.round().clamp(-(2**29), 2**29).to(torch.int32)
        arrays[f"{i}.scales"] = unit / steps
    return arrays, values, steps


def _patches(conv: nn.Conv2d, values: Tensor) -> Tensor:
    """Some of what a filter meets, a row for each place."""
    (kernel, _), (stride, _) = conv.kernel_size, conv.stride
    places = values.unfold(2, kernel, stride).unfold(3, kernel, stride).permute(0, 2, 3, 1, 4, 5)
    return places[:: -(-places.shape[:3].numel() // _MOST_PATCHES)].flatten(0, 2).flatten(1)


def _rounded(exact: Tensor, patches: Tensor) -> Tensor:
    """Rounds a column at a time, and makes up for its error in the columns that are left, as far as
    their inputs go together (Frantar et al., 2023)."""
    covariance = patches.T.cov().cpu().double()
    covariance.diagonal().add_(0.01 * covariance.diagonal().mean() + 1e-6)
    factor = torch.linalg.cholesky(torch.linalg.inv(covariance), upper=True).to(exact.dtype)
    weights = exact.cpu().clone()
    for i, row in enumerate(factor):
        whole = weights[:, i].round().clamp(-127, 127)
        weights[:, i:] -= torch.outer(weights[:, i] - whole, row[i:] / row[i])
    return weights.round().to(exact.device)
