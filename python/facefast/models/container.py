"""Between a model file's bytes and its header and arrays. Detection does not need this."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from facefast._native import FORMAT_VERSION

Arrays = dict[str, NDArray[Any]]


def pack_model(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The bytes of a model file."""
    text = json.dumps({"format_version": FORMAT_VERSION, **header}, allow_nan=False)
    tensors = {name: np.ascontiguousarray(arrays[name]) for name in sorted(arrays)}
    checksum = zlib.crc32(b"".join([text.encode(), *(a.tobytes() for a in tensors.values())]))
    tensors["checksum"] = np.array([checksum], np.uint32)
    return safetensors.numpy.save(tensors, metadata={"facefast": text})


def with_variants(data: bytes, variants: Mapping[str, bytes]) -> bytes:
    """One file for several models that have the same weights."""
    if not variants:
        return data
    header, arrays = unpack_model(data)
    others = {name: unpack_model(own)[0] for name, own in variants.items()}
    changes = {
        name: {key: own[key] for key in own if own[key] != header[key]}
        for name, own in others.items()
    }
    return pack_model(header | {"variants": changes}, arrays)


def unpack_model(data: bytes) -> tuple[dict[str, Any], Arrays]:
    """Of a model that the engine has loaded, and so checked."""
    metadata = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])["__metadata__"]
    arrays = safetensors.numpy.load(data)
    del arrays["checksum"]
    return json.loads(metadata["facefast"]), arrays
