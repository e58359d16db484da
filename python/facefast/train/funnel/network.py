"""A net in floating point, and its conversion to the engine's integers."""

from __future__ import annotations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from facefast._native import CROP_DEVIATION, CROP_MEAN
from facefast.models.container import Arrays
from facefast.train.funnel.recipe import Net

# The usual size of each output, by which the head is multiplied so that all learn as fast: the
# score, the centre, the log sizes, roll, yaw and the points.
_OUTPUT_SCALES = torch.tensor([2.0] + [0.15] * 4 + [0.4, 0.7] + [0.15] * 10)


class Network(nn.Module):
    def __init__(self, net: Net) -> None:
        super().__init__()
        depths = [net.depth] + [channels for _, _, channels in net.layers]
        self.side = net.side
        self.convs = [
            nn.Conv2d(depth, channels, kernel, stride, bias=False)
            for depth, (kernel, stride, channels) in zip(depths, net.layers, strict=False)
        ]
        self.norms = [nn.BatchNorm2d(channels, momentum=0.02) for channels in depths[1:]]
        pairs = zip(self.convs, self.norms, strict=True)
        self.layers = nn.Sequential(*(nn.Sequential(*pair, nn.ReLU(True)) for pair in pairs))
        self.head = nn.Linear(depths[-1], len(_OUTPUT_SCALES))
        for conv in self.convs:
            conv.weight.data = conv.weight.data.contiguous(memory_format=torch.channels_last)

    def inputs(self, crops: NDArray[np.uint8]) -> Tensor:
        values = torch.from_numpy(crops).float().sub_(CROP_MEAN).mul_(1 / CROP_DEVIATION)
        return values.view(len(crops), self.side, self.side, -1).permute(0, 3, 1, 2)

    def forward(self, crops: NDArray[np.uint8]) -> Tensor:
        outputs: Tensor = self.head(self.layers(self.inputs(crops)).flatten(1))
        return outputs * _OUTPUT_SCALES

    @torch.no_grad()
    def quantized(self, crops: NDArray[np.uint8]) -> Arrays:
        """The engine's arrays. Each channel's step is set by the values that `crops` give it."""
        self.eval()
        arrays, values = {}, self.inputs(crops)
        # The size of one step of each input channel, and the step that stands for 0.
        steps, zero = torch.tensor([1 / CROP_DEVIATION]), CROP_MEAN
        for i, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            values = self.layers[i](values)
            folded = nn.utils.fuse_conv_bn_eval(conv, norm)
            assert folded.bias is not None
            weights = folded.weight.permute(0, 2, 3, 1) * steps
            unit = weights.abs().amax(dim=(1, 2, 3)).clamp(min=1e-9) / 127
            weights = (weights / unit[:, None, None, None]).round()
            biases = (folded.bias / unit).round() - zero * weights.sum(dim=(1, 2, 3))
            tops = values.amax(dim=(2, 3)).quantile(0.999, dim=0)
            steps, zero = torch.maximum(tops / 127, unit), 0
            arrays[f"{i}.weights"] = weights.to(torch.int8)
            arrays[f"{i}.biases"] = biases.clamp(-(2**29), 2**29).to(torch.int32)
            arrays[f"{i}.scales"] = unit / steps
        head = torch.vstack([self.head.weight.T * steps[:, None], self.head.bias])
        arrays["head"] = head * _OUTPUT_SCALES
        return {name: array.contiguous().numpy() for name, array in arrays.items()}
