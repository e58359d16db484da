"""Writes model files and checkpoints."""

from __future__ import annotations

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from facefast._native import FORMAT_VERSION, __version__

Arrays = dict[str, NDArray[Any]]


def pack_model(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The bytes of a model file."""
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, allow_nan=False)
    tensors = {name: np.ascontiguousarray(arrays[name]) for name in sorted(arrays)}
    checksum = zlib.crc32(b"".join([text.encode(), *(a.tobytes() for a in tensors.values())]))
    tensors["checksum"] = np.array([checksum], np.uint32)
    return safetensors.numpy.save(tensors, metadata={"facefast": text})


def checkpoint_path(folder: Path, name: str, *causes: Any) -> Path:
    """Named after all that the checkpoint depends on, so that another run's is never taken."""
    digest = hashlib.sha256(json.dumps([__version__, *causes]).encode()).hexdigest()
    return folder / f"{name}-{digest[:16]}.safetensors"


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces a file whole: a kill or a full disk leaves the earlier one as it was."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
