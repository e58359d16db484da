"""The `facefast` command. Each module beside this one is a subcommand."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from facefast import __version__
from facefast.cli import detect, train
from facefast.cli.report import FAILED, INTERRUPTED, complain


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a subcommand and returns its exit code."""
    parser = argparse.ArgumentParser(prog="facefast", description="Fast face detection on the CPU.")
    parser.add_argument("--version", action="version", version=f"facefast {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (detect, train):
        command.register(commands.add_parser)
    options = parser.parse_args(arguments)
    try:
        return int(options.run(options))
    except (OSError, ValueError) as error:
        complain(error)
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
