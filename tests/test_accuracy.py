"""The shipped models on real photos. `facefast experiment models` prints these figures."""

from functools import cache

import pytest

from facefast.experiments.measures import MEASURES, Subject, fddb

# What each model must reach. An error, and the gap between skin tones, must stay below its figure.
# A dash is not tested.
LIMITS = """
figure                    default   fast      accurate  acf       acf-multiscale  cdpm
fddb.rate                 0.959     0.949     0.960     0.892     0.896           0.885
fddb.continuous           0.765     0.757     0.766     0.705     0.707           0.698
fddb.ap                   0.972     0.962     0.976     0.910     0.913           0.915
fddb.precision            0.965     0.974     0.963     0.969     0.970           0.974
fddb.recall               0.945     0.933     0.950     0.882     0.885           0.868
fddb_in_gray.rate         0.943     0.926     0.948     0.871     0.878           0.885
afw.ap                    0.989     0.989     0.986     0.966     0.956           0.946
wider.easy                0.914     0.908     0.915     0.774     0.757           0.713
wider.medium              0.899     0.883     0.903     0.764     0.760           0.695
wider.hard                0.725     0.604     0.829     0.338     0.337           0.297
pose.found                1.000     1.000     1.000     0.921     0.939           0.930
pose.point_error          0.030     0.032     0.030     0.076     0.075           0.085
pose.yaw_error            4.1       4.4       4.1       8.7       9.3             12.7
pose.pitch_error          7.7       7.8       7.7       -         -               -
points.300w_error         0.042     0.043     0.042     0.047     0.046           0.045
points.aflw_error         0.034     0.035     0.035     0.042     0.042           0.039
profiles.to_75            1.000     1.000     1.000     1.000     1.000           1.000
profiles.at_90            1.000     1.000     1.000     1.000     1.000           1.000
turned_and_tight.turned   1.000     0.997     0.997     0.302     0.279           0.281
turned_and_tight.tight    1.000     1.000     1.000     0.970     0.950           0.995
face_free.clean           1.000     1.000     1.000     0.991     0.981           0.972
covered.ap                0.968     0.956     0.971     -         -               -
spoiled.plain             1.000     1.000     1.000     -         -               -
spoiled.masked            0.980     0.970     0.950     -         -               -
spoiled.cut_off           0.822     0.743     0.812     -         -               -
spoiled.close_up          0.931     0.931     0.941     -         -               -
spoiled.faded             1.000     1.000     1.000     -         -               -
spoiled.dark              0.980     0.950     0.960     -         -               -
spoiled.half_shadow       0.960     0.950     0.980     -         -               -
skin.gap                  0.03      0.03      0.03      -         -               -
nodding.pitch_error       16.8      18.5      17.2      -         -               -
covering.clear_error      0.043     0.042     0.038     -         -               -
covering.partial_error    0.509     0.457     0.491     -         -               -
covering.heavy_error      0.200     0.229     0.157     -         -               -
covering.masked_error     0.004     0.012     0.004     -         -               -
"""

# What earlier models reached, and today's do not. Each is expected to fail: once it passes,
# move it back to LIMITS.
TO_REGAIN = [
    ("accurate", "covering.clear_error", 0.034),
    ("accurate", "covering.partial_error", 0.426),
    ("accurate", "pose.point_error", 0.029),
    ("accurate", "spoiled.cut_off", 0.822),
    ("accurate", "spoiled.masked", 0.980),
    ("cdpm", "fddb_in_gray.rate", 0.887),
    ("default", "covering.clear_error", 0.035),
    ("default", "covering.heavy_error", 0.188),
    ("default", "covering.partial_error", 0.480),
    ("default", "fddb.precision", 0.972),
    ("default", "spoiled.half_shadow", 0.990),
    ("fast", "covering.clear_error", 0.038),
    ("fast", "covering.heavy_error", 0.154),
    ("fast", "fddb.recall", 0.935),
]


def cases():
    """For each model and measure, the limits of its figures."""
    (_, *models), *rows = map(str.split, LIMITS.strip().splitlines())
    limits = {}
    for key, *cells in rows:
        measure, figure = key.split(".")
        for model, cell in zip(models, cells, strict=True):
            if cell != "-":
                limits.setdefault((model, measure), {})[figure] = float(cell)
    for key, own in limits.items():
        yield pytest.param(*key, own, id="-".join(key))
    lost = pytest.mark.xfail(strict=True, raises=AssertionError, reason="not yet regained")
    for model, key, limit in TO_REGAIN:
        measure, figure = key.split(".")
        yield pytest.param(model, measure, {figure: limit}, id=f"{model}-{key}", marks=lost)


@cache
def measured(data, model, measure):
    return MEASURES[measure](data, Subject(model, {}))


@pytest.mark.parametrize(("model", "measure", "limits"), list(cases()))
def test_no_figure_gets_worse(data, model, measure, limits):
    figures = measured(data, model, measure)
    for name, limit in limits.items():
        if name == "gap":
            assert figures[name] <= limit, name
        elif name.endswith("error"):
            assert figures[name] <= 1.04 * limit, name
        else:
            # Another JPEG decoder may cost a face, which is 0.01 of most sets.
            assert figures[name] >= limit - (0.002 if "fddb" in measure else 0.01), name


def test_acf_from_80_px_beats_dlib(data):
    assert fddb(data, Subject("acf", {"min_size": 80}))["rate"] > 0.757
