"""The one place that turns an argument into pixels."""

from __future__ import annotations

import os
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast._pictures.decoding import (
    ImageError,
    check_size,
    decoded,
    opened,
    orientation,
    samples,
)
from facefast._pictures.levels import flattened, to_bytes

if TYPE_CHECKING:
    import PIL.Image

Pixels: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "ArrayLike | PIL.Image.Image | str | os.PathLike[str] | bytes | IO[bytes]"

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".apng", ".hif", ".j2k", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff"}
    | {".webp"}
)


def load(image: ImageLike) -> Pixels:
    """The upright picture that boxes refer to: `uint8`, of shape (H, W, 3), or (H, W) if grey.

    A contiguous `uint8` array of such a shape is returned as it is, not copied.
    """
    if is_array(image):
        array = checked_array(image)
        return visible(array if has_alpha(array) else colors_of(array))
    with opened(image) as (picture, file):
        return visible(samples(picture, file))


def visible(array: NDArray[Any]) -> Pixels:
    """Grey or RGB of any depth, with or without alpha, as the bytes that are searched."""
    colors = to_bytes(colors_of(array))
    if array.ndim == 2 or array.shape[2] in (1, 3):
        return colors
    return flattened(colors, to_bytes(array[:, :, -1]))


def colors_of(array: NDArray[Any]) -> NDArray[Any]:
    """A view without alpha."""
    if array.ndim == 2 or array.shape[2] == 3:
        return array
    return array[:, :, :3] if array.shape[2] == 4 else array[:, :, 0]


def has_alpha(array: NDArray[Any]) -> bool:
    """Of a caller's array. A last channel that is all zero, or repeats the first, is padding."""
    if array.ndim == 2 or array.shape[2] in (1, 3):
        return False
    return bool(array[:, :, -1].any()) and not np.array_equal(array[:, :, -1], array[:, :, 0])


def is_array(image: object) -> bool:
    if isinstance(image, np.ndarray):
        return True
    if isinstance(image, str | bytes) or hasattr(type(image), "getexif"):
        return False
    return hasattr(image, "__array__") or hasattr(image, "__array_interface__")


def upright(image: Any) -> PIL.Image.Image:
    """Anything but an array, decoded and turned upright, in the mode of its file."""
    with opened(image) as (picture, _):
        return decoded(picture)


def upright_size(path: os.PathLike[str]) -> tuple[int, int]:
    """The width and height of `upright(path)`, as a rule from the header alone."""
    with opened(path) as (picture, file):
        check_size(*picture.size)
        if picture.format == "TIFF" and "xmp" in picture.info:
            # Pillow's size may follow an orientation there.
            return decoded(picture).size
        if picture.format == "PNG" and file:
            # Its EXIF data may follow the pixels.
            file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 17)))
            if b"eXIf" in file.read():
                picture.load()
        return picture.size[::-1] if 5 <= orientation(picture) <= 8 else picture.size


def checked_array(image: object) -> NDArray[Any]:
    array = np.asarray(image)
    shape = array.shape
    if array.ndim == 3 and shape[2] > 4 and shape[0] in (1, 3, 4):
        raise ImageError(f"shape {shape} has the channels first: use np.moveaxis(image, 0, -1)")
    if array.ndim > 3 or (array.ndim == 3 and shape[2] > 4):
        raise ImageError(f"shape {shape} is a batch: pass one picture, or use detect_many")
    if array.ndim < 2:
        hint = "; for an encoded file, pass its bytes" if array.ndim == 1 else ""
        raise ImageError(f"shape {shape} is not a picture: expected (H, W) or (H, W, 3){hint}")
    if array.size == 0:
        raise ImageError(f"shape {shape} holds no pixels")
    if array.dtype.kind not in "iuf":
        raise TypeError(f"pixels must be integers or floats, not {array.dtype}")
    check_size(shape[1], shape[0])
    return array
