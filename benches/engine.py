"""Runs a model with AVX2 alone, on a CPU that has more."""

import pytest

from facefast import _native, models

HAS_AVX512 = "avx512" in _native.instruction_sets()
needs_avx512 = pytest.mark.skipif(not HAS_AVX512, reason="the CPU has no AVX-512")


def with_avx2(model, threshold=0.5, bgr=False):
    engine = models.load(model)
    settings = {"bgr": bgr, "threshold": threshold, "threads": 1, "isa": "avx2"}
    return lambda picture: engine.detect(picture, **settings)
