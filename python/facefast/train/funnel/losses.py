"""How far a net's outputs for a batch of crops are from the labels, and from a teacher's."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from facefast.train.funnel.accelerating import tensor
from facefast.train.funnel.descent import Batch

# What an error costs in the centre, the log sizes, roll, yaw, the points and pitch.
_SHAPE_COSTS = [2.1] * 2 + [1.5] * 2 + [0.5, 0.6] + [0.75] * 10 + [0.6]
_OCCLUSION_COST = 0.08
# Between these overlaps of a corrected box with its face, the score to give rises from 0 to 1.
_OVERLAPS = 0.33, 0.63
# Both scores are divided by this, so that a net also learns how a teacher ranks unlikely crops.
_SOFTENING = 2


class CropLosses:
    """A batch has `shapes`. With a teacher it also has its outputs, `taught`, and their `share`."""

    names = "score", "shape", "occlusion"

    def __init__(self, shape_weight: float) -> None:
        self._costs = tensor(shape_weight * np.array(_SHAPE_COSTS, np.float32))

    def __call__(self, outputs: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        """The losses; and each crop's error, from 0 to 1. A face is right only with both a high
        score and a close box."""
        shapes, scores, own = batch["shapes"], outputs[:, 0], outputs[:, 1:]
        is_face, (low, high) = ~shapes[:, 0].isnan(), _OVERLAPS
        goals = ((_overlaps(own.detach(), shapes) - low) / (high - low)).nan_to_num().clamp(0, 1)
        score = functional.binary_cross_entropy_with_logits(scores, goals)
        if "taught" in batch:
            taught, share = batch["taught"], batch["share"]
            chances = (taught[:, 0] / _SOFTENING).sigmoid()
            soft = functional.binary_cross_entropy_with_logits(scores / _SOFTENING, chances)
            score = torch.lerp(score, _SOFTENING**2 * soft, share)
            shapes = _completed(shapes, taught[:, 1:], share)

        known, shapes = ~shapes.isnan() & is_face[:, None], shapes.nan_to_num()
        errors = functional.smooth_l1_loss(own, shapes, reduction="none", beta=0.02) * known
        covered = functional.binary_cross_entropy_with_logits(
            own[:, -1], shapes[:, -1], known[:, -1].float(), reduction="sum"
        )
        of_faces = torch.stack([(errors[:, :-1] @ self._costs).sum(), _OCCLUSION_COST * covered])
        losses = torch.cat([score[None], of_faces / is_face.sum().clamp(min=1)])
        chances = scores.detach().sigmoid()
        return losses, torch.where(is_face, 1 - torch.minimum(chances, goals), chances)


def _completed(shapes: Tensor, taught: Tensor, share: Tensor) -> Tensor:
    """The teacher's word stands in for missing labels. Without points, roll is missing too."""
    unknown = shapes.isnan()
    unknown[:, 4] = unknown[:, 6]
    taught = torch.cat([taught[:, :-1], taught[:, -1:].sigmoid()], 1)
    return torch.where(unknown, taught, torch.lerp(shapes, taught, share))


def _overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, of rows that start with a centre and log sizes."""
    sizes = torch.stack([first[:, 2:4], second[:, 2:4]]).clamp(-4, 4).exp()
    touching = sizes.mean(dim=0) - (first[:, :2] - second[:, :2]).abs()
    shared = torch.minimum(touching, sizes.amin(dim=0)).clamp(min=0).prod(dim=1)
    return shared / (sizes.prod(dim=2).sum(dim=0) - shared)
