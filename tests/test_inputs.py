"""Whatever cameras and libraries produce gives the faces of the plain picture."""

import io
import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import facefast
from support import assert_alike, assert_same, encoded, python

OLD_PILLOW = int(Image.__version__.split(".")[0]) < 13


@pytest.fixture(scope="module")
def portrait(astronaut):
    return astronaut[20:260, 110:330].copy()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_exif_orientation_from_every_source(portrait, orientation, model, tmp_path):
    a, exif = portrait, Image.Exif()
    stored = [a, a[:, ::-1], a[::-1, ::-1], a[::-1], a.swapaxes(0, 1), np.rot90(a)]
    stored += [a[::-1, ::-1].swapaxes(0, 1), np.rot90(a, -1)]
    exif[274], picture = orientation, Image.fromarray(stored[orientation - 1])
    for kind in ("PNG", "TIFF"):
        assert np.array_equal(facefast.load(encoded(picture, kind, exif=exif)), portrait)
    (path := tmp_path / "phone.jpg").write_bytes(data := encoded(picture, "JPEG", exif=exif))
    with Image.open(path) as opened:
        for source in (path, data, io.BytesIO(data), opened, opened):
            assert_alike(facefast.detect(source, model), facefast.detect(portrait, model))


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *[(kind, "RGB") for kind in ("JPEG", "WEBP", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")],
        *[("PNG", mode) for mode in ("RGBA", "P", "L", "LA")],
        *[("TIFF", mode) for mode in ("CMYK", "RGBA", "F", "I")],
        pytest.param(
            "TIFF", "YCbCr", marks=pytest.mark.skipif(OLD_PILLOW, reason="Pillow refuses it")
        ),
        ("JPEG", "CMYK"),
    ],
)
def test_every_format_and_mode_under_a_wrong_name(portrait, kind, mode, model, tmp_path):
    path = tmp_path / "Éloïse à Paris.PNG.JPG"
    path.write_bytes(encoded(Image.fromarray(portrait).convert(mode), kind))
    assert_alike(facefast.detect(str(path), model), facefast.detect(portrait, model))


@pytest.mark.parametrize(
    ("kind", "order"), [("PNG", "<"), ("TIFF", "<"), ("TIFF", ">"), ("PPM", "<")]
)
def test_sixteen_bit_files(portrait, kind, order):
    gray = portrait[:, :, 1]
    deep = Image.fromarray((gray * np.uint16(257)).astype(f"{order}u2"))
    assert np.array_equal(facefast.load(encoded(deep, kind)), gray)


def test_heic_needs_its_extra(portrait, model, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(portrait)).save(file := io.BytesIO())
    assert_alike(facefast.detect(file, model), facefast.detect(portrait, model))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(facefast.ImageError, match="`heif` extra"):
        facefast.detect(file, model)


def test_streams_and_buffers(portrait):
    class Socket(io.RawIOBase):
        def readinto(self, buffer):
            return rest.readinto(buffer)

    rest = io.BytesIO(data := encoded(Image.fromarray(portrait)))
    for source in (Socket(), memoryview(data), bytearray(data)):
        assert np.array_equal(facefast.load(source), portrait)


def test_a_plain_array_is_not_copied(astronaut):
    assert facefast.load(astronaut) is astronaut


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        Tensor,
        lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda a: np.rot90(np.rot90(a).copy(), -1),
        lambda a: a.repeat(2, axis=1)[:, ::2],
        lambda a: np.dstack([a, np.full(a.shape[:2], 255, np.uint8)]),
        lambda a: a.astype(np.uint16) * 257,
        lambda a: (a * np.uint16(257)).astype(">u2"),
        lambda a: np.rint(a * (4095 / 255)).astype(np.uint16),
        *[lambda a, kind=kind: a.astype(kind) for kind in ("u2", "i2", "u4", "i8", "f2", "f4")],
        lambda a: a / 255,
    ],
)
def test_other_layouts_and_types(portrait, convert, model):
    given = convert(portrait)
    before = np.array(given)
    assert_same(facefast.detect(given, model), facefast.detect(portrait, model))
    assert np.array_equal(given, before)


def test_grey_in_any_shape(portrait, model):
    gray = portrait[:, :, 1]
    for same in (gray[:, :, None], np.dstack([gray] * 3), np.dstack([gray] * 2)):
        assert_same(facefast.detect(same, model), facefast.detect(gray, model))


def test_the_default_model_needs_no_channel_order(portrait):
    assert_same(facefast.detect(portrait[:, :, ::-1]), facefast.detect(portrait))


def test_seeded_shapes_strides_and_options(astronaut, model):
    rng, found = np.random.default_rng(0), 0
    for _ in range(40):
        (top, left), (height, width) = rng.integers(0, [90, 200]), rng.integers(1, 450, 2)
        view = astronaut[
            top : top + height : rng.integers(1, 4), left : left + width : rng.integers(1, 4)
        ]
        view = [view, view[:, ::-1], view[:, :, 0], view.swapaxes(0, 1)][rng.integers(4)]
        options = {
            "min_size": rng.uniform(16, 60),
            "max_size": rng.uniform(60, 400),
            "threshold": rng.random() ** 4,
            "landmarks": int(rng.choice([5, 68])),
            "rotations": [(0,), (0, 90, 270)][rng.integers(2)],
        }
        faces = facefast.detect(view, model, threads=1, **options)
        assert (
            faces.to_dicts() == facefast.detect(view.copy(), model, threads=3, **options).to_dicts()
        )
        low, high = faces.xyxy[:, :2], faces.xyxy[:, 2:]
        assert ((low >= 0) & (low < high) & (high <= view.shape[1::-1])).all()
        assert (faces.confidence >= np.float32(options["threshold"])).all()
        assert np.isfinite(faces.landmarks).all()
        found += len(faces)
    assert found >= 5


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (9_000_000, 1), (9, 9, 3), (200, 300, 3)])
def test_a_flat_or_tiny_picture_has_no_faces(shape, model):
    faces = facefast.detect(np.full(shape, 128, np.uint8), model)
    assert (faces.xyxy.shape, faces.landmarks.shape) == ((0, 4), (0, 5, 2))


@pytest.mark.parametrize("height", [150, 2000])
def test_a_face_that_fills_the_frame(astronaut, model, height):
    frame = Image.fromarray(astronaut[58:182, 175:275]).resize((height * 100 // 124, height))
    left, top, right, bottom = facefast.detect(frame, model)[0].box
    assert (right - left) * (bottom - top) > 0.5 * frame.width * frame.height


@pytest.mark.parametrize("cut", [np.s_[:, 186:], np.s_[:, :258], np.s_[78:], np.s_[:164]])
def test_a_face_cut_by_any_border_is_found_and_clipped(astronaut, model, cut):
    picture = astronaut[:300, :400][cut]
    face = facefast.detect(picture, model)[0]
    height, width = picture.shape[:2]
    assert min(*face.box[:2], width - face.box[2], height - face.box[3]) == pytest.approx(2, abs=2)
    assert face.crop(picture).size > 3 * 60 * 70


def png_header(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT" + zlib.compress(bytes(99)))


@pytest.mark.parametrize(
    ("image", "error", "words"),
    [
        (None, TypeError, "cv2.imread"),
        (7, TypeError, "not int"),
        (["a.jpg"], TypeError, "detect_many"),
        ("https://example.org/a.jpg", facefast.ImageError, "URL"),
        ("no such photo.jpg", FileNotFoundError, "no such photo"),
        (io.StringIO(), TypeError, "'rb'"),
        (b"", facefast.ImageError, "empty"),
        (b"<html>", facefast.ImageError, "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", facefast.ImageError, "PostScript"),
        (png_header(20_000, 13_000), facefast.ImageError, "over 250 megapixels"),
        (png_header(16_320, 12_240), facefast.ImageError, "truncated"),
        (np.zeros((3, 64, 64), np.uint8), facefast.ImageError, "channels first"),
        (np.zeros((2, 64, 64, 3), np.uint8), facefast.ImageError, "batch"),
        (np.zeros(64, np.uint8), facefast.ImageError, "not a picture"),
        (np.zeros((0, 64), np.uint8), facefast.ImageError, "no pixels"),
        (np.zeros((1_000_001, 4), np.uint8), ValueError, "a side over"),
        (np.full((9, 9), np.nan), facefast.ImageError, "NaN"),
        (np.full((9, 9), np.inf), facefast.ImageError, "must run from"),
        (np.full((9, 9), -1.0), facefast.ImageError, "must run from"),
        (np.full((9, 9), 300), facefast.ImageError, "must run from"),
        (np.full((9, 9), "a"), TypeError, "integers or floats"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(image, error, words):
    with pytest.raises(error, match=words):
        facefast.detect(image)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_off_file_is_named(portrait, kind, tmp_path):
    data, path = encoded(Image.fromarray(portrait), kind), tmp_path / "half.jpg"
    for length in (5, 30, len(data) // 2):
        path.write_bytes(data[:length])
        with pytest.raises(facefast.ImageError, match=r"half\.jpg: \w"):
            facefast.detect(path)


def test_a_hosts_own_pixel_limit_holds(portrait, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    with pytest.raises(facefast.ImageError, match="exceeds limit"):
        facefast.load(encoded(Image.fromarray(portrait)))


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_input_past_the_limits_is_refused_before_memory_is_taken():
    refused = python(
        f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
        huge = np.broadcast_to(np.float32(0), (10**5, 10**5, 3))
        file = {png_header(10**5, 10**5)}
        cases = [(file, None), (huge, None), (np.zeros((3000, 3000), "u1"), 1)]
        for model in facefast.models.SHIPPED:
            for image, min_size in cases:
                try:
                    facefast.detect(image, model, min_size=min_size)
                except ValueError as error:
                    print(error)
        """
    )
    assert refused.count("250 megapixels") == 3 * len(facefast.models.SHIPPED)
