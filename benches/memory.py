"""Peak memory, measured in a process of its own. Linux only."""

import subprocess
import sys
import tempfile

import numpy as np

_SCRIPT = """
import sys, numpy as np, facefast
def megabytes(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if key in line) / 1024
picture, detector = np.load(sys.argv[1]), facefast.Detector(sys.argv[2])
before = megabytes("VmRSS")
detector.detect(picture)
print(megabytes("VmHWM") - before)
"""


def peak_megabytes(model, picture):
    """What one detection takes on all cores, beyond the picture and the loaded model."""
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, picture)
        return float(subprocess.check_output([sys.executable, "-c", _SCRIPT, file.name, model]))
