"""What `blur` hides in a clip. The faces are where each test put them."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from clips import encode, played, stage
from facefast import hiding
from facefast._hiding.bridging import Bridges, Moment
from facefast._hiding.covering import cover
from facefast._hiding.glimpses import Glimpse
from facefast._hiding.marks import Mark, Sheet
from facefast._hiding.masks import Mask
from facefast.jobs.blur_clip import blur_clip
from facefast.jobs.sources import Source
from facefast.video import Frame, Video

OPTIONS = {"threshold": hiding.THRESHOLD, "threads": 1}


def hidden(frames):
    """For each frame, the pixels that the mask covers at its full strength."""
    frames = (Frame(own, Fraction(i, 25), Fraction(1, 25)) for i, own in enumerate(frames))
    for sheet in cover(frames, hiding.MODEL, OPTIONS):
        covered = np.zeros((sheet.height, sheet.width), bool)
        for mark in (own for own in sheet.marks if own.action == "hide"):
            window, weights = Mask().weights(mark, covered.shape)
            covered[window] |= weights == 1
        yield covered


def share(covered, box):
    left, top, right, bottom = np.clip(box, 0, None).astype(int)
    part = covered[top:bottom, left:right]
    return part.mean() if part.size else 1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_face_is_hidden_from_its_first_frame(astronaut, turns):
    empty, _ = stage(astronaut, (320, 240), [])
    frame, (box,) = stage(astronaut, (320, 240), [(30, 40, 90)])
    masks = list(hidden(np.rot90(own, turns) for own in [empty] * 2 + [frame] * 10))
    assert min(share(np.rot90(own, -turns), box) for own in masks[2:]) > 0.95


@pytest.mark.parametrize(("backwards", "turns"), [(False, 0), (True, 0), (False, 1), (True, 2)])
def test_a_face_is_hidden_through_a_smeared_pan(astronaut, backwards, turns):
    wide, (box,) = stage(astronaut, (1300, 300), [(520, 80, 90)])
    smeared, lefts = uniform_filter1d(wide, 70, axis=1), [0] * 4 + list(range(70, 640, 70))
    lefts = lefts[:: -1 if backwards else 1]
    frames = ((smeared if left else wide)[:, left : left + 640] for left in lefts)
    masks = (np.rot90(own, -turns) for own in hidden(np.rot90(own, turns) for own in frames))
    for covered, left in zip(masks, lefts, strict=True):
        assert share(covered, box - [left, 0, left, 0]) > 0.95
        assert covered.mean() < 0.2


def test_a_head_that_turns_away_is_followed(astronaut):
    """For a second the face is a blank, and walks on."""
    frames, boxes = [], []
    for i in range(36):
        frame, (box,) = stage(astronaut, (320, 160), [(10 + 5 * i, 30, 90)])
        if i >= 10:
            left, top, right, bottom = box.astype(int)
            frame[top + 8 : bottom, left:right] = 180, 150, 120
        frames.append(frame)
        boxes.append(box)
    assert min(map(share, hidden(frames), boxes)) > 0.95


def bridged(sightings, frames):
    """The sheets, where a sighting is a frame, a track, a confidence and a box's left edge."""
    bridges, blank = Bridges(0.17), Glimpse(np.zeros((100, 300, 3), np.uint8))
    sheets = []
    for i in range(frames):
        marks = [
            Mark((left, 20, left + 40, 60), confidence=confidence, track_id=track)
            for frame, track, confidence, left in sightings
            if frame == i
        ]
        sheets += bridges.add(Moment(Sheet(300, 100, marks), i / 25, blank, False, np.zeros(2)))
    return [*sheets, *bridges.finish()]


def actions(sightings, frames):
    return {own.track_id: own.action for one in bridged(sightings, frames) for own in one.marks}


@pytest.mark.parametrize(
    ("confidence", "seen", "frames", "action"),
    [
        (0.5, 1, 40, "hide"),
        (0.3, 3, 40, "hide"),
        (0.3, 2, 40, "doubt"),
        (0.17, 9, 40, "hide"),
        (0.16, 40, 40, "doubt"),
        (0.17, 1, 12, "hide"),
    ],
)
def test_a_faint_track_must_last_unless_its_shot_is_brief(confidence, seen, frames, action):
    assert actions([(i, 1, confidence, 10) for i in range(seen)], frames) == {1: action}


def test_a_clear_face_is_followed_back_past_a_doubt_beside_it():
    sheets = bridged([(1, 1, 0.15, 108), *((i, 1, 1, 100) for i in range(5, 15))], 15)
    assert all(min(own.box[0] for own in sheet.marks) <= 100 for sheet in sheets[1:5])


def test_a_clear_face_may_have_leapt_to_a_doubt_beside_it():
    sightings = [(5, 1, 0.9, 10), (6, 2, 0.1, 60), (6, 3, 0.1, 200)]
    assert actions(sightings, 40) == {1: "hide", 2: "hide", 3: "doubt"}


def test_a_face_across_a_panoramas_seam_is_hidden(astronaut):
    frame, (box,) = stage(astronaut, (480, 240), [(100, 70, 90)])
    seam = int(box[0] + box[2]) // 2
    for covered in hidden([np.roll(frame, -seam, 1)] * 3):
        assert share(np.roll(covered, seam, 1), box) > 0.95


def test_nothing_is_carried_across_a_cut(astronaut):
    wide, _ = stage(astronaut, (320, 240), [], "rocket")
    close, (box,) = stage(astronaut, (320, 240), [(40, 0, 240)])
    masks = list(hidden([wide] * 5 + [close] * 5 + [wide] * 5))
    assert min(share(own, box) for own in masks[5:10]) > 0.95
    assert max(own.mean() for own in masks[:5] + masks[10:]) < 0.05


@pytest.mark.parametrize("turns", [1, 2])
def test_once_a_turned_face_is_known_another_is_hidden_in_a_single_frame(astronaut, turns):
    """The frame is one in which no other rotation has its turn."""
    one, _ = stage(astronaut, (320, 200), [(10, 40, 90)])
    two, (_, box) = stage(astronaut, (320, 200), [(10, 40, 90), (220, 90, 90)])
    masks = list(hidden(np.rot90(own, turns) for own in [one, one, two, one]))
    assert share(np.rot90(masks[2], -turns), box) > 0.95


def test_the_labelled_face_is_hidden_while_it_shows(data):
    """The labels are of the whole head. It faces away in frames 26 to 28, and in 49 to 51 most of
    it is above the picture."""
    labels = np.loadtxt(data / "dev/video/fast_child.csv", delimiter=",", skiprows=1)[:, 1:]
    boxes = np.hstack([labels[:, :2], labels[:, :2] + labels[:, 2:]])
    with Video(data / "dev/video/fast_child.mp4") as video:
        shares = np.array(list(map(share, hidden(own.pixels for own in video), boxes)))
    assert set(np.flatnonzero(shares < 0.5)) <= {26, 27, 28, 49, 50, 51}


def test_a_record_is_applied_exactly_or_refused(astronaut, tmp_path):
    frame, _ = stage(astronaut, (160, 120), [(30, 10, 90)])
    encode(path := tmp_path / "in.mp4", [frame] * 3)
    marks = [Mark((120, 80, 150, 110)), Mark((50, 30, 95, 80), "keep")]
    sheets = [Sheet(160, 120, own) for own in ([], marks, [])]

    def apply(sheets, name):
        source, mask = Source(path, Path(path.name)), Mask("fill", "rectangle", 0)
        return list(blur_clip(source, tmp_path / name, "fast", {}, mask, False, given=sheets))

    assert [sheet.marks for sheet in apply(sheets, "copy.mp4")] == [[], marks, []]
    expected = np.array([frame] * 3, int)
    expected[1, 80:110, 120:150] = 130
    errors = np.abs(played(tmp_path / "copy.mp4")[1] - expected).mean(axis=3)
    assert max(errors[:, 80:110, 120:150].mean(), errors[:, 30:80, 50:95].mean()) < 6
    for wrong in (sheets[:2], sheets * 2, [Sheet(120, 160, [])] * 3):
        with pytest.raises(ValueError, match="the record does not fit"):
            apply(wrong, "none.mp4")
    assert not (tmp_path / "none.mp4").exists()
