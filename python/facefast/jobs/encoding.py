"""Encodes pixels as a file that holds nothing else."""

from __future__ import annotations

import io
from typing import Any

from PIL import Image

from facefast.image import Pixels

_FORMATS: dict[str, tuple[str, dict[str, Any]]] = {
    **dict.fromkeys([".jpg", ".jpeg", ".jpe", ".jfif"], ("JPEG", {"quality": 93})),
    **dict.fromkeys([".tif", ".tiff"], ("TIFF", {"compression": "tiff_adobe_deflate"})),
    ".png": ("PNG", {"compress_level": 3}),
    ".webp": ("WEBP", {"quality": 93}),
    ".avif": ("AVIF", {"quality": 85}),
    ".bmp": ("BMP", {}),
    ".gif": ("GIF", {}),
}
WRITTEN = frozenset(_FORMATS)


def encode(pixels: Pixels, suffix: str, profile: bytes | None = None) -> bytes:
    """`profile` is an ICC profile of the pixels' colours."""
    (kind, options), picture, file = _FORMATS[suffix.lower()], Image.fromarray(pixels), io.BytesIO()
    if kind in ("JPEG", "BMP") and picture.mode in ("LA", "RGBA"):
        picture = picture.convert(picture.mode[:-1])
    picture.save(file, kind, **options, **({"icc_profile": profile} if profile else {}))
    return file.getvalue()
