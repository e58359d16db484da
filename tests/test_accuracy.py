"""The shipped models on real photos. `facefast experiment models` prints these figures."""

import pytest

from facefast.experiments.measures import MEASURES, Subject, fddb

# What each model must reach. An error, and the gap between skin tones, must stay below its figure.
# A dash is not tested.
LIMITS = """
figure                    default   fast      accurate  acf       acf-multiscale  cdpm
fddb.rate                 0.942     0.906     0.956     0.892     0.896           0.885
fddb.continuous           0.750     0.722     0.764     0.705     0.707           0.698
fddb.ap                   0.947     0.911     0.969     0.910     0.913           0.915
fddb.precision            0.972     0.974     0.959     0.969     0.970           0.974
fddb.recall               0.928     0.900     0.944     0.882     0.885           0.868
fddb_in_gray.rate         0.931     0.893     0.943     0.871     0.878           0.887
afw.ap                    0.983     0.940     0.983     0.966     0.956           0.946
wider.easy                0.859     0.797     0.885     0.774     0.757           0.713
wider.medium              0.823     0.759     0.865     0.764     0.760           0.695
wider.hard                0.483     0.327     0.673     0.338     0.337           0.297
pose.found                0.987     0.974     0.991     0.921     0.939           0.930
pose.point_error          0.030     0.033     0.029     0.076     0.075           0.085
pose.yaw_error            4.2       4.6       4.2       8.7       9.3             12.7
pose.pitch_error          -         -         -         -         -               -
points.300w_error         0.043     0.043     0.042     0.047     0.046           0.045
points.aflw_error         0.034     0.036     0.035     0.042     0.042           0.039
profiles.to_75            1.000     1.000     1.000     1.000     1.000           1.000
profiles.at_90            1.000     1.000     1.000     1.000     1.000           1.000
turned_and_tight.turned   0.987     0.982     0.997     0.302     0.279           0.281
turned_and_tight.tight    0.995     0.955     0.995     0.970     0.950           0.995
face_free.clean           1.000     1.000     0.991     0.991     0.981           0.972
covered.ap                0.869     0.834     0.917     -         -               -
spoiled.plain             0.980     0.960     1.000     -         -               -
spoiled.masked            0.465     0.515     0.495     -         -               -
spoiled.cut_off           0.404     0.216     0.653     -         -               -
spoiled.close_up          0.495     0.165     0.782     -         -               -
spoiled.faded             0.576     0.134     0.861     -         -               -
spoiled.dark              0.677     0.237     0.792     -         -               -
spoiled.half_shadow       0.808     0.639     0.891     -         -               -
skin.gap                  0.03      -         -         -         -               -
nodding.pitch_error       -         -         -         -         -               -
covering.clear_error      -         -         -         -         -               -
covering.partial_error    -         -         -         -         -               -
covering.heavy_error      -         -         -         -         -               -
covering.masked_error     -         -         -         -         -               -
"""


def cases():
    """For each model and measure, the limits of its figures."""
    (_, *models), *rows = map(str.split, LIMITS.strip().splitlines())
    limits = {}
    for key, *cells in rows:
        measure, figure = key.split(".")
        for model, cell in zip(models, cells, strict=True):
            if cell != "-":
                limits.setdefault((model, measure), {})[figure] = float(cell)
    return [pytest.param(*key, own, id="-".join(key)) for key, own in limits.items()]


@pytest.mark.parametrize(("model", "measure", "limits"), cases())
def test_no_figure_gets_worse(data, model, measure, limits):
    figures = MEASURES[measure](data, Subject(model, {}))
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
