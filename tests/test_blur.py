import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import facefast
from facefast._hiding.marks import Mark
from facefast._hiding.masks import METHODS, Mask
from facefast.cli import main
from support import ASTRONAUT_BOX, FACE, HEAD_BOX, assert_hidden, encoded

pytestmark = pytest.mark.usefixtures("in_folder")


def has_no_face(image):
    """The threshold is a chance of 0.18, at the recipe's temperature of 2.6."""
    return len(facefast.detect(image, "accurate", threshold=0.36, rotations=(0, 90, 180, 270))) == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("side", [110, 900])
def test_a_face_of_any_size_is_gone_and_little_else(astronaut, method, side):
    picture = np.asarray(Image.fromarray(astronaut[:300, 60:360]).resize((side, side)))
    hidden = facefast.hide(picture, method=method)
    left, top, right, bottom = (np.subtract(ASTRONAUT_BOX, [60, 0] * 2) * side // 300).tolist()
    assert has_no_face(hidden)
    changed = (hidden != picture).any(axis=2)
    assert changed[top:bottom, left:right].mean() > 0.98
    assert changed.sum() < 2.5 * (right - left) * (bottom - top)


@pytest.mark.parametrize("margin", [0, 0.2, 1])
def test_a_mask_has_its_full_strength_over_the_whole_box(margin):
    rng = np.random.default_rng(0)
    for _ in range(40):
        (left, top), size = rng.integers(-20, 190, 2), rng.integers(21, 90, 2)
        box = (left, top, *(size + np.array([left, top])))
        Mask("fill", margin=margin).apply(
            picture := np.zeros((200, 200), np.uint8), [Mark(box, roll=rng.uniform(-180, 180))]
        )
        assert (picture[max(top, 0) : box[3], max(left, 0) : box[2]] == 128).all()


def test_the_ellipse_is_soft_and_leans_with_the_head_and_a_rectangle_is_an_option():
    def filled(roll=0, shape="ellipse"):
        picture = np.zeros((300, 300), np.uint8)
        Mask("fill", shape, 0.5).apply(picture, [Mark((120, 100, 180, 200), roll=roll)])
        return picture

    assert filled()[55, 75] == 0
    assert len(np.unique(filled()[150])) > 5
    y, x = np.nonzero(filled(roll=30))
    assert np.corrcoef(x, y)[0, 1] < -0.1
    expected = np.zeros((300, 300), np.uint8)
    expected[50:250, 70:230] = 128
    assert np.array_equal(filled(shape="rectangle"), expected)


def test_a_kept_face_is_spared_by_its_neighbours_margin_but_not_by_its_box():
    marks = [Mark((50, 40, 100, 100)), Mark((90, 40, 140, 100), "keep")]
    Mask("fill", margin=0.5).apply(picture := np.zeros((150, 200), np.uint8), marks)
    assert (picture[40:100, 50:100] == 128).all()
    assert not picture[40:100, 100:140].any()


@pytest.mark.parametrize("seam", [45, 58, 70])
def test_a_face_across_a_panoramas_edges_is_hidden(head, seam):
    sphere = np.pad(head, ((100, 100), (0, 480), (0, 0)), constant_values=90)
    hidden = np.roll(facefast.hide(np.roll(sphere, -seam, axis=1), method="fill"), seam, axis=1)
    assert (np.abs(hidden[100:][FACE].astype(int) - 128) < 2).mean() > 0.98


@pytest.mark.parametrize(
    ("box", "words"),
    [((0.3, 0.2, 0.7, 0.8), "shares of the picture"), ((130, 20, 170, 70), "outside the picture")],
)
def test_boxes_that_would_hide_nothing_are_refused(head, box, words):
    with pytest.raises(ValueError, match=words):
        facefast.hide(head, [HEAD_BOX, box])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a / np.float32(255),
        lambda a: a.astype("u2") * 4,
        lambda a: a[:, :, :1],
        lambda a: np.dstack([a, np.full_like(a[:, :, 0], 255)]),
    ],
)
def test_the_copy_of_an_array_has_its_type_and_levels(head, convert, method):
    hidden = facefast.hide(given := convert(head), [HEAD_BOX], method=method)
    assert (hidden.dtype, hidden.shape) == (given.dtype, given.shape)
    assert np.array_equal(hidden[:, -10:], given[:, -10:])
    assert hidden[FACE].mean() == pytest.approx(given[FACE].mean(), rel=0.3)
    assert_hidden(hidden, given)


@pytest.mark.parametrize("method", METHODS)
def test_only_the_mean_colours_of_a_few_blocks_remain(astronaut, method):
    """Shuffling the pixels within each block changes nothing, so nothing can be undone."""
    face, rng = astronaut[40:200, 145:305], np.random.default_rng(0)
    blocks = face.reshape(4, 40, 4, 40, 3)
    shuffled = blocks[:, rng.permutation(40)][:, :, :, rng.permutation(40)].reshape(face.shape)
    one, other = (facefast.hide(own, [(0, 0, 160, 160)], method=method) for own in (face, shuffled))
    assert np.array_equal(one, other)


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("company", [False, True])
def test_a_turned_face_is_hidden_alone_or_beside_an_upright_one(head, turns, company):
    square = np.pad(head, ((0, 20), (0, 0), (0, 0)))
    picture = np.vstack([np.rot90(square, turns), square * company])
    assert (
        np.rot90(facefast.hide(picture, method="fill")[:120], -turns)[FACE] == 128
    ).mean() > 0.95


@pytest.mark.parametrize("kind", ["MPO", "PNG", "WEBP", "TIFF", "GIF", "AVIF"])
def test_the_copy_keeps_no_metadata_and_no_second_picture(astronaut, kind, tmp_path):
    picture, exif, text = (
        Image.fromarray(np.rot90(astronaut[:240, 100:360])),
        Image.Exif(),
        PngImagePlugin.PngInfo(),
    )
    exif[274], exif[270] = 6, "secret"
    exif.get_ifd(0x8825)[27] = b"secret place"
    text.add_text("Comment", "secret")
    extras = {"exif": exif.tobytes(), "comment": "secret", "xmp": b"secret", "pnginfo": text}
    extras |= {"save_all": True, "append_images": [picture.rotate(3)]} if kind == "MPO" else {}
    data = encoded(picture, kind, **extras)
    name = f"photo.{'jpg' if kind == 'MPO' else kind.lower()}"
    (tmp_path / name).write_bytes(data + b"secret trailer")

    assert main(["blur", name, "-o", "out"]) == 0
    copy = (tmp_path / "out" / name).read_bytes()
    assert b"secret" not in copy
    assert copy.count(b"\xff\xd8\xff\xe0") <= 1
    opened = Image.open(io.BytesIO(copy))
    assert (getattr(opened, "n_frames", 1), opened.getexif().get_ifd(0x8825)) == (1, {})
    assert facefast.load(copy).shape == facefast.load(name).shape
    assert has_no_face(copy)


def test_a_bad_file_gets_no_copy_and_two_names_do_not_collide(astronaut, tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        Image.fromarray(astronaut[: 250 if name == "a" else 260]).save(f"{name}/x.jpg")
    whole = (tmp_path / "a/x.jpg").read_bytes()
    (tmp_path / "a/cut.jpg").write_bytes(whole[:-2000])
    (tmp_path / "a/clip.mp4").write_bytes(whole)
    assert main(["blur", "a", "b", "-o", "out"]) == 1
    copies = {path.name: len(facefast.load(path)) for path in (tmp_path / "out").iterdir()}
    assert copies == {"x.jpg": 250, "x-2.jpg": 260}


def test_an_input_is_never_replaced(astronaut, tmp_path):
    Image.fromarray(astronaut[:260]).save("x.jpg")
    before = (tmp_path / "x.jpg").read_bytes()
    for output in (".", "x.jpg"):
        assert main(["blur", "x.jpg", "-o", output, "--overwrite"]) == 1
    assert (tmp_path / "x.jpg").read_bytes() == before
    (tmp_path / "y.jpg").write_text("mine")
    assert main(["blur", "x.jpg", "-o", "y.jpg"]) == 1
    assert main(["blur", "x.jpg", "-o", "y.jpg", "--skip-existing"]) == 1
    assert (tmp_path / "y.jpg").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_photo_from_a_pipe_is_hidden(astronaut):
    command = [sys.executable, "-m", "facefast", "blur", "/dev/stdin", "-o", "out.png"]
    subprocess.run(command, input=encoded(Image.fromarray(astronaut[:260]), "JPEG"), check=True)
    assert has_no_face("out.png")
