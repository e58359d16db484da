"""Train a model from a recipe.

For your own photos, name a shipped recipe and give --faces: default-tune adapts the default model,
and acf-quick, cdpm-quick and default-quick start from nothing. Run the same command again to
resume after an interruption.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_switches, given


def register(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", metavar="RECIPE", help="a TOML file, or the name of a shipped recipe")
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add("--data", type=Path, default=Path(), metavar="FOLDER", help="where paths count from")
    add("--faces", nargs="+", metavar="LABELS", help="COCO, WIDER, VOC or YOLO")
    add("--images", metavar="FOLDER", help="the labels' pictures, if not in the usual place")
    add("--classes", nargs="+", metavar="NAME", help="those that are faces, if there are several")
    add("--backgrounds", nargs="+", metavar="FOLDER", help="photos without faces")
    add("--start", metavar="MODEL", help="go on from this model of the default pipeline")
    add("--checkpoints", type=Path, metavar="FOLDER", help="by default, checkpoints/ beside MODEL")
    add("--scheduler", metavar="ADDRESS", help="mine on this Dask cluster")
    add_switches(parser, "MODEL if it exists")


def run(options: Namespace) -> int:
    from facefast.train import train

    names = ("faces", "images", "classes", "backgrounds")
    data = {name: getattr(options, name) for name in names if getattr(options, name)}
    settings = given(options, "checkpoints", "scheduler")
    changes = {"data": data} | ({"start": options.start} if options.start else {})
    print(train(options.recipe, options.data, options.output, changes=changes, **settings))
    return 0
