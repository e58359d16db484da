"""Predicts a face's box from where its parts went (Felzenszwalb et al., 2010, section 7.1)."""

from __future__ import annotations

import numpy as np

from facefast.datasets.photo import Floats
from facefast.train.cdpm.examples import Examples

_RIDGE = 30.0


def fit_boxes(faces: Examples, labelled: Floats, components: int) -> Floats:
    """For each component, from the parts' shifts and a constant to a box's shift and stretch."""
    size, change = faces.boxes[:, 2:] - faces.boxes[:, :2], labelled - faces.boxes
    targets = np.hstack([(change[:, 2:] + change[:, :2]) / 2, change[:, 2:] - change[:, :2]])
    targets /= np.tile(size, 2)
    inputs, fits = np.column_stack([faces.shifts, np.ones(len(faces))]), []
    for index in range(components):
        x, y = inputs[faces.component == index], targets[faces.component == index]
        fits.append(np.linalg.solve(x.T @ x + _RIDGE * np.eye(x.shape[1]), x.T @ y))
    return np.array(fits, np.float32)
