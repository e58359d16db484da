"""The one place that turns an argument into pixels."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast._native import MAX_PIXELS

if TYPE_CHECKING:
    import PIL.Image

Pixels: TypeAlias = NDArray[np.uint8]
ImageLike: TypeAlias = "ArrayLike | PIL.Image.Image | str | os.PathLike[str] | bytes | IO[bytes]"

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo"}
    | {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)

# For each EXIF orientation but the upright one, the value of the `Image.Transpose` that undoes it.
_ORIENTATION, _TURNS = 274, {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")


class ImageError(ValueError):
    """A picture that cannot be read, or an array that is not a picture."""


def load(image: ImageLike) -> Pixels:
    """The upright picture that boxes refer to: `uint8`, of shape (H, W, 3), or (H, W) if grey.

    A contiguous `uint8` array of such a shape is returned as it is, not copied.
    """
    if is_array(image):
        return _from_array(np.asarray(image))
    picture = upright(image)
    with _naming_errors(image):
        return pixels_of(picture)


def pixels_of(picture: PIL.Image.Image) -> Pixels:
    if picture.mode not in ("RGB", "L", "I", "F") and not picture.mode.startswith("I;16"):
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    array = np.asarray(picture)
    # Pillow holds some 16-bit files in 32 bits.
    if picture.mode == "I" and array.min() >= 0 and array.max() < 1 << 16:
        array = array.astype(np.uint16)
    return _from_array(array)


def is_array(image: object) -> bool:
    if isinstance(image, np.ndarray):
        return True
    if isinstance(image, str | bytes) or hasattr(type(image), "getexif"):
        return False
    return hasattr(image, "__array__") or hasattr(image, "__array_interface__")


def upright(image: Any) -> PIL.Image.Image:
    """Anything but an array, decoded and turned upright, in the mode of its file."""
    with _naming_errors(image), _opened(image) as picture:
        _check_size(*picture.size)
        return _decoded(picture)


def first_frame(path: os.PathLike[str]) -> tuple[PIL.Image.Image, bool]:
    """The same for a file, and whether that holds more frames or pages."""
    with _naming_errors(path), _opened(path) as picture:
        _check_size(*picture.size)
        # Asking a GIF moves through it, so this comes before it is decoded.
        more = picture.format != "MPO" and bool(getattr(picture, "is_animated", False))
        return _decoded(picture), more


def _decoded(picture: PIL.Image.Image) -> PIL.Image.Image:
    from PIL import Image

    picture.load()
    turn = _TURNS.get(picture.getexif().get(_ORIENTATION, 1))
    return picture if turn is None else picture.transpose(Image.Transpose(turn))


@contextmanager
def _opened(image: Any) -> Iterator[PIL.Image.Image]:
    # Pillow takes longer to import than a detection takes, and arrays do not need it.
    from PIL import Image

    if isinstance(image, Image.Image):
        yield image
    elif isinstance(image, str | os.PathLike):
        with open(image, "rb") as file:  # noqa: PTH123
            yield _open(file)
    else:
        yield _open(image if hasattr(image, "read") else io.BytesIO(image))


def _open(file: IO[bytes]) -> PIL.Image.Image:
    from PIL import Image, JpegImagePlugin, PngImagePlugin

    if not getattr(file, "seekable", bool)():
        file = io.BytesIO(file.read())
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    # `Image.open` warns from 89 megapixels and refuses from 179, which phones exceed. Its limit is
    # the whole process's, so it is left alone, and binds these formats only if it was lowered.
    if (Image.MAX_IMAGE_PIXELS or MAX_PIXELS) >= 89_000_000:
        if start.startswith(b"\xff\xd8\xff"):
            return JpegImagePlugin.JpegImageFile(file)
        if start.startswith(b"\x89PNG"):
            return PngImagePlugin.PngImageFile(file)
    if start[4:].startswith(_HEIF_BRANDS):
        try:
            from pillow_heif import register_heif_opener
        except ModuleNotFoundError:
            raise ValueError("a HEIC picture: install facefast with its `heif` extra") from None
        register_heif_opener()
    if (picture := Image.open(file)).format == "EPS":
        raise ValueError("PostScript is a program, and is not run: convert it to a picture first")
    return picture


@contextmanager
def _naming_errors(image: Any) -> Iterator[None]:
    """Checks the kind of argument, and gives whatever a decoder raises the file's name."""
    from PIL import Image, UnidentifiedImageError

    if isinstance(image, str | os.PathLike):
        name = os.fsdecode(image)
        if name.lower().startswith(("http:", "https:", "ftp:", "s3:", "gs:", "data:")):
            raise ImageError(f"{name[:200]} is a URL: download it and pass the bytes")
    elif isinstance(image, bytes | bytearray | memoryview):
        name = "the bytes"
    elif isinstance(image, io.TextIOBase):
        raise TypeError("the file is open as text: open it with mode 'rb'")
    elif isinstance(image, Image.Image) or hasattr(image, "read"):
        name = getattr(image, "name", None) or getattr(image, "filename", None) or "the picture"
    elif image is None:
        raise TypeError("the image is None: cv2.imread returns that for a file it cannot read")
    else:
        batch = ": for several pictures, use detect_many" if isinstance(image, list | tuple) else ""
        kinds = "an array, a PIL image, a path, bytes or a file object"
        raise TypeError(f"expected {kinds}, not {type(image).__name__}{batch}")
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError(f"{name}: empty, or not a picture in a format that Pillow reads") from None
    except Exception as error:
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise
        raise ImageError(f"{name}: {str(error) or 'damaged'}") from error


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is over {MAX_PIXELS // 10**6} megapixels")


def _from_array(array: NDArray[Any]) -> Pixels:
    shape = array.shape
    if array.ndim == 3 and shape[2] in (1, 2, 3, 4):
        if shape[2] != 3:
            array = array[:, :, :3] if shape[2] == 4 else array[:, :, 0]
    elif array.ndim == 3 and shape[0] in (1, 3, 4):
        raise ImageError(f"shape {shape} has the channels first: use np.moveaxis(image, 0, -1)")
    elif array.ndim >= 3:
        raise ImageError(f"shape {shape} is a batch: pass one picture, or use detect_many")
    elif array.ndim != 2:
        hint = "; for an encoded file, pass its bytes" if array.ndim == 1 else ""
        raise ImageError(f"shape {shape} is not a picture: expected (H, W) or (H, W, 3){hint}")
    if array.size == 0:
        raise ImageError(f"shape {shape} holds no pixels")
    _check_size(shape[1], shape[0])
    return np.ascontiguousarray(array) if array.dtype == np.uint8 else _to_bytes(array)


def _to_bytes(array: NDArray[Any]) -> Pixels:
    """Scales by the smallest usual range that holds the values and that the type allows."""
    kind = array.dtype.kind
    if kind not in "iuf":
        raise TypeError(f"pixels must be integers or floats, not {array.dtype}")
    low, high = float(array.min()), float(array.max())
    if np.isnan(low):
        raise ImageError("the picture holds NaN")
    tops = [1, 255] if kind == "f" else [255]
    tops += [1023, 4095, 65535] if array.dtype.str[1:] == "u2" else []
    # Resizing and filtering leave floats a little outside their range.
    slack = 0.25 if kind == "f" else 0.0
    for top in tops:
        # Values from -1 to 1 are a net's input, and must not pass for a very dark picture.
        fits = -slack * top <= low and high <= (1 + slack) * top
        if fits and (low >= 0 or top == 1 or high > 16):
            pixels, rows = np.empty(array.shape, np.uint8), max(1, (1 << 18) // array.shape[1])
            for y in range(0, len(array), rows):
                scaled = np.multiply(array[y : y + rows], 255 / top, dtype=np.float32)
                pixels[y : y + rows] = np.rint(scaled.clip(0, 255, out=scaled), out=scaled)
            return pixels
    ranges = " or ".join(f"0 to {top}" for top in tops)
    raise ImageError(f"{array.dtype} pixels must run from {ranges}, not {low:g} to {high:g}")
