"""What a plain install must do, with nothing else installed. `.ci/test-package` runs this."""

import json
import subprocess
import sys

import numpy as np

import facefast
from facefast import _native, models

pixels = facefast.load("portrait.jpg")
for name in models.SHIPPED:
    (face,) = facefast.detect(pixels, name, landmarks=68)
    assert np.abs(np.subtract(face.box, (179, 62, 271, 178))).max() < 20, (name, face.box)
    assert np.abs(face.landmarks[30] - (224, 127)).max() < 6, name
    engine = models.load(name)
    first, *others = (
        engine.detect(pixels, threads=2, isa=isa) for isa in _native.instruction_sets()
    )
    for other in others:
        np.testing.assert_equal(other, first, name)

command = [sys.executable, "-m", "facefast"]
subprocess.run([*command, "blur", "portrait.jpg", "-o", "hidden.png"], check=True)
printed = subprocess.check_output([*command, "detect", "portrait.jpg", "hidden.png"])
assert [len(json.loads(line)["faces"]) for line in printed.splitlines()] == [1, 0]
print("passed on", sys.version.split()[0], "with NumPy", np.__version__, _native.instruction_sets())
