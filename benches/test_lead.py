"""The lead over the fastest other detectors: the least time in which any of their settings reaches
our accuracy, over our time."""

import os
import time
from functools import partial

import peers
import pytest
from accuracies import in_bgr, of_peer, scored
from engine import with_avx2

import facefast
from facefast._support.parallel import ordered_map
from facefast.evaluate.detections import Found
from facefast.experiments.sets import photos_of

MODELS = ["fast", "default", "accurate"]
THRESHOLD = 0.02
# This setting holds OpenVINO to AVX2, and then we are too. ONNX Runtime has none.
AVX2_ALONE = os.environ.get("ONEDNN_MAX_CPU_ISA") == "AVX2"
# Accuracy is measured on every photo of a set, and time on one in so many.
TIMED = {"fddb": 20, "wider": 11, "covered": 20}

# The peer settings that each model must be at least as accurate as, in the order of MODELS.
_WIDER = [("yunet-s", 0.35), ("scrfd-500m", 0.5), ("scrfd-500m", 1)]
AS_ACCURATE_AS = {
    "fddb.rate": [("yunet-s", 0.5), ("yunet-s", 0.7), ("scrfd-2.5g", 0.7)],
    "wider.medium": _WIDER,
    "wider.hard": _WIDER,
    "covered.ap": [("yunet-s", 0.35), ("yunet-s", 0.7), ("scrfd-500m", 0.7)],
}
LEAST_LEAD = {"fddb.rate": 1, "wider.medium": 1, "wider.hard": 1}


@pytest.fixture(autouse=True)
def no_bfloat16_with_avx2_alone(monkeypatch):
    """OpenVINO would still choose it by the CPU, and then find no kernel."""
    if AVX2_ALONE:
        original = (core := pytest.importorskip("openvino").Core).compile_model

        def compile_model(self, model, device, settings):
            return original(self, model, device, settings | {"INFERENCE_PRECISION_HINT": "f32"})

        monkeypatch.setattr(core, "compile_model", compile_model)


@pytest.mark.parametrize("name", TIMED)
def test_lead(race, note, pytestconfig, data, name):
    nets, photos = peers.nets(), photos_of(data, name)
    accuracy = {own: of_peer(pytestconfig.cache, data, name, own) for own in nets.FRONTIER}
    runs = [(own, nets.peer(*own)) for own in nets.FRONTIER]
    for i, model in enumerate(MODELS):
        detector = facefast.Detector(model, threshold=THRESHOLD, threads=1)
        detect = partial(detector.detect, channel_order="bgr")
        found = ordered_map(lambda photo, own=detect: Found.of(own(in_bgr(photo))), photos)
        accuracy[model] = scored(data, name, list(found))
        # With peers between our models, none finds the caches warmed by another.
        timed = with_avx2(model, THRESHOLD, bgr=True) if AVX2_ALONE else detect
        runs.insert(i * len(runs) // len(MODELS), (model, timed))
    names, functions = zip(*runs, strict=True)
    pictures = [in_bgr(photo) for photo in photos[:: TIMED[name]]]
    ms = dict(zip(names, race(pictures, *functions, clock=time.process_time), strict=True))

    failures = []
    for i, model in enumerate(MODELS):
        leads = {}
        for figure, ours in accuracy[model].items():
            others = [(ms[own], accuracy[own][figure]) for own in nets.FRONTIER]
            lead = leads[f"lead_{figure}"] = nets.lead(ms[model], ours, others)
            if lead < LEAST_LEAD.get(key := f"{name}.{figure}", 0):
                failures.append(f"{model}: a lead of {lead:.2f} on {key}")
            if key in AS_ACCURATE_AS and ours < accuracy[rival := AS_ACCURATE_AS[key][i]][figure]:
                failures.append(f"{model}: {key} is below that of {rival[0]} at {rival[1]}")
        note(model, ms=ms[model], **accuracy[model], **leads)
    for own in nets.FRONTIER:
        note(f"{own[0]} at {own[1]}", ms=ms[own], **accuracy[own])
    assert not failures, "\n".join(failures)
