"""The nets in floating point. `quantizing.py` turns them into the engine's integers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from facefast._native import CELL_DEPTH, CROP_DEVIATION, CROP_MEAN
from facefast.train.funnel import winograd
from facefast.train.funnel.recipe import Layers, Net, Proposer

# The usual size of each output, by which a head is multiplied so that all learn as fast. A net
# gives the score, the centre, the log sizes, roll, yaw, the points, pitch and occlusion.
_NET_SCALES = [2.0] + [0.15] * 4 + [0.4, 0.7] + [0.15] * 10 + [0.3, 1.0]
# A proposer gives the first six, with the centre in units of its grid.
_PROPOSER_SCALES = [2.0, 0.5, 0.5, 0.4, 0.4, 0.4]
_RARE = -4.0
_FOCUS_CHANNELS = 16


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def tensor(values: NDArray[np.generic]) -> Tensor:
    return torch.from_numpy(values).to(device())


def inputs(values: NDArray[np.uint8]) -> Tensor:
    """From the engine's bytes, by picture, row, column and channel."""
    return tensor(values).float().sub_(CROP_MEAN).mul_(1 / CROP_DEVIATION).permute(0, 3, 1, 2)


class Layer(nn.Module):
    def __init__(self, depth: int, kernel: int, stride: int, channels: int, padded: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(depth, channels, kernel, stride, padded * (kernel // 2), bias=False)
        self.conv.weight.data = self.conv.weight.data.contiguous(memory_format=torch.channels_last)
        self.norm = nn.BatchNorm2d(channels, momentum=0.02)

    def forward(self, values: Tensor) -> Tensor:
        return torch.relu_(self.norm(self._convolved(values)))

    def _convolved(self, values: Tensor) -> Tensor:
        """By the quickest way."""
        conv, side = self.conv, values.shape[2]
        if conv.padding == (0, 0) and side == conv.kernel_size[0]:
            rows, columns = (own.permute(0, 2, 3, 1).flatten(1) for own in (values, conv.weight))
            return (rows @ columns.T)[:, None, None].permute(0, 3, 1, 2)
        plain = (conv.kernel_size, conv.stride, conv.padding) == ((3, 3), (1, 1), (0, 0))
        if plain and values.is_cpu and 7 <= side <= 16:
            return winograd.convolve(values, conv.weight)
        return conv.forward(values)


def _stack(depth: int, layers: Layers, padded: bool) -> list[Layer]:
    depths = [depth] + [channels for _, _, channels in layers]
    return [Layer(own, *layer, padded) for own, layer in zip(depths, layers, strict=False)]


class Network(nn.Module):
    """Unpadded layers down to one pixel, and a linear head."""

    scales: Tensor

    def __init__(self, depth: int, layers: Layers, scales: Sequence[float]) -> None:
        super().__init__()
        self.layers = _stack(depth, layers, padded=False)
        self.body = nn.Sequential(*self.layers)
        self.head = nn.Linear(layers[-1][2], len(scales))
        self.register_buffer("scales", torch.tensor(scales), persistent=False)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    @classmethod
    def of(cls, net: Net) -> Network:
        return cls(net.depth, net.layers, _NET_SCALES)

    def forward(self, values: Tensor) -> Tensor:
        outputs: Tensor = self.head(self.body(values).flatten(1))
        return outputs * self.scales


class DenseNetwork(nn.Module):
    """Padded layers over a whole picture, a gate that scores every place, and a head that looks
    at the surroundings of the few places that the gate lets through. The focus says where the
    picture at twice the size would show faces."""

    def __init__(self, proposer: Proposer) -> None:
        super().__init__()
        self.layers = _stack(CELL_DEPTH, proposer.layers, padded=True)
        self.body = nn.ModuleList(self.layers)
        depth, self.window = proposer.layers[-1][2], proposer.head[0][0]
        self.gate = nn.Linear(depth, 1)
        self.head = Network(depth, proposer.head, _PROPOSER_SCALES)
        self.focus = Layer(depth, self.window, 2, _FOCUS_CHANNELS, padded=True)
        self.focus_gate = nn.Linear(_FOCUS_CHANNELS, 1)
        nn.init.constant_(self.gate.bias, _RARE)

    def forward(self, values: Tensor, inside: Tensor) -> Tensor:
        """The features by picture, row, column and channel. Cells that are not `inside` a picture
        count as padding."""
        inside = inside[:, None].float()
        values = values * inside
        for layer in self.layers:
            stride = layer.conv.stride[0]
            inside = inside[..., ::stride, ::stride]
            values = layer(values) * inside
        return values.permute(0, 2, 3, 1)

    def focused(self, features: Tensor) -> Tensor:
        """The log-odds of a small face near each block of 2 x 2 places."""
        blocks = self.focus.forward(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.focus_gate.forward(blocks)[..., 0]

    def windows(self, features: Tensor, places: Tensor) -> Tensor:
        """The head's input at places that are numbered through all pictures, row by row."""
        _, height, width, depth = features.shape
        pad, steps = self.window // 2, torch.arange(self.window, device=places.device)
        padded = nn.functional.pad(features, (0, 0, pad, pad, pad, pad))
        rows = places // width + places // (width * height) * 2 * pad
        numbers = (rows[:, None, None] + steps[:, None]) * (width + 2 * pad) + steps
        numbers = numbers + (places % width)[:, None, None]
        taken = padded.reshape(-1, depth).index_select(0, numbers.flatten())
        return taken.view(*numbers.shape, depth).permute(0, 3, 1, 2)
