"""List the faces in photos, videos and folders.

A file that cannot be read is reported and the rest go on. With --output, the same command resumes
an interrupted run.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_detector, add_inputs, add_switches, conclude, given, inputs
from facefast.jobs import detect_files
from facefast.jobs.tables import WRITERS


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add_inputs(parser, videos=True)
    add("-o", "--output", type=Path, metavar="FILE", help="a .jsonl, .csv or .json (COCO) file")
    add("--format", choices=list(WRITERS), help="by default as FILE's suffix says, or jsonl")
    add("--draw", type=Path, metavar="FOLDER", help="save copies there with the faces marked")
    add(
        "--every",
        type=int,
        metavar="N",
        help="in a video, spread the search for new faces over N frames (12 to 30, by their size)",
    )
    add("--tracks", action="store_true", help="list each track of a video once, at its best frame")
    add("--scheduler", metavar="ADDRESS", help="work on the photos on this Dask cluster")
    add_switches(parser, "earlier results and drawings")
    add_detector(parser, "default", 0.5)


def run(options: Namespace) -> int:
    settings = given(options, "output", "format", "draw", "every", "tracks", "scheduler", "workers")
    return conclude(detect_files(inputs(options), **settings), options)
