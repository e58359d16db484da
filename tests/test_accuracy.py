"""The shipped models on real photos. `facefast experiment models` prints these figures."""

from functools import cache

import pytest

from facefast.experiments.measures import MEASURES, Subject, fddb

# What each model must reach. An error, and the gap between skin tones, must stay below its figure.
# A dash is not tested.
LIMITS = """
figure                    default   fast      accurate  acf       acf-multiscale  cdpm
fddb.rate                 0.943     0.921     0.947     0.892     0.896           0.885
fddb.continuous           0.751     0.734     0.755     0.705     0.707           0.698
fddb.ap                   0.952     0.931     0.961     0.910     0.913           0.915
fddb.precision            0.961     0.970     0.955     0.969     0.970           0.974
fddb.recall               0.937     0.913     0.944     0.882     0.885           0.868
fddb_in_gray.rate         0.931     0.902     0.938     0.871     0.878           0.887
afw.ap                    0.983     0.972     0.983     0.966     0.956           0.946
wider.easy                0.881     0.858     0.885     0.774     0.757           0.713
wider.medium              0.857     0.820     0.866     0.764     0.760           0.695
wider.hard                0.582     0.436     0.679     0.338     0.337           0.297
pose.found                0.996     1.000     1.000     0.921     0.939           0.930
pose.point_error          0.030     0.033     0.030     0.076     0.075           0.085
pose.yaw_error            4.2       4.4       4.2       8.7       9.3             12.7
pose.pitch_error          8.2       8.7       8.2       -         -               -
points.300w_error         0.043     0.043     0.042     0.047     0.046           0.045
points.aflw_error         0.034     0.035     0.035     0.042     0.042           0.039
profiles.to_75            1.000     1.000     1.000     1.000     1.000           1.000
profiles.at_90            1.000     1.000     1.000     1.000     1.000           1.000
turned_and_tight.turned   0.987     0.982     0.985     0.302     0.279           0.281
turned_and_tight.tight    0.995     1.000     1.000     0.970     0.950           0.995
face_free.clean           0.972     0.986     0.972     0.991     0.981           0.972
covered.ap                0.955     0.930     0.953     -         -               -
spoiled.plain             0.990     0.990     1.000     -         -               -
spoiled.masked            0.960     0.960     0.970     -         -               -
spoiled.cut_off           0.770     0.630     0.792     -         -               -
spoiled.close_up          0.900     0.910     0.901     -         -               -
spoiled.faded             0.980     0.990     0.960     -         -               -
spoiled.dark              0.920     0.940     0.931     -         -               -
spoiled.half_shadow       0.920     0.860     0.911     -         -               -
skin.gap                  0.03      0.03      0.03      -         -               -
nodding.pitch_error       18.1      19.1      18.4      -         -               -
covering.clear_error      0.050     0.048     0.042     -         -               -
covering.partial_error    0.510     0.478     0.490     -         -               -
covering.heavy_error      0.227     0.235     0.186     -         -               -
covering.masked_error     0.013     0.021     0.013     -         -               -
"""

# What the models of release 0.1.0 reached, and today's do not. Each is expected to fail: once it
# passes, move it back to LIMITS.
TO_REGAIN = [
    ("accurate", "fddb.rate", 0.956),
    ("accurate", "fddb.continuous", 0.764),
    ("accurate", "fddb.ap", 0.969),
    ("default", "fddb.precision", 0.972),
    ("fast", "fddb.precision", 0.974),
    ("accurate", "fddb.precision", 0.959),
    ("accurate", "fddb_in_gray.rate", 0.943),
    ("accurate", "pose.point_error", 0.029),
    ("accurate", "turned_and_tight.turned", 0.997),
    ("default", "face_free.clean", 1.000),
    ("fast", "face_free.clean", 1.000),
    ("accurate", "face_free.clean", 0.991),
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
