"""The latent SVM: roots, then parts, then rounds of data-mining (section 3.2.2)."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from facefast._native import Model
from facefast.datasets.photo import Floats
from facefast.evaluate import average_precision
from facefast.train.cdpm.cascade import eigenspace, learn_limits
from facefast.train.cdpm.examples import Examples
from facefast.train.cdpm.mixture import HOG_ONE, REDUCED, VALUES, Mixture
from facefast.train.cdpm.negatives import mine
from facefast.train.cdpm.parts import with_parts
from facefast.train.cdpm.positives import Bound, Positives
from facefast.train.cdpm.recipe import Cascade, CdpmRecipe
from facefast.train.cdpm.svm import Cache
from facefast.train.checkpoints import checkpoint_path, save_checkpoint
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.recipe import Merging
from facefast.train.views import mean_face

# Mining and validation have a cascade of their own, so that the recipe's can change without
# training again.
MINING = Cascade(threshold=-1.002, miss_rate=0.15)
_MERGING = Merging(reranking="none")
_LEARNING = {"seed", "geometry", "components", "positives", "negatives", "svm"}
# The faces that set a cascade's limits: during training, and at the end.
FEW, MANY = 2000, 12_000
# A component that wins fewer faces than the first number is given as many as the second.
_SCARCE, _SCARCE_VIEW = 30, 100
# A component is fading if it wins less than this share of the faces of its view.
_FADING = 0.5


class Trainer:
    def __init__(self, recipe: CdpmRecipe, corpus: Corpus) -> None:
        self.recipe, self.corpus, self.rng = recipe, corpus, np.random.default_rng(recipe.seed)
        self.positives = Positives.draw(corpus, recipe, self.rng)
        self.order = self.rng.permutation(len(self.positives))
        self.views = [
            mean_face(self.positives.faces[self.positives.view == i], 0)
            for i in range(len(recipe.components))
        ]
        shape = (len(self.views), recipe.geometry.rows * recipe.geometry.columns, VALUES)
        self.basis: Floats = np.zeros((VALUES, REDUCED), np.float32)
        # Without weights, a face is placed where its label is.
        blank = Mixture.of_roots(np.zeros(shape, np.float32))
        self.labelled = self.place(blank, self.sample(FEW), own_view=True)
        self.basis = eigenspace([self.labelled])
        center = np.rint(self.labelled.cells.reshape(-1, VALUES).mean(axis=0)).astype(np.uint8)
        self.cache = Cache(recipe.svm, center, len(self.positives))

    def learn(self, checkpoints: Path) -> Mixture:
        """The mixture of the round with the best validation AP."""
        causes = self.recipe.model_dump(include=_LEARNING)
        del causes["svm"]["min_rounds"], causes["svm"]["max_rounds"]
        settings, rounds, precisions = self.recipe.svm, list[Mixture](), list[float]()

        def path(round_: int) -> Path:
            return checkpoint_path(checkpoints, f"round{round_}", self.corpus.fingerprint, causes)

        # The support vectors are large, so only those of the last round are kept.
        def support(round_: int) -> Path:
            return path(round_).with_suffix(".support")

        while len(rounds) < settings.max_rounds:
            round_ = len(rounds) + 1
            if not path(round_).exists():
                self.rng = np.random.default_rng([self.recipe.seed, round_])
                if rounds and not self.cache.negatives:
                    self.cache.restore(safetensors.numpy.load_file(support(round_ - 1)))
                mixture = self._round(rounds[-1] if rounds else self._start(), round_)
                saved = vars(mixture) | {"precision": np.array([self._validate(mixture)])}
                save_checkpoint(support(round_), self.cache.arrays())
                save_checkpoint(path(round_), saved)
                support(round_ - 1).unlink(missing_ok=True)
            saved = safetensors.numpy.load_file(path(round_))
            precisions.append(float(saved.pop("precision")[0]))
            rounds.append(Mixture(**saved))
            self.corpus.report(f"round {round_}: validation AP {precisions[-1]:.4f}")
            if round_ >= settings.min_rounds and precisions[-1] <= max(precisions[:-1], default=0):
                break
        return rounds[int(np.argmax(precisions))]

    def _start(self) -> Mixture:
        """Roots from the easy positives of their own views, and parts from the roots."""
        labelled, count = self.labelled, len(self.views)
        cells = labelled.cells.reshape(len(labelled), -1, VALUES)
        own = [cells[labelled.component == i] for i in range(count)]
        means = np.array([part.sum(axis=0) / (len(part) + 1) for part in own])
        roots = (means - means.mean(axis=1, keepdims=True)) / HOG_ONE
        mixture = self.normalized(Mixture.of_roots(roots.astype(np.float32)))
        blank, easy = Mixture.of_roots(0 * mixture.filters), self.sample(MANY)
        for latent in (False, True):
            self.cache.positives = []
            self.cache.add(self.place(mixture if latent else blank, easy, own_view=True))
            mixture = self.bootstrap(mixture, own_view=True)
        mixture = with_parts(self.normalized(mixture), self.recipe.geometry, self.rng)
        self.cache = Cache(self.recipe.svm, self.cache.center, len(self.positives))
        return self.normalized(mixture)

    def _round(self, mixture: Mixture, round_: int) -> Mixture:
        """Easy positives, hard positives and hard negatives. A face must stay with the component
        of its view in the first round, and later if that component is fading."""
        settings = self.recipe.positives
        own_view = round_ == 1 or self._fading(mixture)[self.positives.view]
        self.cache.positives = []
        faces = self.place(mixture, self.sample(None), own_view, settings.hard_overlap)
        least = float(np.quantile(faces.score, settings.outliers))
        easy = (faces.overlap >= settings.easy_overlap) & (faces.score >= least)
        hard, used = faces.identity[~easy], int(easy.sum())
        self.cache.add(faces[easy])
        del faces
        if len(hard):
            mixture = self.cache.solve(mixture) if self.cache.negatives else mixture
            faces = self.place(mixture, hard, own_view, settings.hard_overlap)
            outliers = int(settings.outliers * (used + len(hard)))
            if len(faces := faces[np.sort(np.argsort(faces.score, kind="stable")[outliers:])]):
                self.cache.add(faces)
            used += len(faces)
        mixture = self.cache.solve(mixture) if self.cache.negatives else mixture
        mixture = self.bootstrap(mixture, own_view)
        self.corpus.report(
            f"round {round_}: {used / len(self.positives):.1%} of the positives in use, "
            f"{easy.mean():.1%} easy; {self.cache.support_vectors()} support vectors"
        )
        return mixture

    def _fading(self, mixture: Mixture) -> NDArray[np.bool_]:
        """For each component, whether the others are taking its faces. With fewer faces it would
        score lower still, and end with none."""
        faces = self.place(mixture, self.sample(FEW), own_view=False)
        views, count = self.positives.view[faces.identity], len(self.views)
        kept = np.bincount(views[faces.component == views], minlength=count)
        return np.asarray(kept < _FADING * np.bincount(views, minlength=count))

    def bootstrap(self, mixture: Mixture, own_view: Bound) -> Mixture:
        """Fills the cache with hard negatives and solves, until the photos run out."""
        settings = self.recipe.negatives
        training = self.rng.permutation(np.flatnonzero(~self.corpus.held_out))
        photos: Iterator[int] = iter(training[: settings.photos].tolist())
        for _ in range(settings.refills if mixture.parts else -(-settings.refills // 2)):
            faces = self.place(mixture, self.sample(FEW), own_view)
            model = self._model(mixture, MINING, faces, settings.levels_per_octave)
            if (negatives := mine(self.corpus, photos, model, self.recipe, self.rng)) is None:
                break
            self.cache.add(negatives)
            mixture = self.cache.solve(mixture)
        return mixture

    def sample(self, count: int | None) -> NDArray[np.intp]:
        return np.sort(self.order[:count])

    def place(
        self,
        mixture: Mixture,
        rows: NDArray[np.intp],
        own_view: Bound,
        overlap: float | None = None,
    ) -> Examples:
        model = self.draft(mixture, MINING).model()
        overlap = overlap or self.recipe.positives.easy_overlap
        return self.positives.place(model, rows, overlap, own_view)

    def normalized(self, mixture: Mixture) -> Mixture:
        faces = self.place(mixture, self.sample(FEW), own_view=True)
        return mixture.normalized(faces.component, faces.score)

    def limits(self, mixture: Mixture, cascade: Cascade, faces: Examples) -> NDArray[np.int64]:
        """A component that wins few of the faces also gets those of its own view. Without limits it
        would be scored densely, and take longer than all the others."""
        won = np.bincount(faces.component, minlength=len(self.views))
        views = self.positives.view[self.order]
        rows = [
            self.order[views == index][:_SCARCE_VIEW] for index in np.flatnonzero(won < _SCARCE)
        ]
        overlap = self.recipe.positives.hard_overlap
        more = [self.place(mixture, np.sort(np.concatenate(rows)), True, overlap)] if rows else []
        return learn_limits([faces, *more], mixture, cascade)

    def _model(self, mixture: Mixture, cascade: Cascade, faces: Examples, levels: int) -> Model:
        draft = self.draft(mixture, cascade, self.limits(mixture, cascade, faces))
        draft.detector["geometry"]["levels_per_octave"] = levels
        return draft.model()

    def _validate(self, mixture: Mixture) -> float:
        faces, geometry = self.place(mixture, self.sample(FEW), False), self.recipe.geometry
        model = self._model(mixture, MINING, faces, geometry.levels_per_octave)
        return average_precision(
            (photo.from_height(geometry.face_height), found["boxes"], found["score"])
            for photo, found in self.corpus.search_held_out("validating", model)
        )

    def draft(
        self,
        mixture: Mixture,
        cascade: Cascade,
        limits: NDArray[Any] | None = None,
        boxes: Floats | None = None,
    ) -> Draft:
        recipe, unit = self.recipe, mixture.unit
        has_points = all(view["shape"] for view in self.views)
        components = [
            {
                "yaw": view["yaw"],
                "frontal": own.frontal,
                "aspect": view["adjustment"]["width"],
                "bias": round(float(bias) * unit),
                "shape": view["shape"] if has_points else [],
                "styles": {},
            }
            for view, own, bias in zip(self.views, recipe.components, mixture.bias, strict=True)
        ]
        detector = {
            "min_size": recipe.min_size or recipe.geometry.face_height,
            "geometry": recipe.geometry.model_dump() | {"parts": mixture.parts},
            "components": components,
            "unit": unit,
            "threshold": cascade.threshold,
            "dense": not cascade.enabled,
            "tailored_root": mixture.tailored is not None,
            "merging": _MERGING.model_dump(),
        }
        arrays = mixture.arrays(self.basis, limits, boxes)
        styles = [component["styles"] for component in components]
        return Draft(recipe, self.corpus, detector, arrays, styles, mirrored=False)
