"""Shows a result on its picture."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from facefast._native import padded
from facefast.faces import Faces
from facefast.image import ImageLike, load

if TYPE_CHECKING:
    import PIL.Image
    import PIL.ImageFont

_BOX, _PART, _POINT, _TEXT = (0, 230, 90), (70, 140, 255), (255, 60, 60), (0, 0, 0)


def draw(image: ImageLike, faces: Faces) -> PIL.Image.Image:
    """A copy of the picture with each face's box, confidence, landmarks and parts."""
    from PIL import Image, ImageDraw

    # NumPy's memory comes in huge pages. Pillow's own takes longer to get than all the rest.
    memory = padded(load(image))
    core = Image.core  # type: ignore[attr-defined]
    lent = core.map_buffer(memory, memory.shape[1::-1], "raw", 0, ("RGB", 0, 1))
    picture = Image.Image()._new(lent)
    pen = ImageDraw.Draw(picture)
    line = max(1, round(max(picture.size) / 400))
    font = _font(7 + 4 * line)
    for face in faces[::-1]:
        for part in face.parts.tolist():
            pen.rectangle(part, outline=_PART)
        pen.rectangle(face.box, outline=_BOX, width=line)
        label = f"{face.confidence:.2f}" if face.track_id is None else f"#{face.track_id}"
        corner = (face.box[0], max(0, face.box[1] - 8 - 4 * line))
        pen.rectangle(pen.textbbox(corner, label, font), fill=_BOX)
        pen.text(corner, label, _TEXT, font)
        for x, y in face.landmarks.tolist():
            pen.ellipse((x - line, y - line, x + line, y + line), fill=_POINT)
    return picture


@lru_cache(maxsize=8)
def _font(size: int) -> PIL.ImageFont.FreeTypeFont | PIL.ImageFont.ImageFont:
    from PIL import ImageFont

    return ImageFont.load_default(size)
