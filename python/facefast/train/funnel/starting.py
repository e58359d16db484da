"""A saved model that training goes on from."""

from __future__ import annotations

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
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
    stages: int = 0
    """How many of the new recipe's stages the net has been through already."""
    teaches: bool = False
    """Whether it may know what the new photos have no labels for."""


def first_nets(path: Path, recipe: FunnelRecipe) -> list[Origin | None]:
    """The nets of a funnel of any format, as first weights for a recipe with the same layers.
    The recipe's further nets have none."""
    data = models.load(path).data
    (header, arrays), checksum = unpack_model(data), zlib.crc32(data)
    count = min(len(recipe.nets), len(header["detector"].get("nets", [None])))
    origins = [Origin(_part(arrays, f"net{i}."), checksum) for i in range(count)]
    for index, (net, origin) in enumerate(zip(recipe.nets, origins, strict=False)):
        depths = [net.depth, *(channels for _, _, channels in net.layers)]
        shapes = {
            f"{i}.weights": (depths[i + 1], k, k, depths[i])
            for i, (k, _, _) in enumerate(net.layers)
        }
        if shapes != {name: own.shape for name, own in origin.arrays.items() if "weights" in name}:
            raise RecipeError(f"{path} has no net {index} with the recipe's layers")
    return [*origins, *[None] * (len(recipe.nets) - count)]


def _part(arrays: Arrays, prefix: str) -> Arrays:
    return {
        name.removeprefix(prefix): own for name, own in arrays.items() if name.startswith(prefix)
    }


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
        """The recipe, with this model's layers and crops in place of its own. The settings of
        its last net also serve for any further nets of the model."""
        if (further := len(self.recipe.nets) - len(recipe.nets)) < 0:
            raise RecipeError(f"{recipe.start} has fewer nets than the recipe")

        def like(own: Learned, saved: Learned, names: tuple[str, ...]) -> Learned:
            return own.model_copy(update={name: getattr(saved, name) for name in names})

        pairs = zip(recipe.nets + further * recipe.nets[-1:], self.recipe.nets, strict=True)
        nets = [like(*pair, _OF_NET) for pair in pairs]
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
        continued, saved = self.is_continued_by(recipe), [self.recipe.proposer, *self.recipe.nets]
        parts = [
            {
                name: own
                for name, own in self.arrays.items()
                if name.startswith(("dense.", "gate", "head.", "focus."))
            }
        ]
        parts += [_part(self.arrays, f"net{i}.") for i in range(len(recipe.nets))]
        pairs = zip(parts, saved, strict=True)
        return [
            Origin(part, self.checksum, continued * len(own.stages), not continued)
            for part, own in pairs
        ]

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
