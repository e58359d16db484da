"""The first parts: where a Gaussian mixture finds the root's positive energy (section 2.1.1.1)."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import zoom
from sklearn.mixture import GaussianMixture

from facefast.train.cdpm.mixture import VALUES, Mixture
from facefast.train.cdpm.recipe import Geometry

_FIRST_DEFORMATION = (0.01, 0, 0.01, 0)
_DRAWS = 4000


def with_parts(roots: Mixture, geometry: Geometry, rng: np.random.Generator) -> Mixture:
    """Each part starts as its piece of the root, at twice the resolution."""
    side, filters, anchors = geometry.part_side, [], []
    for root in roots.filters:
        grid = root.reshape(geometry.rows, geometry.columns, VALUES)
        fine = zoom(grid, (2, 2, 1), order=1, mode="nearest", grid_mode=True)
        fine[..., -1] = 0
        energy = (fine.clip(0).astype(np.float64) ** 2).sum(axis=2) ** 2 + 1e-30
        cells = rng.choice(energy.size, _DRAWS, p=(energy / energy.sum()).ravel())
        points = np.column_stack(np.unravel_index(cells, energy.shape)) + rng.random((_DRAWS, 2))
        mixture = GaussianMixture(geometry.parts, covariance_type="tied", n_init=3, random_state=0)
        corners = np.rint(mixture.fit(points).means_ - side / 2).astype(int)
        corners = corners.clip(0, np.subtract(energy.shape, side))
        pieces = [fine[y : y + side, x : x + side].reshape(-1, VALUES) for y, x in corners]
        # Four cells stand for one of the root's.
        filters.append(np.vstack([root, *(piece / 4 for piece in pieces)]))
        anchors.append(corners[:, ::-1])
    costs = np.tile(np.array(_FIRST_DEFORMATION, np.float32), (len(filters), geometry.parts, 1))
    return Mixture(np.stack(filters), roots.bias, np.array(anchors, np.uint8), costs, roots.filters)
