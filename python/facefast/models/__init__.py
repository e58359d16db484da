"""Finds model files, the shipped ones beside this module and users' own, and keeps them loaded."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path

from facefast._native import Model, ModelError

__all__ = ["SHIPPED", "Model", "load"]

SHIPPED = ("default", "fast", "accurate", "acf", "acf-multiscale")

_MAX_BYTES = 256 << 20


def load(model: str | os.PathLike[str]) -> Model:
    """A shipped model by name, or any model by path. A file is read again once it changes."""
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"model must be a name or a path, not {type(model).__name__}")
    if isinstance(model, str) and model in SHIPPED:
        return _shipped(model)
    path = Path(model).absolute()
    if not path.is_file():
        names = ", ".join(SHIPPED)
        raise ModelError(f"{os.fspath(model)!r} is neither a file nor a shipped model ({names})")
    status = path.stat()
    if status.st_size > _MAX_BYTES:
        raise ModelError(f"{path}: over {_MAX_BYTES >> 20} MB, which no model is")
    return _read(path, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache
def _shipped(name: str) -> Model:
    return load(Path(__file__).with_name(f"{name}.safetensors"))


@lru_cache(maxsize=8)
def _read(path: Path, _version: tuple[int, ...]) -> Model:
    try:
        return Model(path.read_bytes())
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
