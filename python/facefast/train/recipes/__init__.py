"""Reads recipe files. The shipped ones lie beside this module."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from facefast.datasets.text import read_text
from facefast.datasets.validation import explain
from facefast.train.acf.features import feature_settings
from facefast.train.acf.recipe import AcfRecipe
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.funnel.recipe import FunnelRecipe
from facefast.train.landmarks.recipe import LandmarkRecipe
from facefast.train.recipe import BACKSLASHES, RecipeError

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

AnyRecipe = AcfRecipe | CdpmRecipe | FunnelRecipe | LandmarkRecipe
_KINDS: dict[str, type[AnyRecipe]] = {
    "acf": AcfRecipe,
    "cdpm": CdpmRecipe,
    "funnel": FunnelRecipe,
    "landmarks": LandmarkRecipe,
}

_OF_ITS_DATA = ("data", "styles", "weights", "nets_from", "variants")


def read_recipe(
    recipe: str | os.PathLike[str], changes: Mapping[str, Any] | None = None
) -> AnyRecipe:
    """A recipe by path, or a shipped one by name."""
    path = SHIPPED.get(recipe, Path(recipe)) if isinstance(recipe, str) else Path(recipe)
    if not path.is_file():
        raise RecipeError(f"{path} is neither a file nor a shipped recipe ({', '.join(SHIPPED)})")
    settings = _changed(_with_base(path), dict(changes or {}))
    if (kind := _KINDS.get(str(settings.get("kind")))) is None:
        raise RecipeError(f"{path}: needs a base, or a kind: {' or '.join(_KINDS)}")
    try:
        checked = kind.model_validate(settings)
    except ValidationError as error:
        raise RecipeError(f"{path}: {explain(error)}") from None
    if isinstance(checked, AcfRecipe):
        feature_settings(checked)
    return checked


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text := read_text(path))
    except tomllib.TOMLDecodeError as error:
        hint = f"; {BACKSLASHES}" if "\\" in text else ""
        raise RecipeError(f"{path}: not TOML: {error}{hint}") from None


def _with_base(path: Path) -> dict[str, Any]:
    settings = read_toml(path)
    if (base := settings.pop("base", None)) is None:
        return settings
    if str(base) not in SHIPPED:
        raise RecipeError(f"{path}: base must be a shipped recipe ({', '.join(SHIPPED)})")
    inherited = _with_base(SHIPPED[base])
    inherited.pop("variants", None)
    return _changed(inherited, settings)


def _changed(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    if isinstance(own.get("data"), dict) and "faces" in own["data"]:
        # The base's paths mean nothing in another data folder.
        base = {key: value for key, value in base.items() if key not in _OF_ITS_DATA}
    if isinstance(own.get("teacher"), dict) and "backbone" in own["teacher"]:
        # Nor do one backbone's settings for another.
        base = {key: value for key, value in base.items() if key != "teacher"}
    return dict(merged(base, own))


def merged(base: Any, own: Any) -> Any:
    """Tables are merged key by key; anything else is replaced whole."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    return base | {key: merged(base.get(key), value) for key, value in own.items()}
