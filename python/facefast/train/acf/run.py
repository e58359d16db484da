"""The training loop: rounds of mining and boosting, then thresholds, styles and calibration."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from tqdm import tqdm

from facefast._native import SCORE_UNIT, Features, Model, __version__
from facefast.datasets import Photo
from facefast.evaluate import voc
from facefast.image import load
from facefast.train.acf.boosting import grow, start_booster
from facefast.train.acf.features import feature_settings, fit_lambdas
from facefast.train.acf.forest import Forest
from facefast.train.acf.negatives import Mined, mine
from facefast.train.acf.positives import faces_of_view, sample_positives
from facefast.train.acf.styles import fit_style, read_style
from facefast.train.acf.thresholds import learn_rejections
from facefast.train.calibration import IDENTITY, fit_calibration
from facefast.train.corpus import Corpus, FaceTable
from facefast.train.files import pack_model, write_atomically
from facefast.train.recipe import Cascade, Recipe

# Mining has thresholds of its own, so that the recipe's can change without training again. Each
# view takes the first that lets enough false positives through, since looser ones are slower.
_MINING = [Cascade(floor=floor, miss_rate=0.4 * floor) for floor in (0.25, 0.18, 0.13, 0.09, 0.06)]

# A young cascade finds enough in a few photos, and is slow: each tree earns it more.
_FEWEST_PHOTOS, _PHOTOS_A_TREE, _TRIAL_PHOTOS = 400, 60, 250

# The settings that only the last stage reads: changing them keeps the checkpoints.
_FINISHING = {"description", "min_size", "cascade", "merging", "styles"}


def train_acf(recipe: Recipe, root: Path, checkpoints: Path, progress: bool) -> bytes:
    """The bytes of the trained model."""
    feature_settings(recipe)
    styles = {name: read_style(style, root) for name, style in recipe.styles.items()}
    trainer = Trainer(recipe, Corpus(recipe.data, root, progress))
    trainer.boost(checkpoints)
    return trainer.finish(styles)


class Trainer:
    def __init__(self, recipe: Recipe, corpus: Corpus) -> None:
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
        """Named after all that the round depends on, so other runs' rounds are never taken."""
        recipe = self.recipe.model_dump(exclude=_FINISHING)
        recipe["boosting"]["rounds"] = rounds = self.recipe.boosting.rounds[: round_ + 1]
        key = json.dumps([__version__, self.corpus.fingerprint, recipe]).encode()
        return folder / f"{rounds[-1]}-trees-{hashlib.sha256(key).hexdigest()[:16]}.safetensors"

    def boost(self, checkpoints: Path) -> None:
        checkpoints.mkdir(parents=True, exist_ok=True)
        for round_, trees in enumerate(self.recipe.boosting.rounds):
            path = self._checkpoint(checkpoints, round_)
            if path.exists():
                saved = safetensors.numpy.load(path.read_bytes())
                for view, forest in enumerate(self.forests):
                    forest.arrays = {name: saved[f"view{view}.{name}"] for name in forest.arrays}
                self._report(f"{trees} trees: resumed from {path}")
                continue
            mined = self._mine(self._rng(2, round_))
            for view in range(len(self.forests)):
                self._grow_view(view, mined, trees, self._rng(3, round_, view))
            arrays = _by_view([forest.arrays for forest in self.forests])
            write_atomically(path, safetensors.numpy.save(arrays))

    def _mine(self, rng: np.random.Generator) -> Mined:
        views, steps = len(self.forests), np.zeros(len(self.forests), int)
        trees, training = (
            max(f.count() for f in self.forests),
            np.flatnonzero(~self.corpus.held_out),
        )
        photos = rng.permutation(training)[: _FEWEST_PHOTOS + _PHOTOS_A_TREE * trees]
        trial, wanted = photos[:_TRIAL_PHOTOS], self.recipe.boosting.negatives
        for _ in _MINING:
            model = Model(self._pack(*self._cascades([_MINING[step] for step in steps])))
            limit = max(self.recipe.boosting.negatives_a_photo // 2, -(-wanted // len(photos)))
            counts = mine(self.corpus, trial, model, self.recipe, limit, rng).counts(views)
            if not (short := counts / len(trial) < wanted / len(photos)).any():
                break
            steps += short
        return mine(self.corpus, photos, model, self.recipe, limit, rng)

    def _grow_view(self, view: int, mined: Mined, trees: int, rng: np.random.Generator) -> None:
        forest, settings, features = self.forests[view], self.recipe.boosting, self.features
        negatives, least = mined.fetch(features, view, settings.negatives)
        if not (count := len(negatives)):
            self._report(f"{trees} trees, view {view}: no false positive is left to learn from")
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
        self._report(
            f"{trees} trees, view {view}: {count} negatives, loss times {math.exp(log_loss):.3g}"
        )

    def _report(self, line: str) -> None:
        if self.corpus.progress:
            tqdm.write(line)

    def _cascades(self, cascades: list[Cascade]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """The detector's settings and arrays, with thresholds but no styles or calibration."""
        views, arrays = [], []
        for view, (forest, cascade) in enumerate(zip(self.forests, cascades, strict=True)):
            rejections, low, high = np.zeros(0, np.int32), 0, 0
            if forest.count():
                traces = forest.traces(self.validation[view])
                rejections = learn_rejections(traces, cascade.floor, cascade.miss_rate)
                low, high = int(rejections[-1]), int(traces[:, -1].max())
            arrays.append(forest.with_rejections(rejections))
            views.append(
                {
                    "frontal": self.recipe.views[view].frontal,
                    "score_range": [low / SCORE_UNIT, (high + 1) / SCORE_UNIT],
                    "styles": {},
                    **_mean_face(self.faces[view], self.recipe.views[view].roll),
                }
            )
        if not all(view["shape"] for view in views):
            views = [{**view, "shape": []} for view in views]
        detector = {
            "features": self.settings,
            "min_size": self.recipe.min_size or self.recipe.window.face_height,
            "views": views,
            "merging": self.recipe.merging.model_dump(),
            "calibration": IDENTITY,
        }
        return detector, _by_view(arrays)

    def _pack(self, detector: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> bytes:
        header = {
            "kind": "acf",
            "detector": detector,
            "recipe": self.recipe.model_dump(),
            "trained_on": self.corpus.summary,
        }
        return pack_model(header, arrays)

    def finish(self, styles: dict[str, Sequence[Photo]]) -> bytes:
        detector, arrays = self._cascades([self.recipe.cascade] * len(self.forests))
        model, corpus = Model(self._pack(detector, arrays)), self.corpus
        for name, photos in styles.items():
            found = corpus.map(
                f"fitting style {name}", lambda p: model.search(load(p.path)), photos
            )
            adjustments = fit_style(photos, list(found), len(self.forests))
            for view, adjustment in zip(detector["views"], adjustments, strict=True):
                view["styles"][name] = adjustment

        def judge(photo: int) -> NDArray[Any]:
            found = model.search(corpus.pixels(photo))
            return np.column_stack([found[:, 4], voc.match(found[:, :4], corpus.photos[photo])])

        held_out = np.flatnonzero(corpus.held_out).tolist()
        scores, outcomes = np.concatenate(list(corpus.map("calibrating", judge, held_out))).T
        counted = outcomes != voc.IGNORED
        detector["calibration"] = fit_calibration(scores[counted], outcomes[counted] == voc.TRUE)
        return self._pack(detector, arrays)


def _by_view(views: list[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {f"view{i}.{name}": a for i, arrays in enumerate(views) for name, a in arrays.items()}


def _mean_face(faces: FaceTable, roll: float) -> dict[str, Any]:
    """A view's yaw, the proportions of its box, and its mean shape if its faces have points."""
    width, height = faces.sizes.T
    aspect = round(float(np.median(width / height).clip(0.2, 3)), 4)
    shapes = faces.shape[~np.isnan(faces.shape).any(axis=(1, 2))].astype(np.float64)
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    shapes = shapes @ np.array([[cos, sin * aspect], [-sin / aspect, cos]])
    return {
        "roll": roll,
        "yaw": round(float(faces.yaw.mean()), 1),
        "adjustment": {"dx": 0, "dy": 0, "width": aspect, "height": 1},
        "shape": shapes.mean(axis=0).round(4).tolist() if len(shapes) else [],
    }
