"""A large net that has learned from everyday photos first, and so needs fewer faces to learn from.
It is too slow to detect with, but the nets can learn from what it says of their crops."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from facefast._support.extras import needing
from facefast.train.funnel.accelerating import in_16_bits
from facefast.train.funnel.network import NET_SCALES, Head
from facefast.train.funnel.recipe import Teacher

# Red, green and blue from the grey level and the tints, for a colour like that of skin.
_COLORS = [[1, 0.5, -0.25], [1, 0, 0.25], [1, -0.5, -0.25]]
_CHANNELS = 64


class TeacherNetwork(nn.Module):
    colors: Tensor

    def __init__(self, teacher: Teacher) -> None:
        super().__init__()
        with needing("teach"):
            import timm

        self.side = teacher.enlarged
        self.register_buffer("colors", torch.tensor(_COLORS), persistent=False)
        self.backbone = timm.create_model(
            teacher.backbone, True, features_only=True, out_indices=[-1], **teacher.options
        )
        with torch.no_grad():
            [features] = self.backbone.eval()(torch.zeros(1, 3, self.side, self.side))
        _, depth, height, width = features.shape
        self.narrow = nn.Sequential(nn.Conv2d(depth, _CHANNELS, 1), nn.BatchNorm2d(_CHANNELS))
        self.head = Head(_CHANNELS * height * width, NET_SCALES)
        self.to(memory_format=torch.channels_last)

    def forward(self, values: Tensor) -> Tensor:
        with in_16_bits():
            rgb = values.permute(0, 2, 3, 1) @ self.colors[:, : values.shape[1]].T
            rgb = nn.functional.interpolate(rgb.permute(0, 3, 1, 2), self.side, mode="bilinear")
            features = self.narrow(self.backbone(rgb)[0])
        return self.head.forward(features)
