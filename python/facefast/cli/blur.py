"""Hide the faces in photos and videos.

The copies have no metadata, and a file that cannot be processed gets no copy. Photos are always
searched sideways too. No detector finds every face: look at the result before you publish it.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast import hiding
from facefast.cli.options import add_detector, add_inputs, add_switches, conclude, given, inputs
from facefast.jobs import blur_files


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser, videos=True)
    add("-o", "--output", type=Path, required=True, help="a folder, or a file for one input")
    add("--method", choices=hiding.METHODS, help="how a face is hidden (blur)")
    add("--margin", type=float, help=f"the share of a face to add on each side ({hiding.MARGIN})")
    add("--skip-existing", action="store_true", help="pass over files that are done, to resume")
    add_switches(parser, "earlier copies; an input is never replaced")
    add_detector(parser, hiding.MODEL, hiding.THRESHOLD)


def run(options: Namespace) -> int:
    settings = given(options, "method", "margin", "skip_existing", "workers")
    return conclude(blur_files(inputs(options), options.output, **settings), options)
