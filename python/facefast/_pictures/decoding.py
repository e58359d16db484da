"""Opens a picture's file through Pillow, and gives its samples upright and in their own depth."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from facefast._native import MAX_PIXELS
from facefast._pictures import jpeg

if TYPE_CHECKING:
    import PIL.Image

# For each EXIF orientation but the upright one, the value of the `Image.Transpose` that undoes it.
_ORIENTATION, _TURNS = 274, {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
_OPPOSITES = {6: 8, 8: 6}
_BITS, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")


class ImageError(ValueError):
    """A picture that cannot be read, or an array that is not a picture."""

    __module__ = "facefast"


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{width} x {height} is over {MAX_PIXELS // 10**6} megapixels")


@contextmanager
def opened(image: Any) -> Iterator[tuple[PIL.Image.Image, IO[bytes] | None]]:
    """Anything but an array, not yet decoded, with its file. Errors inside get the file's name."""
    # Pillow takes longer to import than a detection takes, and arrays do not need it.
    from PIL import Image

    with _naming_errors(image):
        if isinstance(image, Image.Image):
            yield image, None
        elif isinstance(image, str | os.PathLike):
            with open(image, "rb") as file:  # noqa: PTH123
                yield _open(seekable := _seekable(file)), seekable
        else:
            seekable = _seekable(image) if hasattr(image, "read") else io.BytesIO(image)
            yield _open(seekable), seekable


def decoded(picture: PIL.Image.Image) -> PIL.Image.Image:
    """The current page, turned as its EXIF data says. Viewers ignore an orientation in XMP."""
    from PIL import Image

    check_size(*picture.size)
    tags = getattr(picture, "tag_v2", None)
    # Pillow turns a TIFF as it decodes it, by its XMP too. That turn is taken back.
    wrong = picture.getexif().get(_ORIENTATION, 0) if tags and _ORIENTATION not in tags else 0
    picture.load()
    turn = _TURNS.get(_OPPOSITES.get(wrong, wrong) or orientation(picture))
    return picture if turn is None else picture.transpose(Image.Transpose(turn))


def orientation(picture: PIL.Image.Image) -> int:
    """Upright, if the EXIF data is damaged."""
    from PIL import Image

    with suppress(Exception):
        (exif := Image.Exif()).load(picture.info.get("exif", b""))
        return int(exif.get(_ORIENTATION, 1))
    return 1


def samples(picture: PIL.Image.Image, file: IO[bytes] | None, cmyk: bool = False) -> NDArray[Any]:
    """The current page as grey or RGB, with alpha if it has any. `cmyk` leaves inks as they are."""
    if file and jpeg.is_plain(picture):
        check_size(*picture.size)
        return jpeg.upright_pixels(picture, orientation(picture))
    inks, low = cmyk and picture.mode == "CMYK", None
    if file and (inks or picture.mode != "CMYK"):
        low = _low_bytes(picture, file)
    inverted = getattr(picture, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO
    picture = decoded(picture)
    if low is not None:
        array: NDArray[Any] = np.asarray(picture).astype(np.uint16) << 8 | low
    elif picture.mode.startswith(("I", "F")):
        array = np.asarray(picture)
        # Pillow holds some 16-bit files in 32 bits.
        if array.dtype.kind != "f" and array.min() >= 0 and array.max() < 1 << 16:
            array = ~array.astype(np.uint16) if inverted else array.astype(np.uint16)
    else:
        mode = "L" if picture.mode in ("1", "L", "LA", "La") else "RGB"
        mode += "A" * picture.has_transparency_data
        return np.asarray(picture if inks or mode == picture.mode else picture.convert(mode))
    if (key := picture.info.get("transparency")) is None:
        return array
    return np.dstack([array, (np.atleast_3d(array) != key).any(axis=2) * np.uint16(65535)])


def _low_bytes(picture: Any, file: IO[bytes]) -> NDArray[np.uint8] | None:
    """Pillow keeps the high bytes of 16-bit colours. Told that the bytes are in the other order,
    it gives the low ones."""
    if picture.format not in ("PNG", "TIFF") or (picture.format == "PNG" and picture.is_animated):
        return None
    layouts = [own.args if isinstance(own.args, str) else own.args[0] for own in picture.tile]
    if set(layouts) >= set("RGB") and 16 in picture.tag_v2[_BITS]:
        # Pillow overlooks the depth of planes that are stored one after another.
        layouts = [f"{own};16{'L' if picture.tag_v2.prefix == b'II' else 'B'}" for own in layouts]
        _lay_out(picture, layouts)
    if not (deep := re.fullmatch("(R|RGB[AX]?|CMYK|LA);16([BLN])", "".join(layouts[:1]))):
        return None
    little = deep[2] == "L" or (deep[2] == "N" and sys.byteorder == "little")
    others = ["RGBA"] if deep[1] == "LA" else [own[:-1] + "LB"[little] for own in layouts]
    (again := _open(file)).seek(picture.tell())
    _lay_out(again, others)
    low = np.asarray(decoded(again))
    return low[:, :, [1, 1, 1, 3]] if deep[1] == "LA" else low


def _lay_out(picture: Any, layouts: list[str]) -> None:
    picture.tile = [
        tile._replace(args=own if isinstance(tile.args, str) else (own, *tile.args[1:]))
        for tile, own in zip(picture.tile, layouts, strict=True)
    ]


def _seekable(file: IO[bytes]) -> IO[bytes]:
    return file if getattr(file, "seekable", bool)() else io.BytesIO(file.read())


def _open(file: IO[bytes]) -> PIL.Image.Image:
    from PIL import Image, JpegImagePlugin, PngImagePlugin

    file.seek(0)
    start = file.read(64)
    file.seek(0)
    # `Image.open` warns from 89 megapixels and refuses from 179, which phones exceed. Its limit is
    # the whole process's, so it is left alone, and binds these formats only if it was lowered.
    if (Image.MAX_IMAGE_PIXELS or MAX_PIXELS) >= 89_000_000:
        if start.startswith(b"\xff\xd8\xff"):
            return JpegImagePlugin.JpegImageFile(file)
        if start.startswith(b"\x89PNG"):
            return PngImagePlugin.PngImageFile(file)
    if start[4:].startswith(_HEIF_BRANDS):
        if b"avif" in start or b"avis" in start:
            return Image.open(file, formats=["AVIF"])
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
