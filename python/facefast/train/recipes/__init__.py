"""Reads recipe files. The shipped ones lie beside this module."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facefast.datasets.validation import explain
from facefast.train.acf.features import feature_settings
from facefast.train.acf.recipe import AcfRecipe
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.funnel.recipe import FunnelRecipe
from facefast.train.landmarks.recipe import LandmarkRecipe
from facefast.train.recipe import RecipeError

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

AnyRecipe = AcfRecipe | CdpmRecipe | FunnelRecipe | LandmarkRecipe
_KINDS: dict[str, type[AnyRecipe]] = {
    "acf": AcfRecipe,
    "cdpm": CdpmRecipe,
    "funnel": FunnelRecipe,
    "landmarks": LandmarkRecipe,
}


def read_recipe(recipe: str | os.PathLike[str]) -> AnyRecipe:
    """A recipe by path, or a shipped one by name."""
    path = SHIPPED.get(recipe, Path(recipe)) if isinstance(recipe, str) else Path(recipe)
    if not path.is_file():
        raise RecipeError(f"{path} is neither a file nor a shipped recipe ({', '.join(SHIPPED)})")
    settings = _with_base(path)
    if (kind := _KINDS.get(str(settings.get("kind")))) is None:
        raise RecipeError(f"{path}: needs a base, or a kind: {' or '.join(_KINDS)}")
    try:
        checked = kind.model_validate(settings)
    except ValidationError as error:
        raise RecipeError(f"{path}: {explain(error)}") from None
    if isinstance(checked, AcfRecipe | FunnelRecipe):
        feature_settings(checked if isinstance(checked, AcfRecipe) else checked.proposer_recipe())
    return checked


def _with_base(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise RecipeError(f"{path}: not TOML in UTF-8: {error}") from None
    if (base := settings.pop("base", None)) is None:
        return settings
    if str(base) not in SHIPPED:
        raise RecipeError(f"{path}: base must be a shipped recipe ({', '.join(SHIPPED)})")
    inherited = _with_base(SHIPPED[base])
    if "data" in settings:
        # The base's paths mean nothing in another data folder.
        inherited = {key: own for key, own in inherited.items() if key not in ("data", "styles")}
    return dict(_merged(inherited, settings))


def _merged(base: Any, own: Any) -> Any:
    """Tables are merged key by key; anything else is replaced whole."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: _merged(base.get(key), value) for key, value in own.items()}
