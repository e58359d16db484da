"""What turns a mixture into a star cascade: the eigenspace, the parts' order and the limits."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from facefast.datasets.photo import Floats
from facefast.train.cdpm.examples import Examples
from facefast.train.cdpm.mixture import NO_LIMIT, REDUCED, VALUES, Mixture
from facefast.train.cdpm.recipe import Cascade, Geometry
from facefast.train.rejections import tightest_limits

_CELLS = 200_000
# A component's limits let at least so many faces pass, even if they miss the threshold.
_FEWEST_FACES = 8


def eigenspace(sets: Iterable[Examples]) -> Floats:
    """(32, 5): the principal directions of the examples' cells. The last row makes a cell outside
    the picture look like the mean cell."""
    each = [examples.cells.reshape(-1, VALUES) for examples in sets]
    cells = np.vstack([own[:: (len(own) // _CELLS) | 1] for own in each])
    inside = cells[cells[:, -1] == 0, :-1].astype(np.float64)
    basis = np.linalg.eigh(np.cov(inside.T))[1][:, : -REDUCED - 1 : -1]
    return np.vstack([basis, inside.mean(axis=0) @ basis / 127]).astype(np.float32)


def part_order(mixture: Mixture, faces: Examples, geometry: Geometry) -> NDArray[np.intp]:
    """Each component's parts, first the one that leaves the least variance in the rest."""
    root, orders = geometry.rows * geometry.columns, []
    for index, filters in enumerate(mixture.filters):
        cells = faces.cells[faces.component == index][:2000].reshape(-1, *filters.shape)
        terms = np.einsum("ncv,cv->nc", cells[:, root:], filters[root:])
        terms = terms.reshape(len(cells), mixture.parts, geometry.part_side**2).sum(axis=2)
        left, order = list(range(mixture.parts)), []
        while left and len(cells):
            rest = terms[:, left].sum(axis=1, keepdims=True) - terms[:, left]
            order.append(left.pop(int(rest.var(axis=0).argmin())))
        orders.append(order + left)
    return np.array(orders)


def learn_limits(
    faces: Sequence[Examples], mixture: Mixture, cascade: Cascade
) -> NDArray[np.int64]:
    """(components, stages, 2), from the faces that reach the threshold. With a `miss_rate` of 0,
    each limit is their minimum, as in Felzenszwalb et al.; more lets the early stages rise."""
    component, score, traces = (
        np.concatenate([vars(own)[name] for own in faces])
        for name in ("component", "score", "traces")
    )
    stages = traces.shape[1] // 2
    shares = np.outer(1 / np.arange(1, stages + 1), [0.3, 1])
    # The first stages score a root, which has no deformation.
    shares[: 1 if mixture.tailored is None else 2, 0] = 0
    limits = np.full((len(mixture.bias), stages, 2), NO_LIMIT, np.int64)
    for index in np.unique(component):
        scores = score[component == index]
        least = min(cascade.threshold, np.sort(scores)[-_FEWEST_FACES:][0])
        own = traces[component == index][scores >= least].astype(np.int32)
        misses = cascade.miss_rate * len(own) * shares.cumsum() / shares.sum()
        limits[index] = tightest_limits(own, misses).reshape(stages, 2)
    # A detection's own threshold is the last limit.
    limits[:, -1, 1] = NO_LIMIT
    return limits
