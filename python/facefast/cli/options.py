"""What the subcommands share: options, and how they end."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from facefast.jobs import Summary
from facefast.models import SHIPPED

FAILED, INTERRUPTED = 1, 130


def add_inputs(parser: ArgumentParser, videos: bool, camera: bool = True) -> None:
    kinds = "photos, videos" if videos else "photos"
    parser.add_argument(
        "inputs",
        nargs="*" if videos and camera else "+",
        type=Path,
        metavar="INPUT",
        help=f"{kinds} or folders",
    )
    if videos and camera:
        parser.add_argument("--camera", type=int, metavar="N", help="read this camera until Ctrl-C")
    parser.add_argument("--workers", type=int, metavar="N", help="photos at once (one a core)")
    parser.set_defaults(usage_error=parser.error)


def inputs(options: Namespace) -> list[Path | int]:
    if not (given := options.inputs + ([] if options.camera is None else [options.camera])):
        options.usage_error("name an INPUT, or a --camera")
    return list(given)


def add_detector(parser: ArgumentParser, model: str, threshold: float) -> None:
    add = parser.add_argument_group("detector").add_argument
    add("--model", help=f"{', '.join(SHIPPED)}, or a model file ({model})")
    add("--min-size", type=float, metavar="PX", help="the height of the smallest face to find")
    add("--max-size", type=float, metavar="PX", help="the height of the largest face to find")
    add("--threshold", type=float, help=f"the lowest confidence that counts ({threshold})")
    add("--landmarks", type=int, choices=[5, 68], help="the points on each face (5)")
    add(
        "--sideways",
        dest="rotations",
        action="store_const",
        const=(0, 90, 180, 270),
        help="also find faces on their side or upside down",
    )
    add("--threads", type=int, metavar="N", help="the most threads for one picture")


def add_switches(parser: ArgumentParser, outputs: str) -> None:
    parser.add_argument("--overwrite", action="store_true", help=f"replace {outputs}")
    parser.add_argument("--quiet", dest="progress", action="store_false", help="show no progress")


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """These options, the switches and the detector's, as far as they were given."""
    shared = ["model", "min_size", "max_size", "threshold", "landmarks", "rotations", "threads"]
    values = {n: getattr(options, n, None) for n in [*names, *shared, "overwrite", "progress"]}
    return {name: value for name, value in values.items() if value is not None}


def conclude(summary: Summary, options: Namespace) -> int:
    if options.progress:
        print(summary, file=sys.stderr)
    return FAILED if summary.failures else 0
