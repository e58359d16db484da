import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d
from skimage.feature import match_template

import facefast
from clips import encode, played, scene, stage
from facefast._geometry.boxes import iou
from facefast._native import best_shift
from facefast._tracking.following import Follower
from facefast.video import Frame, tracks
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, overlap


@pytest.mark.parametrize("model", ["default", "acf"])
def test_ids_and_boxes_hold_through_a_gap(astronaut, model, tmp_path):
    frames, truths = zip(*scene(astronaut, 60, (640, 360), hidden=range(23, 29)), strict=True)
    encode(tmp_path / "clip.mp4", frames, options={"crf": "23"})
    frames, tracker = played(tmp_path / "clip.mp4")[1], facefast.Tracker(model)
    tracked, ids = [], set()
    for frame, truth in zip(frames, truths, strict=True):
        faces = tracker.update(frame)
        overlaps = iou(np.float32(truth), faces.xyxy)
        assert overlaps.shape == (2, 2)
        assert overlaps.max(axis=1).min() > 0.6
        ids.add(tuple(faces.track_id[overlaps.argmax(axis=1)]))
        tracked.append(faces.xyxy[overlaps[1].argmax()])
    assert len(ids) == 1
    if model == "default":
        afresh = [max(facefast.detect(frame).xyxy, key=min) for frame in frames]
        jitter = [np.abs(np.diff(boxes, axis=0)).mean() for boxes in (tracked, afresh)]
        assert jitter[0] < max(0.6 * jitter[1], 0.1)


def test_a_lost_face_is_predicted_and_then_dropped(astronaut):
    frame, empty = (stage(astronaut, (320, 240), own)[0] for own in ([(30, 40, 90)], []))
    tracker = facefast.Tracker(patience=3)
    results = [tracker.update(own) for own in [frame] + [empty] * 4]
    assert [faces.predicted.tolist() for faces in results] == [[False], [True], [True], [True], []]
    (face,) = json.loads(json.dumps(results[1].to_dicts()))
    assert (face["track_id"], face["predicted"], face["confidence"]) == (1, True, 0)


@pytest.mark.parametrize(("memory", "expected"), [(150, 1), (30, 2)])
def test_a_face_that_is_covered_for_two_seconds_keeps_its_id(astronaut, memory, expected):
    frame, _ = stage(astronaut, (320, 240), [(30, 40, 120)])
    covered, tracker = frame.copy(), facefast.Tracker(memory=memory)
    covered[30:170, 20:150] = 20, 60, 150
    for own in [frame] * 3 + [covered] * 60 + [frame] * 12:
        faces = tracker.update(own)
    assert faces.track_id.tolist() == [expected]


@pytest.mark.parametrize("every", [1, 2, 3, 7, 12, 40])
def test_new_faces_of_all_sizes_are_found_within_one_sweep(astronaut, every):
    places = [(10, 10, 60), (290, 150, 60), (180, 85, 100), (400, 60, 200), (60, 230, 120)]
    (frame, boxes), (empty, _) = (stage(astronaut, (720, 480), own) for own in (places, []))
    tracker = facefast.Tracker(every=every)
    tracker.update(empty)
    for _ in range(every):
        faces = tracker.update(frame)
        assert not tracker.cut
    assert iou(boxes, faces.xyxy).max(axis=1).min() > 0.5
    assert len(faces) == len(boxes)


@pytest.mark.parametrize(("height", "frames"), [(45, 30), (90, 30), (180, 15)])
def test_by_default_a_larger_face_is_found_sooner(astronaut, height, frames):
    """The faces are 26, 52 and 104 px high."""
    (frame, box), (empty, _) = (
        stage(astronaut, (1280, 720), own) for own in ([(1050, 500, height)], [])
    )
    tracker = facefast.Tracker()
    tracker.update(empty)
    assert any(iou(box, tracker.update(frame).xyxy).max(initial=0) > 0.5 for _ in range(frames))


MISSED = pytest.mark.xfail(
    strict=True, raises=AssertionError, reason="one size alone misses 1 of these 50 bare heads"
)


@pytest.mark.parametrize("height", [pytest.param(45, marks=MISSED), 52, 62, 120])
def test_a_sweep_finds_the_faces_on_the_borders_of_its_tiles(astronaut, height):
    """Each row is shifted against the last, so some faces lie across any line."""
    places = [
        (13 * row + (height + 9) * column, 11 * column % 40 + (height + 40) * row, height)
        for row in range(480 // (height + 40))
        for column in range(560 // (height + 9))
    ]
    (frame, boxes), (empty, _) = (stage(astronaut, (640, 480), own) for own in (places, []))
    follower = Follower(facefast.Detector(), every=12, patience=1, memory=1, start=0.5, keep=0.5)
    follower.advance(frame)
    follower.faces(frame, "rgb", facefast.detect(empty[:1, :1]))
    for _ in range(12):
        follower.advance(frame)
        faces = follower.faces(frame, "rgb")
    assert iou(boxes, faces.xyxy).max(axis=1).min() > 0.5


def test_points_move_with_a_face_whose_look_does_not_change(astronaut):
    tracker, lefts = facefast.Tracker(), [30, 37, 46, 53, 62, 71, 78, 87]
    results = [tracker.update(stage(astronaut, (320, 240), [(x, 40, 150)])[0]) for x in lefts]
    assert len({float(faces.confidence[0]) for faces in results}) <= len(lefts) / 2
    for faces, left in zip(results, lefts, strict=True):
        expected = (np.array(ASTRONAUT_POINTS) - [130, 20]) * 0.75 + [left, 40]
        assert np.abs(faces.landmarks[0] - expected).max() < 6


@pytest.mark.parametrize(("model", "landmarks"), [("default", 68), ("cdpm", 5), ("acf", 68)])
def test_a_tracked_face_has_all_that_a_detected_one_has(astronaut, model, landmarks):
    frame = np.rot90(stage(astronaut, (240, 200), [(30, 20, 160)])[0])
    options = {"landmarks": landmarks, "rotations": (0, 270)}
    tracker, detected = facefast.Tracker(model, **options), facefast.detect(frame, model, **options)
    tracked = tracker.update(frame)
    for name, column in vars(detected).items():
        if column is not None:
            np.testing.assert_allclose(getattr(tracked, name), column, atol=1e-3, strict=True)
    assert [tracker.update(frame).track_id.tolist() for _ in range(5)] == [[1]] * 5


def test_ctrl_c_in_a_turned_search_is_raised(astronaut, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(facefast.Detector, "detect", interrupt)
    with pytest.raises(KeyboardInterrupt):
        facefast.Tracker(rotations=(0, 90)).update(astronaut)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 3, 3), (30, 30, 3)])
def test_tiny_frames_have_no_faces(shape):
    tracker = facefast.Tracker()
    frame = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert [tracker.update(frame).track_id.tolist() for _ in range(13)] == [[]] * 13


def test_the_best_shift_is_that_of_scikit_image(astronaut):
    after = np.float32(astronaut[60:108, 180:228, 1])
    before = np.float32(np.rint(0.5 * astronaut[70:86, 205:221, 0] + 30))
    (x, y), fit = best_shift(before, after, 255, 0)
    expected = match_template(after, before)
    assert (round(y) + 16, round(x) + 16) == np.unravel_index(expected.argmax(), expected.shape)
    assert fit == pytest.approx(expected.max(), abs=0.02)
    after[:, 35:] = np.nan
    assert best_shift(before, after, 64, 0)[0] == pytest.approx([9, -6], abs=0.5)


def test_a_face_that_jumps_keeps_its_id(astronaut):
    tracker = facefast.Tracker()
    for left in (30, 30, 130, 230):
        frame, box = stage(astronaut, (480, 240), [(left, 40, 150)])
        faces = tracker.update(frame)
        assert (faces.track_id.tolist(), faces.predicted.tolist()) == ([1], [False])
        assert iou(box, faces.xyxy) > 0.5


def test_two_faces_keep_their_own_ids_in_a_sudden_pan(astronaut):
    """The camera moves by more than a face's width in each frame."""
    wide, boxes = stage(astronaut, (900, 300), [(400, 80, 90), (490, 80, 90)])
    tracker, ids = facefast.Tracker(), set()
    for left in (0, 0, 50, 100, 150):
        faces = tracker.update(wide[:, left : left + 640])
        overlaps = iou(boxes - np.float32([left, 0] * 2), faces.xyxy)
        assert overlaps.max(axis=1).min() > 0.5
        ids.add(tuple(faces.track_id[overlaps.argmax(axis=1)]))
    assert len(ids) == 1


def test_a_cut_ends_every_track(astronaut):
    tracker, seen = facefast.Tracker(), []
    for backdrop, left in (("coffee", 30), ("rocket", 30), ("coffee", 200)):
        frame, _ = stage(astronaut, (320, 240), [(left, 40, 100)], backdrop)
        seen += [(tracker.update(frame).track_id.tolist(), tracker.cut) for _ in range(2)]
    assert seen == [([own], first) for own in (1, 2, 3) for first in (True, False)]


def test_a_face_keeps_its_id_in_a_sudden_pan(astronaut):
    (wide, _), tracker = stage(astronaut, (1100, 300), [(520, 80, 90)]), facefast.Tracker()
    for left in (0, 0, 70, 140, 210, 280, 280):
        faces = tracker.update(wide[:, left : left + 640])
        assert (faces.track_id.tolist(), faces.predicted.tolist()) == ([1], [False])


@pytest.mark.parametrize("turns", range(4))
def test_a_known_face_is_followed_without_a_search(astronaut, turns, monkeypatch):
    frames = [stage(astronaut, (320, 240), [(30 + 4 * i, 40, 120)]) for i in range(6)]
    tracker = facefast.Tracker(rotations=(0, 90, 180, 270))
    nothing = facefast.detect(np.zeros((1, 1), np.uint8))
    tracker.update(np.rot90(frames[0][0], turns))
    monkeypatch.setattr(facefast.Detector, "detect", lambda *_, **__: nothing)
    for frame, (box,) in frames[1:]:
        inside = np.zeros(frame.shape[:2], bool)
        inside[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])] = True
        rows, across = np.nonzero(np.rot90(inside, turns))
        faces = tracker.update(np.rot90(frame, turns))
        assert faces.predicted.tolist() == [False]
        assert overlap(faces[0].box, (across.min(), rows.min(), across.max(), rows.max())) > 0.6


@pytest.mark.parametrize(("scale", "turns"), [(1, 0), (3, 0), (2, 1), (1, 2), (2, 3)])
def test_the_nets_correct_a_known_face_at_any_size_and_roll(astronaut, scale, turns):
    """It starts as a doubt, out of place and with no points, which only the nets can mend."""
    picture = astronaut[:260, 100:360].repeat(scale, 0).repeat(scale, 1)
    points = scale * (np.vstack([np.reshape(ASTRONAUT_BOX, (2, 2)), ASTRONAUT_POINTS]) - [100, 0])
    for _ in range(turns):
        picture, points = np.rot90(picture, -1), points[:, ::-1] * [-1, 1] + [260 * scale, 0]
    picture, box = picture.copy(), np.sort(points[:2], axis=0).ravel().astype(np.float32)
    rough = replace(
        facefast.detect(astronaut)[:1],
        xyxy=box[None] + 6 * scale,
        confidence=np.float32([0.3]),
        landmarks=np.zeros((1, 5, 2), np.float32),
        roll=np.float32([90 * turns]),
    )
    follower = Follower(facefast.Detector(), patience=1, memory=1, start=0.2, keep=0.2)
    for found in (rough, rough[:0]):
        follower.advance(picture)
        (face,) = follower.faces(picture, "rgb", found)
    assert face.confidence > 0.8
    assert overlap(face.box, box) > 0.8
    assert np.abs(face.landmarks - points[2:]).max() < 6 * scale
    assert abs(face.roll) <= 180
    assert np.cos(np.radians(face.roll - 90 * turns)) > 0.95


def test_pans_flashes_and_blanks_are_no_cuts(astronaut):
    wide, other = (stage(astronaut, (800, 360), [], own)[0] for own in ("coffee", "rocket"))
    still, smeared = wide[:, :640], uniform_filter1d(wide, 70, axis=1)[:, 70:710]
    flash = np.uint8(np.clip(still * 1.5 + 30, 0, 255))
    shots = Follower(facefast.Detector(), patience=1, memory=1, start=1, keep=1)
    frames = [still, flash, still, still * 0, still, smeared]
    assert [shots.advance(own.copy()) for own in frames] == [True] + [False] * 5
    assert shots.pan() == pytest.approx([-70, 0], abs=8)
    assert [shots.advance(own.copy()) for own in (still * 0, other[:, :640])] == [False, True]


@pytest.mark.parametrize("name", ["every", "patience", "memory"])
@pytest.mark.parametrize("value", ["12", 0, 1.5])
def test_a_trackers_counts_are_checked_at_once(name, value):
    with pytest.raises(ValueError, match=f"{name} must be a whole number"):
        facefast.Tracker(**{name: value})


def test_a_track_has_its_span_and_its_sharpest_shot(astronaut):
    """The face is sharp in the fourth frame alone, and away in the seventh. Then comes a cut."""
    (sharp, _), (empty, _) = (stage(astronaut, (320, 240), own) for own in ([(30, 40, 140)], []))
    soft, (other, _) = (
        uniform_filter1d(sharp, 5, 1),
        stage(astronaut, (320, 240), [(99, 9, 99)], "rocket"),
    )
    pictures = [soft] * 3 + [sharp] + [soft] * 2 + [empty, soft] + [other] * 2
    first, second = tracks(Frame(own, Fraction(i, 10), 0) for i, own in enumerate(pictures))
    assert (first.first_time, first.last_time, first.frames_seen) == (0, 0.7, 7)
    assert (first.track_id, first.best_frame, first.best_time) == (1, 3, 0.3)
    assert np.array_equal(first.shot, first.face.crop(sharp, margin=0.2))
    assert (second.track_id, second.first_time, second.frames_seen) == (2, 0.8, 2)
