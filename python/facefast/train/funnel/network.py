"""The nets in floating point. `quantizing.py` turns them into the engine's integers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from facefast._geometry.points import mirrored
from facefast._native import CELL_DEPTH, CROP_DEVIATION, CROP_MEAN
from facefast.datasets.photo import Floats
from facefast.train.funnel import winograd
from facefast.train.funnel.accelerating import has_16_bits, in_16_bits
from facefast.train.funnel.recipe import Layers, Net, Proposer

# The usual size of each output, by which a head is multiplied so that all learn as fast. A net
# gives the score, the centre, the log sizes, roll, yaw, the points, pitch and occlusion.
NET_SCALES = [2.0] + [0.15] * 4 + [0.4, 0.7] + [0.15] * 10 + [0.3, 1.0]
# A proposer gives the first six, with the centre in units of its grid.
_PROPOSER_SCALES = [2.0, 0.5, 0.5, 0.4, 0.4, 0.4]
_RARE = -4.0
_FOCUS_CHANNELS = 16


def mirror_of_outputs() -> Floats:
    """The matrix that turns a net's outputs for a crop into those for its mirror image."""
    matrix = np.eye(len(NET_SCALES), dtype=np.float32)
    matrix[:, [1, 5, 6]] *= -1
    matrix[:, 7:17] = mirrored(matrix[:, 7:17].reshape(-1, 5, 2)).reshape(-1, 10)
    return matrix


def inputs(values: Tensor) -> Tensor:
    """From the engine's bytes, by picture, row, column and channel."""
    return values.sub(float(CROP_MEAN)).mul_(1 / CROP_DEVIATION).permute(0, 3, 1, 2)


class Layer(nn.Module):
    def __init__(self, depth: int, kernel: int, stride: int, channels: int, padded: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(depth, channels, kernel, stride, padded * (kernel // 2), bias=False)
        self.conv.weight.data = self.conv.weight.data.contiguous(memory_format=torch.channels_last)
        self.norm = nn.BatchNorm2d(channels, momentum=0.02)

    def forward(self, values: Tensor) -> Tensor:
        with in_16_bits():
            return torch.relu_(self.norm(self._convolved(values)))

    def _convolved(self, values: Tensor) -> Tensor:
        """By the quickest way."""
        conv, side = self.conv, values.shape[2]
        if conv.padding == (0, 0) and side == conv.kernel_size[0]:
            rows, columns = (own.permute(0, 2, 3, 1).flatten(1) for own in (values, conv.weight))
            return (rows @ columns.T)[:, None, None].permute(0, 3, 1, 2)
        plain = (conv.kernel_size, conv.stride, conv.padding) == ((3, 3), (1, 1), (0, 0))
        if plain and values.is_cpu and not has_16_bits() and 7 <= side <= 16:
            return winograd.convolve(values, conv.weight)
        return conv.forward(values)


def _stack(depth: int, layers: Layers, padded: bool) -> list[Layer]:
    depths = [depth] + [channels for _, _, channels in layers]
    return [Layer(own, *layer, padded) for own, layer in zip(depths, layers, strict=False)]


class Head(nn.Linear):
    scales: Tensor

    def __init__(self, depth: int, scales: Sequence[float]) -> None:
        super().__init__(depth, len(scales))
        self.register_buffer("scales", torch.tensor(scales), persistent=False)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(1).float()) * self.scales


class Network(nn.Module):
    """Unpadded layers down to one pixel, and a linear head."""

    def __init__(self, depth: int, layers: Layers, scales: Sequence[float]) -> None:
        super().__init__()
        self.layers = _stack(depth, layers, padded=False)
        self.body = nn.Sequential(*self.layers)
        self.head = Head(layers[-1][2], scales)

    @classmethod
    def of(cls, net: Net) -> Network:
        return cls(net.depth, net.layers, NET_SCALES)

    def forward(self, values: Tensor) -> Tensor:
        return self.head.forward(self.body(values))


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
        inside = inside[:, None]
        values = values * inside
        for layer in self.layers:
            stride = layer.conv.stride[0]
            inside = inside[..., ::stride, ::stride]
            values = layer(values) * inside
        return values.permute(0, 2, 3, 1).float()

    def focused(self, features: Tensor) -> Tensor:
        """The log-odds of a small face near each block of 2 x 2 places."""
        blocks = self.focus.forward(features.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.focus_gate.forward(blocks.float())[..., 0]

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
