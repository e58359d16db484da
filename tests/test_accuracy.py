"""The shipped models on real photos, held to the table in docs/models.md."""

from pathlib import Path

import pytest

from facefast.experiments.measures import MEASURES, Subject, fddb
from facefast.experiments.run import read_experiment

COLUMNS = [column.split(".") for column in read_experiment("models").columns]


def documented(key, model):
    page = (Path(__file__).parents[1] / "docs/models.md").read_text("utf-8")
    rows = [[cell.strip(" `") for cell in line.split("|")] for line in page.splitlines()]
    header, row = (next(row for row in rows if name in row) for name in ("Key", key))
    return float(row[header.index(model)])


@pytest.mark.parametrize("measure", dict(COLUMNS))
def test_no_figure_gets_worse(data, model, measure):
    figures = MEASURES[measure](data, Subject(model, {}))
    for name in (name for own, name in COLUMNS if own == measure):
        expected = documented(f"{measure}.{name}", model)
        if name.endswith("error"):
            assert figures[name] <= 1.04 * expected, name
        else:
            # Another JPEG decoder may cost a face, which is 0.01 of most sets.
            assert figures[name] >= expected - (0.002 if "fddb" in measure else 0.01), name


def test_acf_from_80_px_beats_dlib(data):
    assert fddb(data, Subject("acf", {"min_size": 80}))["rate"] > 0.757
