"""What the tests and the benchmarks share."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The labelled photos, laid out as docs/training.md describes."""
    folder = os.environ.get("FACEFAST_DATA")
    if not folder:
        pytest.skip("needs the labelled photos: set FACEFAST_DATA to their folder")
    return Path(folder)
