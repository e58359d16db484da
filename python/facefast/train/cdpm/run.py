"""Trains a mixture, and makes a cascade of it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from facefast.datasets.photo import Floats
from facefast.train.cdpm.boxes import fit_boxes
from facefast.train.cdpm.cascade import eigenspace, part_order
from facefast.train.cdpm.mixture import VALUES, Mixture
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.cdpm.svm import Cache
from facefast.train.cdpm.trainer import FEW, MANY, MINING, Trainer
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.views import mean_face


def train_cdpm(recipe: CdpmRecipe, corpus: Corpus, checkpoints: Path) -> Draft:
    trainer = Trainer(recipe, corpus)
    return _finish(trainer, trainer.learn(checkpoints))


def _finish(trainer: Trainer, mixture: Mixture) -> Draft:
    """The cascade. Post-optimisation (section 2.2) takes its eigenspace from the labelled and
    all latent positives, and not from the easy latent ones alone."""
    settings, cascade, rows = trainer.recipe.positives, trainer.recipe.cascade, trainer.sample(MANY)
    faces = trainer.place(mixture, trainer.sample(FEW), False, settings.hard_overlap)
    easy = faces[faces.overlap >= min(settings.easy_overlap, faces.overlap.max())]
    trainer.basis = eigenspace([trainer.labelled, faces] if cascade.post_optimization else [easy])
    geometry = trainer.recipe.geometry
    mixture = mixture.reordered(part_order(mixture, faces, geometry), geometry)
    mixture = replace(
        mixture, tailored=_tailor(trainer, mixture) if cascade.tailored_root else None
    )
    faces = trainer.place(mixture, rows, False, settings.hard_overlap)
    limits = trainer.limits(mixture, cascade, faces)
    boxes = fit_boxes(faces, trainer.positives.boxes[faces.identity], len(trainer.views))
    draft = trainer.draft(mixture, cascade, limits, boxes)
    draft.detector["merging"] = trainer.recipe.merging.model_dump()
    draft.detector["geometry"]["levels_per_octave"] = cascade.levels_per_octave
    # Faces have changed component since their views were drawn.
    for index, component in enumerate(draft.detector["components"]):
        if len(own := faces.identity[faces.component == index]):
            mean = mean_face(trainer.positives.faces[own], 0)
            component["yaw"] = mean["yaw"]
            if component["shape"] and mean["shape"]:
                component["shape"] = mean["shape"]
    return draft


def _tailor(trainer: Trainer, mixture: Mixture) -> Floats:
    """Roots that find, by themselves, the places where the whole mixture puts the faces."""
    trainer.rng = np.random.default_rng([trainer.recipe.seed, 0])
    root = trainer.recipe.geometry.rows * trainer.recipe.geometry.columns
    faces = trainer.place(
        mixture, trainer.sample(2 * MANY), False, trainer.recipe.positives.hard_overlap
    )
    faces = faces[faces.score >= min(MINING.threshold, float(np.median(faces.score)))]
    trainer.cache = Cache(trainer.recipe.svm, trainer.cache.center, len(trainer.positives))
    trainer.cache.add(
        replace(faces, cells=faces.cells[:, : root * VALUES].copy(), shifts=faces.shifts[:, :0])
    )
    roots = trainer.normalized(Mixture.of_roots(mixture.filters[:, :root]))
    for _ in range(2):
        roots = trainer.bootstrap(roots, own_view=False)
    return roots.filters
