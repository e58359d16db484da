"""`facefast train`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from facefast.cli.report import FAILED, complain


def register(add_parser: Callable[..., ArgumentParser]) -> None:
    parser = add_parser(
        "train",
        help="train a model from a recipe",
        description="Trains a model. Run the same command again to resume after an interruption.",
    )
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a TOML file, or the name of a shipped recipe")
    add("--data", type=Path, default=Path(), help="the folder that the recipe's paths count from")
    add("--output", type=Path, required=True, metavar="MODEL", help="the model file to write")
    add("--checkpoints", type=Path, metavar="FOLDER", help="by default, checkpoints/ beside MODEL")
    add("--overwrite", action="store_true", help="replace MODEL if it exists")
    add("--quiet", action="store_true", help="show no progress")
    parser.set_defaults(run=run)


def run(options: Namespace) -> int:
    try:
        from facefast.train import train

        train(
            options.recipe,
            options.data,
            options.output,
            checkpoints=options.checkpoints,
            overwrite=options.overwrite,
            progress=not options.quiet,
        )
    except ModuleNotFoundError as error:
        extra = "train-nets" if error.name == "torch" else "train"
        complain(f"{error.name} is missing: install facefast with its `{extra}` extra")
        return FAILED
    print(options.output)
    return 0
