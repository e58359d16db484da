import io

import numpy as np
import pytest
from PIL import Image

import facefast


def encoded(picture, kind="PNG", **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def test_every_kind_of_source_gives_the_same_pixels(astronaut, tmp_path):
    path = tmp_path / "Éloïse à Paris.JPG"
    path.write_bytes(png := encoded(Image.fromarray(astronaut)))
    for source in (path, str(path), png, io.BytesIO(png), Image.open(path)):
        assert np.array_equal(facefast.load(source), astronaut)


def test_a_plain_array_is_not_copied(astronaut):
    assert facefast.load(astronaut) is astronaut


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
        lambda a: a.astype(np.uint16) * 257,
        lambda a: a.astype(np.int64),
        lambda a: a.astype(np.float32),
        lambda a: a / 255,
    ],
)
def test_other_layouts_and_types(astronaut, convert):
    assert np.array_equal(facefast.load(convert(astronaut)), astronaut)


def test_sixteen_bit_grey_file(astronaut):
    gray = astronaut[:, :, 1]
    assert np.array_equal(facefast.load(encoded(Image.fromarray(gray * np.uint16(257)))), gray)


def test_exif_orientation_is_applied(astronaut):
    exif = Image.Exif()
    exif[274] = 6
    on_its_side = encoded(Image.fromarray(np.rot90(astronaut)), exif=exif)
    for source in (on_its_side, Image.open(io.BytesIO(on_its_side))):
        assert np.array_equal(facefast.load(source), astronaut)


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (None, TypeError, "cv2.imread"),
        (7, TypeError, "not int"),
        ("https://example.org/a.jpg", facefast.ImageError, "URL"),
        ("no such photo.jpg", FileNotFoundError, "no such photo"),
        (b"", facefast.ImageError, "empty"),
        (b"<html>", facefast.ImageError, "not a picture"),
        (np.zeros((3, 64, 64), np.uint8), facefast.ImageError, "channels first"),
        (np.zeros((2, 64, 64, 3), np.uint8), facefast.ImageError, "batch"),
        (np.zeros(64, np.uint8), facefast.ImageError, "not a picture"),
        (np.zeros((0, 64), np.uint8), facefast.ImageError, "no pixels"),
        (np.full((9, 9), np.nan), facefast.ImageError, "NaN"),
        (np.full((9, 9), -1.0), facefast.ImageError, "must run from"),
        (np.full((9, 9), "a"), TypeError, "integers or floats"),
    ],
)
def test_bad_input_names_its_cause(image, error, words):
    with pytest.raises(error, match=words):
        facefast.detect(image)


def test_a_cut_off_file_is_named(astronaut, tmp_path):
    path = tmp_path / "half.jpg"
    path.write_bytes(encoded(Image.fromarray(astronaut), "JPEG")[:9000])
    with pytest.raises(facefast.ImageError, match=r"half\.jpg.*truncated"):
        facefast.detect(path)
