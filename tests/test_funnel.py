"""What the default pipeline promises beyond every model."""

import numpy as np
import pytest
import skimage.data
from PIL import Image

import facefast
from facefast import models
from facefast._crops.cropping import TEMPLATE
from facefast.models.container import pack_model
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, assert_same, overlap, unpack


@pytest.fixture(params=["fast", "default", "accurate"])
def funnel(request):
    return request.param


def turned(astronaut, degrees):
    """Turned clockwise about the nose."""
    nose = tuple(ASTRONAUT_POINTS[2].tolist())
    return Image.fromarray(astronaut).rotate(-degrees, Image.Resampling.BICUBIC, center=nose)


def test_bgr_gives_the_same_faces_with_no_option(astronaut, funnel):
    rgb, bgr = (facefast.detect(a, funnel, threshold=0) for a in (astronaut, astronaut[:, :, ::-1]))
    assert_same(rgb, bgr)


def test_a_grey_array_is_read_as_three_equal_channels(astronaut, funnel):
    gray = astronaut[:, :, 1]
    assert_same(facefast.detect(gray, funnel), facefast.detect(np.dstack([gray] * 3), funnel))


@pytest.mark.parametrize("degrees", [-45, -20, 0, 30, 45])
def test_roll_and_landmarks_follow_a_tilt(astronaut, funnel, degrees):
    face = facefast.detect(turned(astronaut, degrees), funnel)[0]
    upright = ASTRONAUT_POINTS @ [1, 1j]
    expected = upright[2] + (upright - upright[2]) * np.exp(1j * np.radians(degrees))
    assert np.abs(face.landmarks @ [1, 1j] - expected).mean() < 5
    assert face.roll == pytest.approx(degrees + 3, abs=7)


@pytest.mark.parametrize("size", [(60, 75), (1600, 2000)])
def test_a_face_that_fills_the_frame(astronaut, funnel, size):
    face = facefast.detect(Image.fromarray(astronaut).crop(ASTRONAUT_BOX).resize(size), funnel)[0]
    assert overlap(face.box, (0, 0, *size)) > 0.6


def test_a_face_cut_by_two_borders(astronaut, funnel):
    (face,) = facefast.detect(astronaut[70:300, 188:400], funnel)
    assert overlap(face.box, (0, 0, 83, 108)) > 0.6


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_rotations_report_a_face_once_in_the_pictures_own_frame(astronaut, angle):
    picture = astronaut[:300, 100:]
    (upright,) = facefast.detect(picture)
    marks = np.zeros(picture.shape[:2], int)
    marks[tuple(upright.landmarks.astype(int).T[::-1])] = range(1, 6)
    lying, marks = (np.rot90(array, -angle // 90) for array in (picture, marks))
    (face,) = facefast.detect(lying, rotations=(0, 90, 180, 270))
    assert marks[tuple(face.landmarks.astype(int).T[::-1])].tolist() == [1, 2, 3, 4, 5]
    assert np.array_equal(np.rot90(face.crop(lying), angle // 90), upright.crop(picture))
    assert (face.roll - upright.roll - angle + 1) % 360 == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rotations", [(), (45,), 90, "90"])
def test_bad_rotations(rotations):
    with pytest.raises(ValueError, match="rotations must"):
        facefast.Detector(rotations=rotations)


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (35, 1), (-25, 4)])
def test_an_aligned_crop_has_its_points_on_the_template(astronaut, degrees, scale):
    picture = turned(astronaut, degrees).resize((512 * scale, 512 * scale))
    crop = facefast.detect(picture)[0].crop(picture, align=True)
    assert crop.shape == (112, 112, 3)
    again = facefast.detect(crop)[0]
    assert np.abs(again.landmarks @ [1, 1j] - 112 * TEMPLATE).mean() < 4


def test_a_crowd_loses_no_face(astronaut, funnel):
    tile = np.asarray(Image.fromarray(astronaut[20:220, 130:320]).resize((95, 100)))
    assert len(facefast.detect(np.tile(tile, (12, 20, 1)), funnel)) == 240


def strongest(header, arrays, picture):
    """The box and the raw score of the best detection."""
    found = models.Model(pack_model(header, arrays)).search(picture)
    return [*found["boxes"][0], found["score"][0]]


def test_a_settled_guess_gets_no_further_look(astronaut):
    header, arrays = unpack("default")
    first, second, *_ = header["detector"]["looks"]

    def best(own):
        header["detector"]["looks"] = own
        return strongest(header, arrays, astronaut)

    again = {**second, "mirrored": True}
    settled = best([first, second, {**again, "settled": 0}])
    assert settled == best([first, second]) != best([first, second, again])


def test_a_faint_guess_is_kept_without_a_look(astronaut):
    header, arrays = unpack("default")
    first, second, *_ = header["detector"]["looks"]

    def best(own):
        header["detector"]["looks"] = own
        return strongest(header, arrays, astronaut)

    passed_over = {**second, "faint": 99, "suppression": {**second["suppression"], "softness": 0}}
    assert best([first, passed_over]) == best([first])


def test_a_look_passes_over_boxes_under_its_size(astronaut):
    header, arrays = unpack("default")
    first, second, *_ = header["detector"]["looks"]
    second["suppression"]["softness"] = 0

    def best(*sizes):
        header["detector"]["looks"] = [first, *({**second, "from_size": own} for own in sizes)]
        return strongest(header, arrays, astronaut)

    assert best(200) == best() != best(60) == best(0)


def test_a_small_face_pays_the_small_cost_and_is_doubted(astronaut):
    header, arrays = unpack("default")
    picture, look = np.asarray(Image.fromarray(astronaut).reduce(5)), header["detector"]["looks"][0]

    def best(cost, doubt):
        header["detector"]["looks"] = [{**look, "small_cost": cost, "small_doubt": doubt}]
        return strongest(header, arrays, picture)

    free, paying, doubted = best(0, 0), best(1, 0), best(0, 2)
    halvings = np.log2(40 / (free[3] - free[1]))
    assert free[4] - paying[4] == pytest.approx(halvings, abs=0.15)
    assert doubted[4] + 1 == pytest.approx((free[4] + 1) / (1 + 2 * halvings), abs=0.15)


def test_a_doubtful_face_gains_by_the_company_of_faces_of_its_size(astronaut):
    header, arrays = unpack("default")
    face = Image.fromarray(astronaut[20:220, 130:320])
    looks = [{**look, "company": 0} for look in header["detector"]["looks"]]

    def gain(*others):
        """The share of its way to a score of 2 that the blurred face in the corner goes."""
        picture = Image.new("RGB", (1000, 300), "gray")
        picture.paste(face.resize((7, 7)).resize((64, 64)))
        for side, left in others:
            picture.paste(face.resize((side, side)), (left, 0))
        scores = []
        for company in (0, 0.1):
            header["detector"]["looks"] = [*looks[:-1], {**looks[-1], "company": company}]
            found = models.Model(pack_model(header, arrays)).search(np.asarray(picture))
            assert (np.diff(found["score"]) <= 0).all()
            scores.append(found["score"][found["boxes"][:, 2] < 64].max())
        return (scores[1] - scores[0]) / (2 - scores[0])

    assert gain() == gain((64, 900)) == gain((256, 64)) == 0
    assert 0.2 < gain((64, 192)) < gain((64, 64)) < gain((64, 64), (64, 128))


def pasted(piece, height):
    """A part of the portrait on another photo, with its face so high."""
    scale = height / (ASTRONAUT_BOX[3] - ASTRONAUT_BOX[1])
    size = [round(length * scale) for length in piece.shape[1::-1]]
    picture = Image.fromarray(skimage.data.coffee())
    picture.paste(Image.fromarray(piece).resize(size), (430, 30))
    return np.asarray(picture)


def test_the_focus_saves_work_and_keeps_a_lone_tiny_face(astronaut):
    (header, arrays), picture = unpack("accurate"), pasted(astronaut, 14)
    face = np.multiply(ASTRONAUT_BOX, 14 / (ASTRONAUT_BOX[3] - ASTRONAUT_BOX[1])) + [430, 30] * 2
    assert overlap(facefast.detect(picture, "accurate")[0].box, face) > 0.5

    def places(focus):
        every_place = [{"from_size": 0, "gate": -99, "threshold": -99}]
        header["detector"]["looks"] = []
        header["detector"]["proposer"]["dense"] |= {"focus": focus, "bands": every_place}
        return len(models.Model(pack_model(header, arrays)).search(picture)["score"])

    shipped = header["detector"]["proposer"]["dense"]["focus"]
    assert places(1e6) < places(shipped) < 0.6 * places(None)
    assert places(-1e6) == places(None)


@pytest.mark.parametrize("height", [30, 34, 38])
def test_a_small_head_without_a_body_is_found(astronaut, funnel, height):
    picture = pasted(astronaut[40:200, 155:295], height)
    assert len(facefast.detect(picture, funnel, min_size=20)) == 1


def test_given_boxes_are_corrected_and_scored_in_their_order(astronaut, funnel):
    rough, flag = (165, 45, 280, 175), (20, 200, 100, 300)
    nothing, face = facefast.Detector(funnel).refine(astronaut, [flag, rough])
    assert nothing.confidence < 0.1 < 0.9 < face.confidence
    assert overlap(face.box, ASTRONAUT_BOX) > 0.8 > overlap(rough, ASTRONAUT_BOX)
    assert np.abs(face.landmarks - ASTRONAUT_POINTS).max() < 5


def test_a_given_box_gives_the_same_face_wherever_it_lies(astronaut):
    """Of a large picture, only the part near the boxes is read."""
    detector, large = facefast.Detector(), np.tile(astronaut, (4, 4, 1))
    (alone,) = detector.refine(astronaut, [ASTRONAUT_BOX])
    (moved,) = detector.refine(large, [np.add(ASTRONAUT_BOX, [1024, 0] * 2)])
    assert np.subtract(moved.box, [1024, 0] * 2) == pytest.approx(alone.box, abs=2)


def test_refine_takes_no_box_or_one_outside_and_needs_nets(astronaut):
    detector = facefast.Detector(landmarks=68)
    assert detector.refine(astronaut, []).landmarks.shape == (0, 68, 2)
    assert detector.refine(astronaut, [(900, -70, 950, -10)]).confidence[0] < 0.5
    assert not facefast.Detector("acf").refines
    with pytest.raises(ValueError, match="default pipeline"):
        facefast.Detector("acf").refine(astronaut, [ASTRONAUT_BOX])


def test_a_mask_raises_the_occlusion(astronaut, funnel):
    masked = astronaut.copy()
    masked[120:175, 185:265] = (170, 200, 230)
    bare, covered = (facefast.detect(own, funnel)[0] for own in (astronaut, masked))
    assert bare.occlusion < 0.3 < 0.7 < covered.occlusion
    assert abs(bare.pitch) < 15
