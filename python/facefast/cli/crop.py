"""Save each face as a picture of its own.

The faces of photo.jpg become photo.face1.jpg and so on, the most confident first. A video gives
the best shot of each track. --size WxH and --aspect make portraits, such as avatars.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_detector, add_inputs, add_switches, conclude, given
from facefast.jobs.crop import CHOICES, FORMATS, crop_files


def size(text: str) -> int | tuple[int, int]:
    width, by, height = text.lower().partition("x")
    return (int(width), int(height)) if by else int(width)


def aspect(text: str) -> float:
    width, to, height = text.replace("/", ":").partition(":")
    if (divisor := float(height) if to else 1) == 0:
        raise ValueError(text)
    return float(width) / divisor


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser, videos=True, camera=False)
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where the faces go")
    add(
        "--margin",
        type=float,
        help="a share of the face on each side (0.2; portrait 0.5; aligned 0)",
    )
    add(
        "--size", type=size, metavar="PX", help="such as 400x500; or the longer side (aligned, 112)"
    )
    add("--aspect", type=aspect, metavar="W:H", help="the shape, such as 4:5 or 1.5")
    add("--faces", choices=CHOICES, help="each face, the largest, or all in one crop (each)")
    add("--align", action="store_true", help="turn each face upright, with its eyes in one place")
    add("--format", choices=FORMATS, help="of the faces' files (jpg)")
    add("--skip-existing", action="store_true", help="pass over files that are done, to resume")
    add_switches(parser, "earlier crops")
    add_detector(parser, "default", 0.5)


def run(options: Namespace) -> int:
    framing = ("margin", "size", "aspect", "align", "faces")
    settings = given(options, *framing, "format", "skip_existing", "workers")
    return conclude(crop_files(options.inputs, options.output, **settings), options)
