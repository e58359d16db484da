"""The shipped models on real photos, held to the table in docs/models.md."""

from pathlib import Path

import pytest

from measures import MEASURES, fddb_curve


def documented(key, model):
    page = (Path(__file__).parents[1] / "docs/models.md").read_text("utf-8")
    rows = [[cell.strip(" `") for cell in line.split("|")] for line in page.splitlines()]
    header, row = (next(row for row in rows if name in row) for name in ("Key", key))
    return float(row[header.index(model)])


@pytest.mark.parametrize("measure", MEASURES)
def test_no_figure_gets_worse(data, model, measure):
    for name, value in measure(data, model).items():
        expected = documented(f"{measure.__name__}.{name}", model)
        if name.endswith("error"):
            assert value <= 1.04 * expected, name
        else:
            # Another JPEG decoder may cost a face, which is 0.01 of the smallest set.
            assert value >= expected - (0.002 if "fddb" in measure.__name__ else 0.01), name


def test_acf_from_80_px_beats_dlib(data):
    assert fddb_curve(data, "acf", min_size=80).at_rate(0.1)[0] > 0.757
