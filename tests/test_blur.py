import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

import facefast
from facefast.cli import main
from facefast.hiding import METHODS
from support import encoded

HEAD = np.s_[20:205, 150:300]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def has_no_face(image):
    return len(facefast.detect(image, "accurate", threshold=0.3, rotations=(0, 90, 180, 270))) == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("side", [110, 512, 1500])
def test_a_face_of_any_size_is_gone_with_its_hair_and_chin(astronaut, method, side):
    picture = np.asarray(Image.fromarray(astronaut[:300, 60:360]).resize((side, side)))
    hidden = facefast.hide(picture, method=method)
    assert has_no_face(hidden)
    changed = np.argwhere((hidden != picture).any(axis=2)) * 300 / side + [0, 60]
    assert (changed.min(axis=0) <= [HEAD[0].start + 6, HEAD[1].start]).all()
    assert (changed.max(axis=0) >= [HEAD[0].stop, HEAD[1].stop]).all()
    assert np.array_equal(hidden[-side // 8 :], picture[-side // 8 :])


@pytest.mark.parametrize("method", METHODS)
def test_only_the_mean_colours_of_a_few_blocks_remain(astronaut, method):
    """Shuffling the pixels within each block changes nothing, so nothing can be undone."""
    face, rng = astronaut[40:200, 145:305], np.random.default_rng(0)
    blocks = face.reshape(4, 40, 4, 40, 3)
    shuffled = blocks[:, rng.permutation(40)][:, :, :, rng.permutation(40)].reshape(face.shape)
    one, other = (facefast.hide(own, [(0, 0, 160, 160)], method=method) for own in (face, shuffled))
    assert np.array_equal(one, other)


def test_a_photo_on_its_side_is_hidden_too(astronaut):
    assert has_no_face(facefast.hide(np.rot90(astronaut)))


@pytest.mark.parametrize("kind", ["MPO", "PNG", "WEBP", "TIFF", "GIF", "AVIF"])
def test_the_copy_keeps_no_metadata_and_no_second_picture(astronaut, kind, tmp_path):
    picture, exif, text = (
        Image.fromarray(np.rot90(astronaut[:400])),
        Image.Exif(),
        PngImagePlugin.PngInfo(),
    )
    exif[274], exif[270] = 6, "secret"
    exif.get_ifd(0x8825)[27] = b"secret place"
    text.add_text("Comment", "secret")
    extras = {"exif": exif.tobytes(), "comment": "secret", "xmp": b"secret", "pnginfo": text}
    extras |= {} if kind == "AVIF" else {"save_all": True, "append_images": [picture.rotate(3)]}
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


def test_transparency_and_the_colour_profile_stay(astronaut):
    alpha = np.full((512, 512), 255, np.uint8)
    alpha[400:], alpha[HEAD] = 0, astronaut[HEAD][:, :, 1]
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(np.dstack([astronaut, alpha])).save("in.png", icc_profile=profile)
    assert main(["blur", "in.png", "-o", "out.png", "--method", "pixelate"]) == 0
    with Image.open("out.png") as copy:
        assert copy.info["icc_profile"] == profile
        assert not np.asarray(copy)[400:, :, 3].any()
        assert has_no_face(copy.getchannel("A"))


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
    assert main(["blur", "x.jpg", "-o", "y.jpg", "--skip-existing"]) == 0
    assert (tmp_path / "y.jpg").read_text() == "mine"


@pytest.mark.parametrize("kind", ["PNG", "GIF", "WEBP", "TIFF"])
def test_dropped_frames_are_warned_of(astronaut, kind, tmp_path, capsys):
    picture = Image.fromarray(astronaut[:60, :60])
    for name, more in (("still", []), ("moving", [picture.rotate(90)])):
        (tmp_path / f"{name}.{kind}").write_bytes(
            encoded(picture, kind, save_all=True, append_images=more)
        )
        assert main(["blur", f"{name}.{kind}", "-o", "out"]) == 0
        assert ("only its first frame" in capsys.readouterr().err) == bool(more)


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_photo_from_a_pipe_is_hidden(astronaut):
    command = [sys.executable, "-m", "facefast", "blur", "/dev/stdin", "-o", "out.png"]
    subprocess.run(command, input=encoded(Image.fromarray(astronaut[:260]), "JPEG"), check=True)
    assert has_no_face("out.png")
