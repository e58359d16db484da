"""`facefast detect`."""

from __future__ import annotations

import io
import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from facefast import Detector, Faces, draw, load
from facefast.cli.report import FAILED, complain
from facefast.image import Pixels
from facefast.models import SHIPPED


def register(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser(
        "detect",
        help="find the faces in photos",
        description="Prints a line of JSON for each photo. A photo that cannot be read is "
        "reported, the rest go on, and the exit code is 1.",
    )
    add = parser.add_argument
    add("photos", nargs="+", type=Path, metavar="PHOTO")
    add("--model", default="default", help=f"{', '.join(SHIPPED)}, or a model file")
    add("--min-size", type=float, metavar="PX", help="the height of the smallest face to find")
    add("--max-size", type=float, metavar="PX", help="the height of the largest face to find")
    add("--threshold", type=float, default=0.5, help="the lowest confidence to report (0.5)")
    add("--sideways", action="store_true", help="also find faces on their side or upside down")
    add("--threads", type=int, metavar="N", help="the most threads to use (all cores)")
    add("--draw", type=Path, metavar="FOLDER", help="save each photo there with its faces marked")
    add("--overwrite", action="store_true", help="replace drawings of an earlier run")
    parser.set_defaults(run=run)


def run(options: Namespace) -> int:
    names = ("min_size", "max_size", "threshold", "threads")
    settings = {name: getattr(options, name) for name in names}
    rotations = (0, 90, 180, 270) if options.sideways else (0,)
    detector = Detector(options.model, rotations=rotations, **settings)
    drawings = _drawing_paths(options.photos, options.draw) if options.draw else {}
    status = 0
    for photo in options.photos:
        try:
            pixels = load(photo)
            faces = detector.detect(pixels)
            print(json.dumps({"file": str(photo), "faces": faces.to_dicts()}), flush=True)
            if drawings:
                _save_drawing(pixels, faces, drawings[photo], options.overwrite)
        except BrokenPipeError:
            return FAILED
        except (OSError, ValueError) as error:
            complain(error if str(photo) in str(error) else f"{photo}: {error}")
            status = FAILED
    return status


def _drawing_paths(photos: list[Path], folder: Path) -> dict[Path, Path]:
    """A file for each photo: never a photo itself, and numbered where names would collide."""
    folder.mkdir(parents=True, exist_ok=True)
    taken = {str(photo.resolve()).casefold() for photo in photos}
    paths = {}
    for photo in photos:
        path, number = folder / f"{photo.stem}.faces.jpg", 1
        while (key := str(path.resolve()).casefold()) in taken:
            path = folder / f"{photo.stem}-{(number := number + 1)}.faces.jpg"
        taken.add(key)
        paths[photo] = path
    return paths


def _save_drawing(pixels: Pixels, faces: Faces, path: Path, overwrite: bool) -> None:
    encoded = io.BytesIO()
    draw(pixels, faces).save(encoded, "JPEG", quality=90)
    with path.open("wb" if overwrite else "xb") as file:
        file.write(encoded.getvalue())
