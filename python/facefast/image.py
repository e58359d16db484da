"""The one place that turns an argument into pixels."""

from __future__ import annotations

import io
import os
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import PIL.Image

Pixels: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "ArrayLike | PIL.Image.Image | str | os.PathLike[str] | bytes | IO[bytes]"

SUFFIXES = frozenset({".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


class ImageError(ValueError):
    """A picture that cannot be read, or an array that is not a picture."""


def load(image: ImageLike) -> Pixels:
    """The upright picture that boxes refer to: `uint8`, of shape (H, W, 3), or (H, W) if grey.

    A contiguous `uint8` array of such a shape is returned as it is, not copied.
    """
    if isinstance(image, np.ndarray):
        return _from_array(image)
    if isinstance(image, str | os.PathLike):
        name = os.fsdecode(image)
        if name.startswith(("http://", "https://")):
            raise ImageError(f"{name} is a URL: download it and pass the bytes")
        with open(name, "rb") as file:  # noqa: PTH123
            return _decode(file, name)
    if isinstance(image, bytes | bytearray):
        return _decode(io.BytesIO(image), "the bytes")
    if isinstance(image, io.TextIOBase):
        raise TypeError("the file is open as text: open it with mode 'rb'")
    if hasattr(image, "read") or hasattr(image, "getexif"):
        name = getattr(image, "name", None) or getattr(image, "filename", None) or "the picture"
        return _decode(image, str(name))
    if hasattr(image, "__array__") or hasattr(image, "__array_interface__"):
        return _from_array(np.asarray(image))
    if image is None:
        raise TypeError("the image is None: cv2.imread returns that for a file it cannot read")
    raise TypeError(
        "expected an array, a PIL image, a path, bytes or a file object, "
        f"not {type(image).__name__}"
    )


def _decode(source: Any, name: str) -> Pixels:
    # Pillow takes longer to import than a detection takes, and arrays do not need it.
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        opened = source if isinstance(source, Image.Image) else Image.open(source)
        picture = ImageOps.exif_transpose(opened)
        if picture.mode not in ("RGB", "L", "I", "F") and not picture.mode.startswith("I;16"):
            picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        return _from_array(np.asarray(picture))
    except UnidentifiedImageError:
        raise ImageError(f"{name}: empty, or not a picture in a format that Pillow reads") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ImageError(f"{name}: {error}") from error


def _from_array(array: NDArray[Any]) -> Pixels:
    shape = array.shape
    if array.ndim == 3 and shape[2] in (1, 2, 3, 4):
        if shape[2] != 3:
            array = array[:, :, :3] if shape[2] == 4 else array[:, :, 0]
    elif array.ndim == 3 and shape[0] in (1, 3, 4):
        raise ImageError(f"shape {shape} has the channels first: use np.moveaxis(image, 0, -1)")
    elif array.ndim == 4:
        raise ImageError(f"shape {shape} is a batch: pass one picture at a time")
    elif array.ndim != 2:
        raise ImageError(f"shape {shape} is not a picture: expected (H, W) or (H, W, 3)")
    if array.size == 0:
        raise ImageError(f"shape {shape} holds no pixels")
    return np.ascontiguousarray(array if array.dtype == np.uint8 else _to_bytes(array))


def _to_bytes(array: NDArray[Any]) -> Pixels:
    """Scales by the smallest usual range that holds the values and that the type allows."""
    kind = array.dtype.kind
    if kind not in "iuf":
        raise TypeError(f"pixels must be integers or floats, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    if np.isnan(low):
        raise ImageError("the picture holds NaN")
    tops = [1, 255] if kind == "f" else [255, 65535] if array.dtype.str[1:] == "u2" else [255]
    # Resizing and filtering leave floats a little outside their range.
    slack = 0.25 if kind == "f" else 0.0
    for top in tops:
        # Values from -1 to 1 are a net's input, and must not pass for a very dark picture.
        fits = -slack * top <= low and high <= (1 + slack) * top
        if fits and (low >= 0 or top == 1 or high > 16):
            scaled = np.multiply(array, 255 / top, dtype=np.float32)
            return np.asarray(np.rint(scaled.clip(0, 255, out=scaled), out=scaled), np.uint8)
    ranges = " or ".join(f"0 to {top}" for top in tops)
    raise ImageError(f"{array.dtype} pixels must run from {ranges}, not {low:g} to {high:g}")
