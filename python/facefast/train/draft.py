"""The last step for every kind of model: annotation styles, mean shapes and calibration."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facefast._native import Model
from facefast.datasets import DatasetError, Photo, read_fddb, read_labels
from facefast.evaluate import voc
from facefast.evaluate.styles import fit_style
from facefast.image import load
from facefast.models.container import Arrays, pack_model
from facefast.train.calibration import IDENTITY, fit_calibration
from facefast.train.corpus import Corpus
from facefast.train.recipe import Recipe, Style
from facefast.train.shapes import mean_shapes


def read_style(style: Style, root: Path) -> Sequence[Photo]:
    path = root / style.path
    photos = read_fddb(path, style.fddb_folds) if style.fddb_folds else read_labels(path)
    if not any(len(photo.boxes) for photo in photos):
        raise DatasetError(f"{path}: no face is labelled")
    return photos


@dataclass(frozen=True, eq=False)
class Draft:
    """A model that runs, but gives raw scores and its training data's boxes alone."""

    recipe: Recipe
    corpus: Corpus
    detector: dict[str, Any]
    arrays: Arrays
    styles: list[dict[str, Any]]
    """The table inside `detector` that holds each view's styles."""
    mirrored: bool = True
    """Whether each view also runs as its mirror image."""
    calibration: Mapping[str, float] | None = None
    """One to keep, in place of a fitted one."""
    temperature: float = 1
    """Divides the log-odds of a fitted calibration."""
    log_odds: bool = False
    """Whether the scores are log-odds already, so that a calibration must not bend them."""
    earlier_sets: Sequence[Mapping[str, Any]] = ()
    """What the model that training started from was trained on."""

    def pack(self, calibration: Mapping[str, float] = IDENTITY) -> bytes:
        header = {
            "kind": self.recipe.kind,
            "detector": {**self.detector, "calibration": calibration},
            "recipe": self.recipe.model_dump(),
            "trained_on": [*self.earlier_sets, *self.corpus.summary],
        }
        return pack_model(header, self.arrays)

    def model(self) -> Model:
        return Model(self.pack())

    def finish(self, styles: Mapping[str, Sequence[Photo]]) -> bytes:
        """The bytes of the model file."""
        model, corpus = self.model(), self.corpus
        for name, photos in styles.items():
            found = corpus.map(f"fitting {name}", lambda p: model.search(load(p.path)), photos)
            tables = [np.column_stack([own["boxes"], own["score"], own["view"]]) for own in found]
            adjustments = fit_style(photos, tables, len(self.styles), self.mirrored)
            for table, adjustment in zip(self.styles, adjustments, strict=True):
                table[name] = adjustment

        shapes = mean_shapes(model, corpus, len(self.styles) * (1 + self.mirrored))
        if shapes is not None:
            self.arrays["shapes"] = shapes

        return self.pack(self.calibration or self._calibration(model))

    def _calibration(self, model: Model) -> dict[str, float]:
        judged = [
            np.column_stack([found["score"], voc.match(found["boxes"], photo)])
            for photo, found in self.corpus.search_held_out("calibrating", model)
        ]
        scores, outcomes = np.concatenate([np.zeros((0, 2)), *judged]).T
        counted = outcomes != voc.IGNORED
        calibration = fit_calibration(scores[counted], outcomes[counted] == voc.TRUE, self.log_odds)
        calibration["intercept"] -= math.log(self.recipe.false_weight)
        return calibration | {
            name: calibration[name] / self.temperature for name in ("slope", "intercept")
        }
