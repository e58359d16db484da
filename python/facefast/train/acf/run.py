"""The training loop: rounds of mining and boosting, then the thresholds."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from facefast._native import SCORE_UNIT, Features
from facefast.models.container import Arrays
from facefast.train.acf.boosting import grow, start_booster
from facefast.train.acf.features import feature_settings, fit_lambdas
from facefast.train.acf.forest import Forest
from facefast.train.acf.negatives import Mined, mine
from facefast.train.acf.positives import faces_of_view, sample_positives
from facefast.train.acf.recipe import AcfRecipe, Cascade
from facefast.train.acf.thresholds import learn_rejections
from facefast.train.checkpoints import checkpoint_path, save_checkpoint
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.recipe import RecipeError
from facefast.train.views import mean_face

# Mining has thresholds of its own, so that the recipe's can change without training again. Each
# view takes the first that lets enough false positives through, since looser ones are slower.
_MINING = [Cascade(floor=floor, miss_rate=0.4 * floor) for floor in (0.25, 0.18, 0.13, 0.09, 0.06)]

# A young cascade finds enough in a few photos, and is slow: each tree earns it more.
_FEWEST_PHOTOS, _PHOTOS_A_TREE, _TRIAL_PHOTOS = 400, 60, 250

# The settings that only the last stage reads: changing them keeps the checkpoints.
_FINISHING = {"description", "min_size", "false_weight", "cascade", "rivals", "merging", "styles"}


def train_acf(recipe: AcfRecipe, corpus: Corpus, checkpoints: Path) -> Draft:
    trainer = Trainer(recipe, corpus)
    trainer.boost(checkpoints)
    return trainer.draft([recipe.cascade] * len(recipe.views))


class Trainer:
    def __init__(self, recipe: AcfRecipe, corpus: Corpus) -> None:
        self.recipe, self.corpus = recipe, corpus
        views = range(len(recipe.views))
        self.faces = [faces_of_view(corpus, recipe, view, held_out=False) for view in views]
        held_out = [faces_of_view(corpus, recipe, view, held_out=True) for view in views]
        self.settings = feature_settings(recipe)
        lambdas = fit_lambdas(Features(json.dumps(self.settings)), corpus, self._rng(0))
        self.settings["pyramid"]["lambdas"] = lambdas
        self.features = Features(json.dumps(self.settings))
        count, rng = recipe.boosting.positives // 5 + 1, self._rng(1)
        self.validation = [
            sample_positives(corpus, self.features, recipe, faces, view.roll, count, rng)
            for faces, view in zip(held_out, recipe.views, strict=True)
        ]
        self.forests = [Forest.empty(recipe.boosting.depth) for _ in views]

    def _rng(self, *stage: int) -> np.random.Generator:
        """Each stage has its own stream, so a resumed run draws what an unbroken one would."""
        return np.random.default_rng([self.recipe.seed, *stage])

    def _checkpoint(self, folder: Path, round_: int) -> Path:
        recipe = self.recipe.model_dump(exclude={"data", *_FINISHING})
        recipe["boosting"]["rounds"] = rounds = self.recipe.boosting.rounds[: round_ + 1]
        return checkpoint_path(folder, f"{rounds[-1]}-trees", self.corpus.fingerprint, recipe)

    def boost(self, checkpoints: Path) -> None:
        for round_, trees in enumerate(self.recipe.boosting.rounds):
            path = self._checkpoint(checkpoints, round_)
            if path.exists():
                saved = safetensors.numpy.load(path.read_bytes())
                for view, forest in enumerate(self.forests):
                    forest.arrays = {name: saved[f"view{view}.{name}"] for name in forest.arrays}
                self.corpus.report(f"{trees} trees: resumed from {path}")
                continue
            mined = self._mine(self._rng(2, round_))
            for view in range(len(self.forests)):
                self._grow_view(view, mined, trees, self._rng(3, round_, view))
            arrays = _by_view([forest.arrays for forest in self.forests])
            save_checkpoint(path, arrays)

    def _mine(self, rng: np.random.Generator) -> Mined:
        views, steps = len(self.forests), np.zeros(len(self.forests), int)
        trees = max(forest.count() for forest in self.forests)
        training, source = (
            np.flatnonzero(~self.corpus.held_out),
            self.recipe.boosting.negatives_from,
        )
        if source != "all":
            labelled = np.isin(training, self.corpus.faces.photo)
            if not len(training := training[labelled == (source == "faces")]):
                raise RecipeError("boosting.negatives_from: there are no such photos")
        photos = rng.permutation(training)[: _FEWEST_PHOTOS + _PHOTOS_A_TREE * trees]
        trial, wanted = photos[:_TRIAL_PHOTOS], self.recipe.boosting.negatives
        limit = max(self.recipe.boosting.negatives_a_photo // 2, -(-wanted // len(photos)))
        for _ in _MINING:
            model = self.draft([_MINING[step] for step in steps]).model()
            counts = mine(self.corpus, trial, model, self.recipe, limit, rng).counts(views)
            if not (short := counts / len(trial) < wanted / len(photos)).any():
                break
            steps += short
        return mine(self.corpus, photos, model, self.recipe, limit, rng)

    def _grow_view(self, view: int, mined: Mined, trees: int, rng: np.random.Generator) -> None:
        forest, settings, features = self.forests[view], self.recipe.boosting, self.features
        negatives, least = mined.fetch(features, view, settings.negatives)
        if not (count := len(negatives)):
            self.corpus.report(
                f"{trees} trees, view {view}: no false positive is left to learn from"
            )
            return
        faces, roll = self.faces[view], self.recipe.views[view].roll
        positives = sample_positives(
            self.corpus, features, self.recipe, faces, roll, settings.positives, rng
        )
        seed = int(rng.integers(1 << 62))
        booster = start_booster(forest, positives, negatives, least, settings, seed)
        del positives, negatives
        log_loss = 0.0
        with self.corpus.bar(f"boosting view {view}", trees - forest.count()) as bar:
            for factor in grow(forest, booster, trees, features.shape, settings, rng):
                log_loss += math.log(factor)
                bar.update()
        self.corpus.report(
            f"{trees} trees, view {view}: {count} negatives, loss times {math.exp(log_loss):.3g}"
        )

    def scanner(self, bands: Sequence[Sequence[Cascade | None]]) -> tuple[dict[str, Any], Arrays]:
        """The features, views and trees. Each band of sizes has a cascade for each view, or None
        to leave that view out."""
        views, arrays = [], []
        for view, forest in enumerate(self.forests):
            rejections = np.full((len(bands), forest.count()), np.iinfo(np.int32).max, np.int32)
            low = high = 0
            if forest.count():
                traces = forest.traces(self.validation[view])
                for row, band in zip(rejections, bands, strict=True):
                    if cascade := band[view]:
                        row[:] = learn_rejections(traces, cascade.floor, cascade.miss_rate)
                high = int(traces[:, -1].max())
                low = min(int(rejections[:, -1].min()), high)
            arrays.append(forest.with_rejections(rejections))
            views.append(
                {
                    "frontal": self.recipe.views[view].frontal,
                    "score_range": [low / SCORE_UNIT, (high + 1) / SCORE_UNIT],
                    "styles": {},
                    **mean_face(self.faces[view], self.recipe.views[view].roll),
                }
            )
        if not all(view["shape"] for view in views):
            views = [{**view, "shape": []} for view in views]
        return {"features": self.settings, "views": views}, _by_view(arrays)

    def draft(self, cascades: Sequence[Cascade]) -> Draft:
        scanner, arrays = self.scanner([cascades])
        detector = {
            **scanner,
            "min_size": self.recipe.min_size or self.recipe.window.face_height,
            "rivals": self.recipe.rivals,
            "merging": self.recipe.merging.model_dump(),
        }
        styles = [view["styles"] for view in scanner["views"]]
        return Draft(self.recipe, self.corpus, detector, arrays, styles)


def _by_view(views: list[Arrays]) -> Arrays:
    return {f"view{i}.{name}": a for i, arrays in enumerate(views) for name, a in arrays.items()}
