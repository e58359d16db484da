"""Save each face as a picture of its own.

The faces of photo.jpg become photo.face1.jpg and so on, the most confident first.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_detector, add_inputs, add_switches, conclude, given
from facefast.jobs.crop import FORMATS, crop_files


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser, videos=False)
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where the faces go")
    add("--margin", type=float, help="the share of a face to add on each side (0.2; aligned, 0)")
    add("--size", type=int, metavar="PX", help="make squares of this size (aligned, 112)")
    add("--align", action="store_true", help="turn each face upright, with its eyes in one place")
    add("--format", choices=FORMATS, help="of the faces' files (jpg)")
    add("--skip-existing", action="store_true", help="pass over photos that are done, to resume")
    add_switches(parser, "earlier crops")
    add_detector(parser, "default", 0.5)


def run(options: Namespace) -> int:
    settings = given(options, "margin", "size", "align", "format", "skip_existing", "workers")
    return conclude(crop_files(options.inputs, options.output, **settings), options)
