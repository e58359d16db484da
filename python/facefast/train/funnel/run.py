"""The order of training: the proposer, and then each net on its guesses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from facefast._support.extras import needing
from facefast.models.container import Arrays
from facefast.train.corpus import Corpus
from facefast.train.draft import Draft
from facefast.train.funnel.assembly import assemble
from facefast.train.funnel.recipe import FunnelRecipe
from facefast.train.funnel.starting import Origin, Start, first_nets
from facefast.train.funnel.timetable import Timetable

if TYPE_CHECKING:
    from torch import nn


def train_funnel(
    recipe: FunnelRecipe, corpus: Corpus, checkpoints: Path
) -> Callable[[FunnelRecipe], Draft]:
    """Gives the model for this recipe, or for any that differs only in how its nets are run."""
    with needing("train-nets"):
        from facefast.train.funnel.proposer import ProposerCourse
        from facefast.train.funnel.refiner import Earlier, RefinerCourse, TeacherCourse

    start = Start.read(recipe.start) if recipe.start else None
    recipe = start.adopted(recipe) if start else recipe
    origins: Sequence[Origin | None] = [None] * (1 + len(recipe.nets))
    if start:
        origins = start.origins(recipe)
    elif recipe.nets_from:
        origins = [None, *first_nets(corpus.root / recipe.nets_from, recipe)]
    timetable = Timetable(recipe)

    @cache
    def proposer(stage: int | None) -> Arrays:
        return ProposerCourse(corpus, checkpoints, recipe, origins[0]).fit(timetable, stage)

    def net(index: int, stage: int | None = None) -> Arrays:
        own = recipe.nets[index], earlier, origins[1 + index]
        return RefinerCourse(corpus, checkpoints, recipe, *own).fit(timetable, stage)

    @cache
    def teacher() -> nn.Module:
        assert recipe.teacher
        course = TeacherCourse(corpus, checkpoints, recipe, recipe.teacher, earlier)
        course.reach(timetable, len(recipe.teacher.then))
        return course.network

    earlier = Earlier(proposer, cache(partial(net, 0, 0)), teacher)
    last, nets = proposer(None), [net(index) for index in range(len(recipe.nets))]

    def draft(settings: FunnelRecipe) -> Draft:
        own = assemble(recipe.run_as(settings), corpus, last, nets)
        return start.passed_on(own) if start else own

    return draft
