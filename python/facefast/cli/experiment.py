"""Repeat an experiment of the two papers.

Trains and scores each row, and prints the table. Run the same command again to resume.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from facefast.cli.options import add_switches, given


def register(parser: ArgumentParser) -> None:
    shipped = sorted(path.stem for path in Path(__file__).parents[1].glob("experiments/*.toml"))
    add = parser.add_argument
    add("experiments", nargs="+", metavar="NAME", help=f"a TOML file, or {', '.join(shipped)}")
    add("--data", type=Path, required=True, metavar="FOLDER", help="the data sets")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="for models and results")
    add_switches(parser, "earlier measurements, and not reuse them")


def run(options: Namespace) -> int:
    from facefast.experiments import as_markdown, run_experiment

    for name in options.experiments:
        print(
            as_markdown(run_experiment(name, options.data, options.output, **given(options))),
            flush=True,
        )
    return 0
