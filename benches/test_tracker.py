"""The `Tracker` beside `detect` on every frame, on the labelled clips enlarged to 720 lines."""

import itertools
import time

import cv2
import numpy as np
from labelled import CLIPS, labelled_clip

import facefast
from facefast._geometry.boxes import iou

# The two take turns after so many frames, so that a busy machine slows both.
TURN = 60
# The overlaps at which a face counts as found. The labels of `fast_child` are of the whole head,
# which a right box of the face overlaps by about half, so there the first leaves much to chance.
CLOSE, ON_THE_HEAD = 0.5, 0.3


def run(frames, boxes, search):
    """For each frame its milliseconds, and the labelled box's overlap with a face found."""
    for frame, box in zip(frames, boxes, strict=True):
        start = time.thread_time()
        faces = search(frame)
        ms = 1e3 * (time.thread_time() - start)
        yield ms, iou(box[None], faces.xyxy[faces.confidence > 0]).max(initial=0)


def figures(tracked, afresh):
    return {
        "ms": tracked[:, 0].mean(),
        "ms_median": np.median(tracked[:, 0]),
        "ms_99th": np.percentile(tracked[:, 0], 99),
        "afresh_ms": afresh[:, 0].mean(),
        "speed_up": afresh[:, 0].sum() / tracked[:, 0].sum(),
        "found": np.mean(tracked[:, 1] > CLOSE),
        "afresh_found": np.mean(afresh[:, 1] > CLOSE),
        "on_head": np.mean(tracked[:, 1] > ON_THE_HEAD),
        "afresh_on_head": np.mean(afresh[:, 1] > ON_THE_HEAD),
    }


def enlarged(data, name):
    small, boxes = labelled_clip(data, name)
    scale = 720 / len(small[0])
    return (cv2.resize(frame, None, fx=scale, fy=scale) for frame in small), scale * boxes


def both(data, name):
    large, boxes = enlarged(data, name)
    searches = facefast.Tracker(threads=1).update, facefast.Detector(threads=1).detect
    rows = [], []
    for start in range(0, len(boxes), TURN):
        frames = list(itertools.islice(large, TURN))
        for own, search in zip(rows, searches, strict=True):
            own += run(frames, boxes[start : start + TURN], search)
    return np.array(rows)


def test_tracking_is_six_times_as_fast(benchmark, note, data):
    results = benchmark.pedantic(lambda: [both(data, name) for name in CLIPS])
    clips = [figures(*result) for result in results]
    for name, own in zip(CLIPS, clips, strict=True):
        note(name, **own)
    note(**(whole := figures(*np.hstack(results))))
    assert whole["found"] >= whole["afresh_found"]
    assert all(own["on_head"] >= own["afresh_on_head"] for own in clips)
    assert whole["ms_99th"] < whole["afresh_ms"]
    assert whole["speed_up"] >= 6


def test_the_wait_for_a_new_face(benchmark, note, data):
    """A face of `interview` appears in `dark_room`, at any time, and anywhere beside its own."""
    (picture,), boxes = (itertools.islice(own, 1) for own in enlarged(data, "interview"))
    left, top, right, bottom = next(boxes)
    frames, known = (list(itertools.islice(own, 70)) for own in enlarged(data, "dark_room"))
    side = bottom - top
    head = cv2.getRectSubPix(picture, [int(2 * side)] * 2, ((left + right) / 2, (top + bottom) / 2))
    rng = np.random.default_rng(0)

    def wait(height):
        small = cv2.resize(head, [2 * height] * 2, interpolation=cv2.INTER_AREA)
        x, y = rng.integers(np.subtract(frames[0].shape[1::-1], 2 * height))
        box = np.float32([[0.5, 0.5, 1.5, 1.5]]) * height + [x, y, x, y]
        if iou(box, np.array(known)).any():
            return wait(height)
        tracker, start = facefast.Tracker(threads=1), rng.integers(1, 31)
        for frame in frames[:start]:
            tracker.update(frame)
        for waited, frame in enumerate(own.copy() for own in frames[start:]):
            frame[y : y + 2 * height, x : x + 2 * height] = small
            if iou(box, tracker.update(frame).xyxy).max(initial=0) > ON_THE_HEAD:
                return waited
        return np.inf

    waits = benchmark.pedantic(lambda: {h: [wait(h) for _ in range(30)] for h in (30, 60, 120)})
    for height, own in waits.items():
        note(f"{height} px", mean_frames=np.mean(own), most_frames=max(own))
    assert max(map(max, waits.values())) < 30
