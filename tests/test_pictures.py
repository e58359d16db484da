"""A picture is read as a viewer shows it, and its copy looks like it.

Pillow, OpenCV, tifffile and ExifTool read the copies.
"""

import io
import json
import shutil
import struct
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageSequence, PngImagePlugin

import facefast
from facefast.cli import main
from facefast.image import upright_size
from support import FACE, HEAD_BOX, assert_hidden, encoded, overlap

pytestmark = pytest.mark.usefixtures("in_folder")

ASIDE = np.s_[:, -16:]


def blur(name, output="out", *more):
    assert main(["blur", name, "-o", output, *more]) == 0


def assert_found(image):
    assert overlap(facefast.detect(image)[0].box, HEAD_BOX) > 0.6


@pytest.mark.parametrize("where", [np.s_[3, 5], np.s_[:, 5], np.s_[:2, :2]])
@pytest.mark.parametrize(
    ("kind", "white", "stray"),
    [("u2", 1023, 65535), ("u2", 255, 256), ("f4", 1, 1.3), ("f4", 1, -50), ("f8", 1, 1e30)],
)
def test_stray_pixels_change_nothing_else(head, kind, white, stray, where):
    array = head * (white / 255)
    array = (array if kind[0] == "f" else np.rint(array)).astype(kind)
    array[where] = stray
    assert np.array_equal(facefast.load(array)[:, 6:], head[:, 6:])


def test_a_small_bright_face_in_the_dark_is_no_stray_pixel(head):
    night = np.pad(head * np.uint16(257), ((0, 1400), (0, 1400), (0, 0)))
    assert np.array_equal(facefast.load(night)[:100, :120], head)


def test_floats_that_pass_one_widely_are_not_black(head):
    assert_found(head / 160)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_a_dark_16_bit_file_keeps_its_depth_and_levels(head, channels, suffix):
    deep = np.dstack([head.astype("u2") * 4 + 1, np.full(head.shape[:2], 65535, np.uint16)])
    deep = deep[:, :, :channels].squeeze()
    deep[0, 0] = 65535
    cv2.imwrite(name := f"in{suffix}", deep)
    assert_found(name)
    blur(name)
    copy = cv2.imread(f"out/{name}", cv2.IMREAD_UNCHANGED)
    assert (copy.dtype, copy.shape) == (deep.dtype, deep.shape)
    assert np.array_equal(copy[ASIDE], deep[ASIDE])
    assert_hidden(copy, deep)
    assert main(["crop", name, "-o", "faces", "--format", "png", "--size", "40"]) == 0
    crop = cv2.imread("faces/in.face1.png", cv2.IMREAD_UNCHANGED)
    assert crop.mean() == pytest.approx(deep[FACE].mean(), rel=0.2)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("planes", [False, True])
def test_a_16_bit_tiff_in_any_layout(head, order, planes):
    deep = head.astype("u2") * 15
    stored, layout = (np.moveaxis(deep, 2, 0), "separate") if planes else (deep, "contig")
    tifffile.imwrite("in.tif", stored, photometric="rgb", planarconfig=layout, byteorder=order)
    blur("in.tif")
    assert np.array_equal(tifffile.imread("out/in.tif")[ASIDE], deep[ASIDE])


def test_a_pngs_gamma_stays():
    (chunks := PngImagePlugin.PngInfo()).add(b"gAMA", struct.pack(">I", 100_000))
    Image.new("RGB", (9, 9)).save("in.png", pnginfo=chunks)
    blur("in.png")
    assert Image.open("out/in.png").info["gamma"] == 1


def test_eight_bits_of_a_16_bit_file_are_those_that_a_viewer_shows(head):
    cv2.imwrite("in.png", head[:, :, ::-1].astype("u2") * 16)
    blur("in.png", "out.bmp")
    shown, copy = (np.asarray(Image.open(name), int) for name in ("in.png", "out.bmp"))
    assert np.abs(copy - shown)[ASIDE].max() <= 1


def test_a_face_that_shows_only_when_brightened_is_hidden(head):
    dark = head // 24
    dark[:8, :8] = 255
    assert (facefast.hide(dark, method="fill")[FACE] > 100).mean() > 0.95


@pytest.mark.parametrize("suffix", [".jpg", ".bmp", ".png", ".webp", ".tif", ".gif", ".avif"])
def test_erased_pixels_do_not_return(head, suffix):
    alpha = np.full(head.shape[:2], 255, np.uint8)
    alpha[:96, :96] = 0
    Image.fromarray(np.dstack([head, alpha])).save("in.png")
    assert (facefast.load("in.png")[FACE] == 255).all()
    blur("in.png", f"out{suffix}")
    with Image.open(f"out{suffix}") as copy:
        assert_hidden(copy.convert("RGBA").convert("RGB"), head)
        seen = np.asarray(copy.convert("RGBA"))[FACE]
    assert seen.min() > 250 if suffix in (".jpg", ".bmp") else not seen[:, :, 3].any()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_picture_drawn_in_alpha_is_found_and_hidden(head, ink):
    grey = head[:, :, 1]
    drawing = np.dstack([np.full_like(head, ink), grey if ink else ~grey])
    Image.fromarray(drawing).save("in.png")
    assert_found("in.png")
    assert_found(drawing)
    blur("in.png")
    assert_hidden(Image.open("out/in.png").getchannel("A"), grey)


def test_a_face_that_is_all_but_transparent_is_hidden(head):
    Image.fromarray(np.dstack([head, np.ones_like(head[:, :, 0])])).save("in.png")
    blur("in.png")
    assert_hidden(Image.open("out/in.png").convert("RGB"), head)


@pytest.mark.parametrize("suffix", [".tif", ".gif", ".png", ".webp", ".avif", ".heic"])
def test_every_page_and_frame_is_searched_and_copied(head, suffix, capsys):
    pillow_heif.register_heif_opener()
    pages = [np.full_like(head, 200), head, head // 4 * 3]
    first, *rest = map(Image.fromarray, pages)
    timing = {"duration": [100, 200, 300], "loop": 2, "quality": 95} if suffix != ".tif" else {}
    first.save(name := f"in{suffix}", save_all=True, append_images=rest, **timing)

    assert main(["detect", name, "--draw", "drawn"]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["frame"], len(line["faces"])) for line in lines] == [(0, 0), (1, 1), (2, 1)]
    assert Image.open(*Path("drawn").iterdir()).n_frames == 3
    assert main(["crop", name, "-o", "faces"]) == 0
    assert len(list(Path("faces").iterdir())) == 2

    blur(name)
    copy, durations = Image.open(*Path("out").iterdir()), []
    for frame, page in zip(ImageSequence.Iterator(copy), pages, strict=True):
        shown = np.asarray(frame.convert("RGB"), int)
        assert np.abs(shown - page)[ASIDE].mean() < 5
        if page is not pages[0]:
            assert_hidden(shown, page)
        durations.append(frame.info.get("duration"))
    assert suffix in (".tif", ".heic") or durations == timing["duration"]
    assert suffix in (".tif", ".heic", ".avif") or copy.info["loop"] == 2
    assert main(["blur", name, "-o", "one.jpg"]) == 1
    assert "several pages" in capsys.readouterr().err


def test_a_transparent_animation_leaves_no_trail():
    frames = np.zeros((3, 20, 60, 4), np.uint8)
    for i, frame in enumerate(frames):
        frame[:, 20 * i : 20 * i + 20] = (200, 40 * i, 0, 255)
    first, *rest = map(Image.fromarray, frames)
    for name, options in (("in.gif", {"disposal": 2}), ("in.png", {})):
        first.save(name, save_all=True, append_images=rest, duration=50, **options)
        blur(name)
        copy = Image.open(f"out/{name}")
        for frame, own in zip(ImageSequence.Iterator(copy), frames, strict=True):
            shown = np.asarray(frame.convert("RGBA"))
            assert np.array_equal(shown * (shown[:, :, 3:] > 0), own)
    assert "loop" not in Image.open("out/in.gif").info


def test_a_scans_pages_keep_their_own_form_and_its_preview_goes(head):
    pages = [head, head[:50, :70, 0].astype("u2") * 200, np.dstack([~head, head[:, :, :1] * 0])]
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(head[::2, ::2], subfiletype=1)
        for page, kind in zip(pages, ["rgb", "minisblack", "separated"], strict=True):
            writer.write(page, photometric=kind, resolution=(300, 300))
    blur("in.tif")
    with tifffile.TiffFile("out/in.tif") as file:
        for copy, page in zip(file.pages, pages, strict=True):
            assert (copy.shape, copy.dtype, copy.resolution) == (page.shape, page.dtype, (300, 300))
            assert np.array_equal(copy.asarray()[:3, :3], page[:3, :3])
        assert_hidden(file.pages[2].asarray(), pages[2])


@pytest.fixture(scope="module")
def swapped():
    """A profile in which red and green have changed places."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"_XYZ").replace(b"gXYZ", b"rXYZ").replace(b"_XYZ", b"gXYZ")


def seen(path):
    """In sRGB."""
    with Image.open(path) as picture:
        colors, srgb = picture.convert("RGB"), ImageCms.createProfile("sRGB")
        if profile := picture.info.get("icc_profile"):
            colors = ImageCms.profileToProfile(colors, io.BytesIO(profile), srgb)
        return np.asarray(colors, float)


@pytest.mark.parametrize(
    ("name", "mode", "output"),
    [("in.png", "P", "out.png"), ("in.heic", "RGB", "out.jpg"), ("in.jpg", "RGB", "out.gif")],
)
def test_copies_and_crops_have_the_same_colours(head, swapped, name, mode, output):
    pillow_heif.register_heif_opener()
    Image.fromarray(head).convert(mode).save(name, icc_profile=swapped)
    assert seen(name)[FACE][:, :, 1].mean() > head[FACE][:, :, 1].mean() + 10
    blur(name, output)
    assert seen(output)[ASIDE].mean((0, 1)) == pytest.approx(seen(name)[ASIDE].mean((0, 1)), abs=2)
    assert main(["crop", name, "-o", ".", "--margin", "2"]) == 0
    assert seen("in.face1.jpg").mean((0, 1)) == pytest.approx(seen(name).mean((0, 1)), abs=2)


def test_colours_that_a_code_states_get_a_profile():
    picture = pillow_heif.from_pillow(Image.new("RGB", (64, 64), (200, 100, 50)))
    code = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    picture.save("in.heic", quality=95, save_nclx_profile=True, full_range_flag=1, **code)
    blur("in.heic")
    # By CSS Color 4's matrices from Display P3 to sRGB.
    assert seen("out/in.jpg")[9, 9] == pytest.approx([215, 93, 31], abs=4)


def test_a_cmyk_photo_stays_one(head):
    Image.fromarray(head).convert("CMYK").save("in.jpg", dpi=(300, 300))
    blur("in.jpg")
    with Image.open("out/in.jpg") as copy:
        assert (copy.mode, copy.info["dpi"]) == ("CMYK", (300, 300))
        assert np.abs(np.asarray(copy.convert("RGB"), int) - head)[ASIDE].mean() < 6
        assert_hidden(copy.convert("RGB"), head)


def xmp(properties):
    spaces = {
        "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
        "tiff": "http://ns.adobe.com/tiff/1.0/",
        "exif": "http://ns.adobe.com/exif/1.0/",
        "dc": "http://purl.org/dc/elements/1.1/",
        "GPano": "http://ns.google.com/photos/1.0/panorama/",
        "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    }
    names = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in spaces.items())
    body = f"<rdf:RDF {names}><rdf:Description {properties}</rdf:Description></rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{body}</x:xmpmeta>'.encode()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_an_orientation_in_xmp_alone_is_ignored_as_opencv_does(head, kind):
    packet, text = xmp('tiff:Orientation="6">'), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", packet.decode())
    data = encoded(Image.fromarray(head), kind, xmp=packet, pnginfo=text, tiffinfo={700: packet})
    shown = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)[:, :, ::-1]
    assert np.abs(facefast.load(data).astype(int) - shown).mean() < 1
    (path := Path("in")).write_bytes(data)
    assert upright_size(path) == shown.shape[1::-1]


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_the_header_gives_the_upright_size(head, suffix):
    (exif := Image.Exif())[274] = 8
    Image.fromarray(head).save(path := Path(f"in{suffix}"), exif=exif)
    assert upright_size(path) == (100, 120)


def test_files_that_pillow_decodes_are_read(head):
    picture = Image.fromarray(head)
    assert_found(encoded(picture, "JPEG", exif=b"Exif\0\0garbagegarbage", dpi=(72, 72)))
    pillow_heif.register_heif_opener()
    assert_found(encoded(picture, "AVIF").replace(b"ftypavif", b"ftypmif1"))


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif", ".avif"])
def test_kept_metadata_has_credits_and_no_position_thumbnail_or_faces(head, suffix):
    exif = Image.Exif()
    exif.update({270: "A parade", 315: "The paper", 274: 3, 272: "secret"})
    exif.get_ifd(0x8769).update({36867: "2020:05:01 10:00:00", 37500: b"secret"})
    exif.get_ifd(0x8825).update({1: "N", 2: (1, 2, 3), 27: b"secret"})
    packet = xmp(
        'GPano:ProjectionType="equirectangular" exif:GPSLatitude="1,2N">'
        '<dc:title><rdf:Alt><rdf:li xml:lang="x-default">Zoë &amp; co</rdf:li></rdf:Alt></dc:title>'
        "<dc:subject><rdf:Bag><rdf:li>secret</rdf:li></rdf:Bag></dc:subject>"
        '<mwg-rs:Regions><rdf:Description mwg-rs:Name="secret"/></mwg-rs:Regions>'
    )
    fields = ((110, b"An agency"), (90, b"secret"))
    iptc = b"".join(struct.pack(">BBBH", 28, 2, tag, len(own)) + own for tag, own in fields)
    block = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc + b"\0"
    extra = b"\xff\xed" + struct.pack(">H", len(block) + 2) + block
    Image.fromarray(head).save("in.jpg", exif=exif, xmp=packet, extra=extra)
    blur("in.jpg", name := f"out{suffix}", "--keep-metadata")

    (tags,) = json.loads(subprocess.check_output(["exiftool", "-json", name]))
    kept = {
        "ImageDescription": "A parade",
        "Artist": "The paper",
        "DateTimeOriginal": "2020:05:01 10:00:00",
        "Title": "Zoë & co",
        "Credit": "An agency",
        "ProjectionType": "equirectangular",
    }
    assert {key: tags.get(key) for key in kept} == kept
    assert not [key for key in tags if key.startswith(("GPS", "Region", "Thumb", "Orientation"))]
    assert b"secret" not in Path(name).read_bytes()
