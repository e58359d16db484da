"""A saved model that training goes on from."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from typing import Any, cast

from facefast import models
from facefast.models.container import Arrays, unpack_model
from facefast.train.draft import Draft
from facefast.train.funnel.recipe import FunnelRecipe, Learned
from facefast.train.recipe import RecipeError

# The settings that the shapes and the meaning of the weights depend on.
_OF_PROPOSER, _OF_NET = ("layers", "head"), ("layers", "side", "color", "bulge")


@dataclass(frozen=True, eq=False)
class Origin:
    """One net of a saved model."""

    arrays: Arrays
    checksum: int
    stages: int
    """How many of the new recipe's stages the net has been through already."""


@dataclass(frozen=True, eq=False)
class Start:
    header: dict[str, Any]
    arrays: Arrays
    recipe: FunnelRecipe
    checksum: int

    @classmethod
    def read(cls, model: str) -> Start:
        data = models.load(model).data
        header, arrays = unpack_model(data)
        if "gate" not in arrays:
            raise RecipeError(
                f"{model}: training can start only from a model of the default pipeline that was "
                "saved in format 2 or later"
            )
        return cls(header, arrays, FunnelRecipe.model_validate(header["recipe"]), zlib.crc32(data))

    def adopted(self, recipe: FunnelRecipe) -> FunnelRecipe:
        """The recipe, with this model's layers and crops in place of its own."""
        if len(recipe.nets) != len(self.recipe.nets):
            raise RecipeError(
                f"{recipe.start} has {len(self.recipe.nets)} nets, and so must the recipe"
            )

        def like(own: Learned, saved: Learned, names: tuple[str, ...]) -> Learned:
            return own.model_copy(update={name: getattr(saved, name) for name in names})

        nets = [like(*pair, _OF_NET) for pair in zip(recipe.nets, self.recipe.nets, strict=True)]
        proposer = like(recipe.proposer, self.recipe.proposer, _OF_PROPOSER)
        return recipe.model_copy(
            update={"proposer": proposer, "nets": nets, "context": self.recipe.context}
        )

    def is_continued_by(self, recipe: FunnelRecipe) -> bool:
        """Whether the recipe is this model's own, with more stages or none."""
        ours, theirs = ([own.proposer, *own.nets] for own in (recipe, self.recipe))
        same = all(
            getattr(recipe, name) == getattr(self.recipe, name)
            for name in ("seed", "data", "weights")
        )
        pairs = zip(ours, theirs, strict=True)
        return same and all(
            own.up_to(len(saved.then)) == saved.model_dump() for own, saved in pairs
        )

    def origins(self, recipe: FunnelRecipe) -> list[Origin]:
        """The proposer's, and then each net's."""
        continued, origins = self.is_continued_by(recipe), []
        for index, saved in enumerate([self.recipe.proposer, *self.recipe.nets]):
            prefix = f"net{index - 1}." if index else ""
            parts = prefix or ("dense.", "gate", "head.")
            arrays = {
                name.removeprefix(prefix): own
                for name, own in self.arrays.items()
                if name.startswith(parts)
            }
            origins.append(Origin(arrays, self.checksum, continued * len(saved.stages)))
        return origins

    def passed_on(self, draft: Draft) -> Draft:
        """A model that went on with this one's recipe has all its stages in its own. Any other
        keeps what its photos may be too few to fit again, and names this one's training sets."""
        recipe, saved = cast("FunnelRecipe", draft.recipe), self.header["detector"]
        if self.is_continued_by(recipe):
            return replace(draft, recipe=recipe.model_copy(update={"start": self.recipe.start}))
        for own, styles in zip(draft.styles, saved["styles"], strict=True):
            own.update(styles)
        draft.detector["gives"] = {
            name: own or saved["gives"][name] for name, own in draft.detector["gives"].items()
        }
        draft.arrays.update({name: own for name, own in self.arrays.items() if name == "shapes"})
        return replace(
            draft, calibration=saved["calibration"], earlier_sets=self.header["trained_on"]
        )
