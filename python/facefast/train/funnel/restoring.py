"""From the engine's integers back to a net in floating point, so that it can learn more."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from facefast._native import CROP_DEVIATION, CROP_MEAN
from facefast.models.container import Arrays
from facefast.train.funnel.network import DenseNetwork, Layer, Network

# What one step of a layer's output stands for. This gives values of about the usual size.
_STEP = 1 / 24


@torch.no_grad()
def restore(network: Network | DenseNetwork, arrays: Arrays, run: Callable[[], object]) -> None:
    """`run` passes typical inputs through the network, for its batch normalisation."""

    def take(name: str) -> Tensor:
        return torch.tensor(arrays[name]).float()

    if isinstance(network, DenseNetwork):
        _linear(network.gate, take("gate")[:, None])
        layers = _layers(network.layers, take, "dense.", True)
        layers += _network(network.head, take, "head.", False)
        if "focus.gate" in arrays:
            _linear(network.focus_gate, take("focus.gate")[:, None])
            layers += _layers([network.focus], take, "focus.", False)
    else:
        layers = _network(network, take, "", True)
    hooks = [layer.norm.register_forward_pre_hook(_expect) for layer in layers]
    network.eval()
    run()
    for hook in hooks:
        hook.remove()


def _network(
    network: Network, take: Callable[[str], Tensor], prefix: str, pixels: bool
) -> list[Layer]:
    head = take(f"{prefix}head")
    head = nn.functional.pad(head, (0, len(network.head.scales) - head.shape[1]))
    _linear(network.head, head / network.head.scales.cpu())
    return _layers(network.layers, take, prefix, pixels)


def _linear(linear: nn.Linear, rows: Tensor) -> None:
    linear.weight.copy_(rows[:-1].T / _STEP)
    linear.bias.copy_(rows[-1])


def _layers(
    layers: Sequence[Layer], take: Callable[[str], Tensor], prefix: str, pixels: bool
) -> list[Layer]:
    """Gives each filter the length that training keeps it at, and its normalisation the rest."""
    for i, layer in enumerate(layers):
        weights, biases, scales = (
            take(f"{prefix}{i}.{name}") for name in ("weights", "biases", "scales")
        )
        step, zero = (1 / CROP_DEVIATION, CROP_MEAN) if pixels and i == 0 else (_STEP, 0)
        rows = weights.flatten(1)
        lengths = rows.norm(dim=1).clamp(min=1) * (len(rows) / min(rows.shape)) ** 0.5
        layer.conv.weight.copy_((weights / lengths[:, None, None, None]).permute(0, 3, 1, 2))
        layer.norm.weight.copy_(lengths * scales * _STEP / step)
        layer.norm.bias.copy_((biases + zero * rows.sum(dim=1)) * scales * _STEP)
    return list(layers)


def _expect(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Makes a plain gain and bias into a normalisation that does the same to these inputs."""
    assert norm.running_mean is not None and norm.running_var is not None
    variance, mean = torch.var_mean(inputs[0].float(), dim=(0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.bias.add_(norm.weight * mean)
    norm.weight.mul_((variance + norm.eps).sqrt())
