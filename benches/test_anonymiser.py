"""`facefast blur` beside deface, both with their default settings: what they leave visible, how
much they hide, and the CPU time of the whole commands."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from labelled import CLIPS, labelled_clip
from PIL import Image

from facefast import hiding
from facefast._hiding.covering import cover
from facefast._hiding.masks import Mask
from facefast._hiding.weighing import DOUBT
from facefast.datasets import read_coco
from facefast.jobs import blur_files
from facefast.jobs.record import read_record
from facefast.video import Frame

deface = pytest.importorskip("deface.deface", reason="needs `pip install --no-deps deface`")

TARGET = {"visible": 0.1, "visible_from_24": 0.025, "picture_hidden": 0.1}
OTHER_THRESHOLDS = [0.1, 0.12, 0.3]
# On OpenCV, its other backend, deface can take minutes over a few photos of mixed sizes.
BACKEND, PROVIDER = "onnxrt", "CPUExecutionProvider"
# The frames of `fast_child` in which the head faces away, or is mostly outside the picture.
HEAD_AWAY = {("fast_child", frame) for frame in (26, 27, 28, 49, 50, 51)}
TIMED_PHOTOS, TIMED_FRAMES = 30, 50


@pytest.fixture(scope="module")
def crowds(data):
    return [
        p for name in ("wider", "wider_more") for p in read_coco(data / f"dev/{name}/faces.json")
    ]


def our_masks(photos, entries, threshold):
    """For each photo, where a mask has its full strength, and where it has any."""
    for photo, entry in zip(photos, entries, strict=True):
        marks = [m for m in entry.sheets[0].marks if m.confidence >= threshold]
        yield covered(photo.size, [replace(mark, action="hide") for mark in marks])


def covered(size, marks):
    Mask("fill").apply(filled := np.zeros(size[::-1], np.uint8), marks)
    return filled == 128, filled > 0


def is_visible(full, box):
    """Under half of the box is hidden."""
    left, top, right, bottom = box.round().astype(int).clip(0)
    return full[top:bottom, left:right].mean() < 0.5


def defaces_masks(photos):
    """Its own blur changes every pixel of noise that it covers."""
    detector = deface.CenterFace(backend=BACKEND, override_execution_provider=PROVIDER)
    for photo in photos:
        pixels = np.asarray(Image.open(photo.path).convert("RGB"))
        boxes, _ = detector(pixels, threshold=0.2)
        noise = np.random.default_rng(0).integers(256, size=pixels.shape, dtype=np.uint8)
        deface.anonymize_frame(boxes, copy := noise.copy(), 1.3, "blur", True, False, None, 20)
        yield ((copy != noise).any(axis=2),) * 2


def figures(photos, masks):
    """Of the faces of the hard set."""
    visible, heights, shares = [], [], []
    for photo, (full, touched) in zip(photos, masks, strict=True):
        shares.append(touched.mean())
        for box in photo.boxes[photo.attribute("hard") == 1].round():
            visible.append(is_visible(full, box))
            heights.append(box[3] - box[1])
    large = np.array(visible)[np.array(heights) >= 24]
    return dict(zip(TARGET, [np.mean(visible), large.mean(), np.mean(shares)], strict=True))


def test_faces_left_visible(benchmark, note, crowds, tmp_path):
    search = ([photo.path for photo in crowds], None)
    benchmark.pedantic(blur_files, search, {"record": tmp_path / "record.jsonl"})
    entries = read_record(tmp_path / "record.jsonl")
    note(**(ours := figures(crowds, our_masks(crowds, entries, hiding.THRESHOLD))))
    for threshold in (own for own in OTHER_THRESHOLDS if own >= DOUBT):
        note(f"at {threshold}", **figures(crowds, our_masks(crowds, entries, threshold)))
    note("deface", **figures(crowds, defaces_masks(crowds)))
    assert all(ours[name] <= most for name, most in TARGET.items())


@pytest.mark.parametrize("turns", [0, 1, 2], ids=["upright", "lying", "upside_down"])
def test_frames_left_visible(benchmark, note, data, turns):
    """The labels are of the whole head, also where it faces away or has left the picture."""

    def visible(name):
        pictures, boxes = labelled_clip(data, name)
        turned = (np.ascontiguousarray(np.rot90(own, turns)) for own in pictures)
        frames = (Frame(own, Fraction(i, 25), Fraction(1, 25)) for i, own in enumerate(turned))
        options = {"threshold": hiding.THRESHOLD}
        for sheet, box in zip(cover(frames, hiding.MODEL, options), boxes, strict=True):
            full, _ = covered((sheet.width, sheet.height), sheet.marks)
            yield is_visible(np.rot90(full, -turns), box)

    clips = benchmark.pedantic(lambda: {name: list(visible(name)) for name in CLIPS})
    frames = {(name, i) for name, own in clips.items() for i in np.flatnonzero(own).tolist()}
    note(visible=len(frames), frames=sum(map(len, clips.values())))
    assert frames <= HEAD_AWAY


def of_children():
    return os.times().children_user + os.times().children_system


@pytest.mark.parametrize("kind", ["photos", "1080p"])
def test_cpu_time(race, note, crowds, data, tmp_path, kind):
    (folder := tmp_path / "inputs").mkdir()
    if kind == "photos":
        for photo in crowds[:: max(1, len(crowds) // TIMED_PHOTOS)]:
            shutil.copy(photo.path, folder)
    else:
        with (
            av.open(data / "dev/video/interview.mp4") as small,
            av.open(folder / "a.mp4", "w") as large,
        ):
            stream = large.add_stream("libx264", 25, width=1920, height=1080)
            for _, frame in zip(range(TIMED_FRAMES), small.decode(video=0), strict=False):
                large.mux(stream.encode(av.VideoFrame.from_image(frame.to_image())))
            large.mux(stream.encode())
    paths = sorted(folder.iterdir())

    def command(*words):
        arguments = [sys.executable, "-m", *words, *paths]
        return lambda _: subprocess.run(arguments, check=True, capture_output=True)

    ours = command("facefast", "blur", "-o", tmp_path / "copies", "--overwrite")
    ms, theirs = race(
        [kind],
        ours,
        command("deface.deface", "--backend", BACKEND, "--ep", PROVIDER),
        clock=of_children,
    )
    note(cpu_ms=ms, deface_cpu_ms=theirs, of_deface=ms / theirs)
    assert ms <= theirs / 2
