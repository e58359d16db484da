"""Crops of any shape, and sharpness."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import uniform_filter1d

import facefast
from clips import scene, write_clip
from facefast._crops.cropping import cut
from facefast._crops.framing import Framing
from facefast._native import reduced, turned
from facefast.cli import main
from support import ASTRONAUT_BOX


@pytest.fixture(scope="module")
def at(astronaut):
    """Makes faces with given boxes."""
    found = facefast.detect(astronaut)[:1]
    return lambda *boxes: replace(found[[0] * len(boxes)], xyxy=np.float32(boxes))


@pytest.mark.parametrize("blur", [0, 3])
def test_sharpness_is_the_same_at_any_size_and_exposure(astronaut, at, blur):
    picture = Image.fromarray(astronaut).filter(ImageFilter.GaussianBlur(blur))
    face = at(ASTRONAUT_BOX)[0]
    expected = pytest.approx(face.sharpness(picture), abs=0.03)
    for change in (lambda v: v // 5, lambda v: 150 + v // 4, lambda v: 255 * (v / 255) ** 0.7):
        assert face.sharpness(picture.point(change)) == expected
    for scale in (0.5, 4):
        resized = picture.resize((round(512 * scale),) * 2, Image.Resampling.LANCZOS)
        assert at(np.multiply(ASTRONAUT_BOX, scale)).sharpness(resized)[0] == expected


def test_sharpness_falls_with_blur_and_with_a_shake(astronaut, at):
    face, picture = at(ASTRONAUT_BOX)[0], Image.fromarray(astronaut)
    values = [face.sharpness(picture.filter(ImageFilter.GaussianBlur(r))) for r in (0, 1, 3, 6)]
    assert 1 > values[0] > values[1] > 0.4 > values[2] > values[3] > 0
    assert all(face.sharpness(uniform_filter1d(astronaut, 14, axis)) < 0.4 for axis in (0, 1))
    assert face.sharpness(np.full((512, 512), 9, np.uint8)) == 0
    with pytest.raises(ValueError, match="outside the picture"):
        face.sharpness(astronaut[:40])


def shown(faces, width, height, **options):
    """The crop's size, and the part of a picture that it shows, read from the picture's ramps."""
    xs, ys = np.meshgrid(np.arange(width), np.arange(height))
    crop = faces.crop(np.uint8(np.dstack([xs, ys, np.full_like(xs, 255)])), **options)
    assert (crop[:, :, 2] == 255).all()
    return crop.shape[1::-1], [*crop[0, 0, :2].tolist(), *(crop[-1, -1, :2] + 1.0).tolist()]


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({"aspect": 4 / 5}, (80, 100)),
        ({"aspect": 2}, (200, 100)),
        ({"size": (160, 200)}, (160, 200)),
        ({"size": 300, "aspect": 2 / 3}, (200, 300)),
    ],
)
def test_a_portrait_has_the_eyes_above_its_middle(at, options, size):
    own, (left, top, right, bottom) = shown(at([105, 80, 145, 130])[0], 250, 250, **options)
    assert own == size
    assert (right - left) / (bottom - top) == pytest.approx(size[0] / size[1], rel=0.02)
    assert left + right == 250
    assert 0.38 < (100 - top) / (bottom - top) < 0.44


def test_a_square_has_the_face_in_its_middle(at):
    assert shown(at([105, 80, 145, 130])[0], 250, 250, size=70, margin=0.2)[1] == [90, 70, 160, 140]


def test_a_frame_stays_inside_the_picture_and_holds_the_face(at):
    rng = np.random.default_rng(0)
    for _ in range(150):
        picture, sides = rng.integers(90, 250, 2), rng.integers(10, 44, 2)
        corner = (rng.integers(-40, picture + 40)).clip(0, picture - sides)
        size = [tuple(rng.integers(150, 300, 2).tolist()), 200][rng.integers(2)]
        face = at([*corner, *corner + sides])[0]
        own, region = shown(face, *picture, size=size, margin=rng.uniform(0, 3))
        start, end = np.reshape(region, (2, 2))
        assert own == tuple(np.broadcast_to(size, 2))
        assert (start <= corner + 1).all() and (end >= corner + sides - 1).all()
        assert np.ptp((end - start) / own) * min(own) <= 2


def test_one_frame_around_all_faces(at):
    faces = at([10, 40, 30, 60], [100, 30, 140, 80], [200, 50, 230, 90])
    assert shown(faces, 250, 150) == ((220, 60), [10, 30, 230, 90])
    size, (left, top, right, bottom) = shown(faces, 250, 150, aspect=2)
    assert size == pytest.approx((245, 122.5), abs=0.5)
    assert left <= 10 and top <= 10 and right >= 230 and bottom >= 90
    # No square holds all three, so it takes the two large ones whole.
    assert shown(faces, 250, 150, aspect=1)[1] == [80, 0, 230, 150]
    with pytest.raises(ValueError, match="no face"):
        shown(faces[:0], 250, 150)


@pytest.mark.parametrize("side", [1, 2, 5, 40])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK", "F"])
def test_squares_are_averaged_as_pillow_averages_them(astronaut, mode, side):
    picture = Image.fromarray(astronaut[100:133, 200:247]).convert(mode)
    backward = np.atleast_3d(picture)[:, ::-1].copy()
    expected = np.atleast_3d(picture.reduce(side))
    assert reduced(backward[:, ::-1], side) == pytest.approx(expected, abs=1)


def test_turning_is_exact_on_a_slope_and_black_outside():
    """Catmull-Rom interpolation reproduces a linear function, away from the edges."""
    y, x = np.mgrid[:30, :40] + 0.5
    origin, step = 3.01 - 8.01j, 0.9 + 0.5j
    square = turned(np.float32(np.dstack([x, y])), (3.01, -8.01), (step.real, step.imag), 30)
    places = origin + step * (x + 1j * y)[:, :30]
    beyond = np.maximum(abs(places.real - 20) - 20, abs(places.imag - 15) - 15)
    assert (square @ [1, 1j])[beyond < -2] == pytest.approx(places[beyond < -2], abs=1e-3)
    assert np.array_equal(square.any(axis=2), beyond < 0)


def test_an_aligned_crop_shows_no_colour_of_transparent_pixels(astronaut, at):
    samples = np.full((512, 512, 4), (200, 0, 0, 255), np.uint8)
    samples[:, ::2] = (0, 255, 0, 0)
    face = at(ASTRONAUT_BOX)[0]
    crop = cut(samples, Framing.of(align=True, size=32), face.box, face.landmarks)
    assert (crop[:, :, :3] == (200, 0, 0)).all()
    assert crop[:, :, 3].mean() == pytest.approx(128, abs=3)


def test_an_aligned_crop_of_a_grey_photo_has_three_channels(astronaut, at):
    gray, face = Image.fromarray(astronaut).convert("L"), at(ASTRONAUT_BOX)[0]
    assert np.array_equal(face.crop(gray, align=True), face.crop(gray.convert("RGB"), align=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": (9, 9), "aspect": 1}, "not both"),
        ({"align": True, "aspect": 2}, "is a square"),
        ({"aspect": 0}, "aspect must be from"),
        ({"size": (9, 0)}, "size must be"),
        ({"size": (9, 9, 3)}, "size must be"),
    ],
)
def test_bad_options_are_named(astronaut, at, options, words):
    with pytest.raises(ValueError, match=words):
        at(ASTRONAUT_BOX)[0].crop(astronaut, **options)


@pytest.fixture
def here(astronaut, tmp_path, monkeypatch):
    """A folder with a photo of one face, and one of a small face and a large one."""
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    portrait, pair = Image.fromarray(astronaut), Image.new("RGB", (768, 512), "gray")
    pair.paste(portrait.reduce(2)), pair.paste(portrait, (256, 0))
    portrait.save("photo.jpg"), pair.save("photos/pair.jpg")


def test_the_command_crops_each_face_the_largest_or_all(here, capsys):
    Image.new("L", (99, 99)).save("photos/wall.jpg")
    assert main(["crop", "photos", "-o", "each", "--size", "120x150"]) == 0
    assert [facefast.load(own).shape for own in Path("each").glob("*.jpg")] == [(150, 120, 3)] * 2
    assert main(["crop", "photos", "-o", "one", "--aspect", "4:5", "--faces", "largest"]) == 0
    assert "wall.jpg: no face" in capsys.readouterr().err
    (height, width, _), *others = (facefast.load(own).shape for own in Path("one").glob("*.jpg"))
    assert not others and width / height == pytest.approx(0.8, abs=0.01)
    assert height == pytest.approx(2 * (ASTRONAUT_BOX[3] - ASTRONAUT_BOX[1]), rel=0.2)
    assert main(["crop", "photos", "-o", "all", "--aspect", "1.5", "--faces", "all"]) == 0
    assert [len(facefast.detect(own)) for own in Path("all").glob("*.jpg")] == [2]


def test_the_command_saves_one_shot_of_each_track(here, astronaut, capsys):
    write_clip("clip.mp4", [frame for frame, _ in scene(astronaut, 4)], range(0, 160, 40))
    command = ["crop", "clip.mp4", "-o", "shots", "--size", "200x200"]
    assert main(command) == 0
    assert "2 track" in capsys.readouterr().err
    assert [len(facefast.detect(own)) for own in Path("shots").glob("*.jpg")] == [1, 1]
    assert main([*command, "--skip-existing"]) == 0
    assert "done already" in capsys.readouterr().err


def test_the_examples_in_the_docs(here):
    page = (Path(__file__).parents[1] / "docs/crops.md").read_text("utf-8")
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert names["avatar"].shape == (500, 400, 3)
    photo, fault = Image.open("photo.jpg"), names["fault"]
    assert fault(photo) is None
    assert "one face" in fault("photos/pair.jpg")
    assert "small" in fault(photo.reduce(2))
    assert "blurred" in fault(photo.filter(ImageFilter.GaussianBlur(3)))
