"""Turns a detector's score into the chance that a detection is a face."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from facefast.datasets.photo import Floats

IDENTITY = {"knee": 1.0, "slope": 1.0, "intercept": 0.0}


def fit_calibration(scores: Floats, is_face: NDArray[np.bool_], straight: bool) -> dict[str, float]:
    """Platt's sigmoid of `asinh(score / knee)`, which is linear or logarithmic as the knee is
    high or low. A `straight` one has the highest knee. One made-up miss and one made-up hit at the
    ends keep a one-sided sample usable."""
    ends = [scores.min(initial=0) - 0.01, scores.max(initial=1) + 0.01]
    x, y = np.append(scores, ends).astype(np.float64), np.append(is_face, [False, True])
    fits = []
    for knee in x.std() * np.logspace(-3, 1, 9)[-1 if straight else 0 :]:
        bent = np.arcsinh(x / knee)[:, None]
        model = LogisticRegression(C=100).fit(bent / bent.std(), y)
        slope = max(float(model.coef_[0, 0] / bent.std()), 1e-3)
        loss = log_loss(y, model.predict_proba(bent / bent.std()))
        fits.append((loss, float(knee), slope, float(model.intercept_[0])))
    return dict(zip(IDENTITY, min(fits)[1:], strict=True))
