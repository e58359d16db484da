"""Video is read as a player shows it, and its copy looks and sounds the same."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from clips import encode, heard, played, read
from facefast._support.encoders import Encoding
from facefast.video import Video, VideoWriter

COLOURS = np.uint8([[[40, 200, 61], [200, 40, 40]], [[50, 60, 210], [220, 220, 220]]])
CARD = COLOURS.repeat(32, 0).repeat(48, 1)

pytestmark = pytest.mark.usefixtures("in_folder")


def copied(source, name="copy.mp4", **settings):
    with Video(source) as video, VideoWriter(Path(name), video, Encoding(**settings)) as writer:
        for picture in video.pictures():
            writer.write(picture, lambda plane, scale: None)
    return name


def assert_alike(pixels, expected, tolerance=4):
    assert pixels.shape == expected.shape
    assert np.quantile(np.abs(pixels - expected.astype(int)), 0.8) <= tolerance


def assert_shown(source, expected):
    assert_alike(read(source)[-1].pixels, expected)
    assert_alike(played(copied(source))[1][-1], expected, 6)


def counting(count):
    """Each frame's grey tells its number."""
    return [np.full((48, 64, 3), 20 + 4 * i, np.uint8) for i in range(count)]


def numbers(frames):
    return [round((frame.mean() - 19.5) / 4) for frame in frames]


def length(path):
    with av.open(path) as file:
        return file.duration / av.time_base


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_every_display_matrix_is_applied(angle, mirrored):
    encode("in.mp4", [CARD], prepare=lambda own: own.set_display_rotation(angle, hflip=mirrored))
    turned = np.rot90(CARD, angle // 90)
    assert_shown("in.mp4", turned[:, ::-1] if mirrored else turned)


def test_a_slanted_display_matrix_is_applied():
    encode("in.mp4", [CARD], prepare=lambda own: own.set_display_rotation(30))
    assert_shown("in.mp4", np.asarray(Image.fromarray(CARD).rotate(30)))


@pytest.mark.parametrize("angle", [0, 90])
def test_pixels_are_made_square(angle):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(angle)

    encode("in.mp4", [CARD[:, ::2]], prepare=prepare)
    assert_shown("in.mp4", shown := np.rot90(CARD, angle // 90))
    assert played(copied("in.mp4", "copy.webm"))[1][0].shape == shown.shape


def test_what_the_container_crops_is_left_out():
    encode("in.mp4", [CARD])
    data = bytearray(Path("in.mp4").read_bytes())
    aperture = struct.pack(">I4s8i", 40, b"clap", 48, 1, 64, 1, -24, 1, 0, 1)
    at = data.index(b"moov")
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = data.index(name, at)
        struct.pack_into(">I", data, at - 4, struct.unpack_from(">I", data, at - 4)[0] + 40)
    at = data.index(b"avcC", at) - 4
    Path("in.mp4").write_bytes(data[:at] + aperture + data[at:])
    assert_shown("in.mp4", CARD[:, :48])


@pytest.mark.parametrize(
    ("name", "codec", "form"), [("in.mov", "png", "rgba"), ("in.webm", "libvpx-vp9", "yuva420p")]
)
def test_what_is_transparent_stays_erased(name, codec, form):
    alpha = np.uint8(255 * (np.indices(CARD.shape[:2])[1] < 48))
    encode(name, [av.VideoFrame.from_ndarray(np.dstack([CARD, alpha]), "rgba")], codec, form)
    assert_shown(name, CARD * (alpha[..., None] > 0))


@pytest.mark.parametrize(
    ("width", "weights", "tags"),
    [
        (1280, (0.2126, 0.0722), {}),
        (96, (0.299, 0.114), {}),
        (96, (0.2126, 0.0722), {"colorspace": 1, "color_range": 2}),
        (1280, (0.299, 0.114), {"colorspace": 5, "color_trc": 9}),
        (96, (0.2627, 0.0593), {"colorspace": 9}),
    ],
)
def test_colours_follow_the_tags_or_their_usual_defaults(width, weights, tags):
    """The planes are worked out from the standards' weights of red and blue."""
    card = COLOURS.repeat(16, 0).repeat(width // 2, 1)
    (red, green, blue), (kr, kb) = np.moveaxis(card / 255, 2, 0), weights
    luma = kr * red + (1 - kr - kb) * green + kb * blue
    black, span, swing = (0, 255, 255) if "color_range" in tags else (16, 219, 224)
    chroma = [128 + swing * (own - luma) / (2 - 2 * k) for own, k in ((blue, kb), (red, kr))]
    frame = av.VideoFrame.from_ndarray(np.uint8(np.rint([black + span * luma, *chroma])), "yuv444p")

    def prepare(stream):
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)

    encode("in.mp4", [frame], form="yuv444p", prepare=prepare)
    assert_shown("in.mp4", card)


def test_an_odd_size_is_written_as_phones_play_it():
    encode("in.mkv", [CARD[:63, :95]], form="yuv444p")
    with av.open(copied("in.mkv")) as file:
        context = file.streams.video[0].codec_context
        assert (context.pix_fmt, context.profile) == ("yuv420p", "High")
    assert_alike(played("copy.mp4")[1][0], CARD, 6)
    data = Path("copy.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_interlaced_video_is_not_combed():
    frames = np.zeros((6, 64, 96, 3), np.uint8)
    for field in range(12):
        frames[field // 2, field % 2 :: 2, 6 * field : 6 * field + 16] = 255
    encode("in.mp4", frames, options={"x264-params": "tff=1"})

    def combing(frames):
        return np.abs(np.diff(np.array(frames, int)[1:-1], axis=1)).mean()

    assert combing(played("in.mp4")[1]) > 25
    assert combing([frame.pixels for frame in read("in.mp4")]) < 3
    times, copy = played(copied("in.mp4"))
    assert (times, combing(copy) < 3) == (played("in.mp4")[0], True)


def test_hdr_keeps_its_depth_and_is_shown_tone_mapped():
    ramp = np.full((3, 64, 256), 512, np.uint16)
    ramp[0] = 400 + np.arange(256)

    def prepare(stream):
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, 16

    stored = av.VideoFrame.from_ndarray(np.moveaxis(ramp << 6, 0, 2).copy(), "yuv444p16le")
    encode("in.mov", [stored], form="yuv420p10le", prepare=prepare, options={"crf": "1"})
    with av.open(copied("in.mov", "copy.mov", quality=100)) as file:
        frame, tag = next(file.decode(video=0)), file.streams.video[0].codec_context.codec_tag
    assert (tag, frame.colorspace, frame.color_primaries, frame.color_trc) == ("hvc1", 9, 9, 16)
    luma = np.frombuffer(frame.planes[0], "<u2").reshape(64, -1)[:, :256]
    assert np.abs(luma - ramp[0].astype(int)).mean() < 1.5
    # By ST 2084 the ramp runs from 27 to 490 cd/m2. As ordinary video it would span 74 levels.
    shown = read("in.mov")[0].pixels[32, :, 1]
    assert shown[-1] - int(shown[0]) > 90


def test_hlg_is_shown_with_its_own_levels_in_ordinary_colours():
    def prepare(stream):
        context = stream.codec_context
        context.colorspace, context.color_primaries, context.color_trc = 9, 9, 18

    # Grey, and a colour of BT.709 in the primaries of BT.2020, by ITU-R BT.2087.
    wanted = np.array([[0.5, 0.5, 0.5], [0.8, 0.5, 0.4]])
    wider = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
    red, green, blue = 1.099 * (wider @ ((wanted.T + 0.099) / 1.099) ** (1 / 0.45)) ** 0.45 - 0.099
    luma = 0.2627 * red + 0.678 * green + 0.0593 * blue
    yuv = [16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8814, 128 + 224 * (red - luma) / 1.4746]
    halves = np.uint16(256 * np.transpose(yuv))[None].repeat(64, 0).repeat(32, 1)
    stored = av.VideoFrame.from_ndarray(halves, "yuv444p16le")
    encode("in.mov", [stored], form="yuv420p10le", prepare=prepare, options={"crf": "1"})
    for path in ("in.mov", copied("in.mov", codec="h264")):
        assert read(path)[0].pixels[32, [16, 48]] == pytest.approx(255 * wanted, abs=4)


def test_a_change_of_size_is_fitted_between_bars():
    encode("a.ts", [CARD] * 3)
    encode("b.ts", [CARD[:, 24:72]] * 3)
    Path("in.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    assert [frame.pixels.shape[1] for frame in read("in.ts")] == [96] * 3 + [48] * 3
    assert_alike(played(copied("in.ts"))[1][-1], np.pad(CARD[:, 24:72], [(0,), (24,), (0,)]), 6)


def test_the_default_stream_is_shown():
    with av.open("in.mkv", "w") as file:
        cards = [CARD[::-1].repeat(2, 0), CARD]
        streams = [file.add_stream("ffv1", 25, width=96, height=len(own)) for own in cards]
        streams[1].disposition = av.stream.Disposition.default
        for stream, card in zip(streams, cards, strict=True):
            file.mux([*stream.encode(av.VideoFrame.from_ndarray(card, "rgb24")), *stream.encode()])
    with pytest.warns(UserWarning, match="1 further stream"):
        assert_shown("in.mkv", CARD)


def test_only_what_the_edit_list_plays_is_copied():
    """The first second, which is cut, is the only one with sound."""
    samples = np.sin(np.arange(96_000) / 9) * (np.arange(96_000) < 46_000)
    encode("in.mp4", counting(50), start=-1, sound="aac", samples=samples)
    assert np.abs(heard("in.mp4")).max() > 0.5
    times, copy = played(copied("in.mp4"))
    assert (times[0], numbers(copy)) == (0, list(range(25, 50)))
    assert len(sound := heard("copy.mp4")) == pytest.approx(48_000, abs=3000)
    assert np.abs(sound).max() < 0.01


@pytest.mark.parametrize("name", ["in.ts", "in.mkv", "in.flv", "in.mp4"])
def test_times_count_from_the_start(name):
    encode(name, counting(25), start=3600, sound="aac")
    times = [float(frame.time) for frame in read(name)]
    assert times == pytest.approx(np.arange(25) / 25, abs=0.03)
    assert length(copied(name)) == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("starts", [(0, 0, 0), (500, 2, 900)])
@pytest.mark.parametrize(
    ("suffix", "codec", "sound"), [(".ts", "libx264", "aac"), (".mpg", "mpeg2video", "mp2")]
)
def test_joined_files_play_one_after_the_other(suffix, codec, sound, starts):
    """Each part has a beep in its ninth frame."""
    beep, data = np.sin(np.arange(30_720) / 9) * (np.arange(30_720) // 1920 == 8), b""
    for part, start in enumerate(starts):
        frames, layout = counting(48)[16 * part :][:16], ["mono", "stereo"][part % 2]
        encode(f"a{suffix}", frames, codec, start=start, sound=sound, samples=beep, layout=layout)
        data += Path(f"a{suffix}").read_bytes()
    Path(f"in{suffix}").write_bytes(data)
    times, copy = played(copied(f"in{suffix}"))
    assert numbers(copy) == list(range(48))
    assert times == pytest.approx(np.arange(48) / 25, abs=0.12)
    loud = np.flatnonzero(np.abs(heard("copy.mp4")) > 0.3) / 48_000
    assert loud[np.diff(loud, prepend=-1) > 0.1] == pytest.approx(times[8::16], abs=0.1)


@pytest.mark.parametrize(
    ("sound", "layout", "name", "expected"),
    [
        ("pcm_s16le", "mono", "copy.mp4", "aac"),
        ("libopus", "stereo", "copy.mov", "aac"),
        ("flac", "5.1", "copy.mov", "aac"),
        ("ac3", "5.1(side)", "copy.webm", "opus"),
        ("flac", "stereo", "copy.mkv", "flac"),
    ],
)
def test_sound_is_in_a_codec_that_plays(sound, layout, name, expected):
    encode("in.mkv", counting(10), sound=sound, layout=layout)
    with av.open(copied("in.mkv", name)) as file:
        stream = file.streams.audio[0]
        assert (stream.codec_context.codec.canonical_name, stream.codec_context.channels) == (
            expected,
            av.AudioLayout(layout).nb_channels,
        )
    assert len(copy := heard(name)) == pytest.approx(19_200, abs=2500)
    assert copy[3000:15_000].std() == pytest.approx(0.5 / 2**0.5, abs=0.02)


KINDS = [
    ("in.avi", "mpeg4", "mp3"),
    ("in.avi", "libx264", None),
    ("in.mkv", "libx264", "aac"),
    ("in.mp4", "libx264", "aac"),
    ("in.flv", "libx264", "aac"),
    ("in.wmv", "wmv2", None),
]


@pytest.mark.parametrize(("name", "codec", "sound"), KINDS)
def test_a_short_file_is_never_called_whole(name, codec, sound):
    noise = np.random.default_rng(0).integers(256, size=(30, 48, 64, 3), dtype=np.uint8)
    encode(name, noise, codec, sound=sound, muxer={"movflags": "faststart"} if "4" in name else {})
    times = [float(frame.time) for frame in read(name)]
    assert times == pytest.approx(np.arange(30) / 25, abs=0.05)
    with av.open(name) as file:
        between = [packet.pos for packet in file.demux(video=0)][22]
    data = Path(name).read_bytes()
    for end in (between - 8 * name.endswith("avi"), between + 100, len(data) // 2):
        Path(name).write_bytes(data[:end])
        with pytest.raises(ValueError, match="cut off"):
            read(name)


def test_a_last_frame_that_is_shown_for_long_is_no_damage():
    encode("in.mkv", counting(5))
    stated, longer = (b"\x44\x89\x88" + struct.pack(">d", ms) for ms in (200, 5000))
    Path("in.mkv").write_bytes(Path("in.mkv").read_bytes().replace(stated, longer))
    assert (length("in.mkv"), len(read("in.mkv"))) == (5, 5)


def test_a_join_of_different_streams_is_not_called_whole():
    noise = np.random.default_rng(0).integers(256, size=(30, 48, 64, 3), dtype=np.uint8)
    encode("a.ts", counting(50) * 4)
    encode("b.ts", noise, muxer={"mpegts_start_pid": "500"})
    Path("in.ts").write_bytes(Path("a.ts").read_bytes() + Path("b.ts").read_bytes())
    with pytest.raises(ValueError, match="joined from videos of different kinds"):
        read("in.ts")


def damaged(codec, form, *frames):
    """A clip of 20 frames, of which these cannot be decoded."""
    encode("in.mov", counting(20), codec, form, options={"g": "1"})
    with av.open("in.mov") as file:
        places = [packet.pos for packet in file.demux()]
    data = bytearray(Path("in.mov").read_bytes())
    for number in frames:
        data[places[number] : places[number] + 12] = b"\xff" * 12
    Path("in.mov").write_bytes(data)
    return "in.mov"


@pytest.mark.parametrize("kind", [("png", "rgb24"), ("libx264", "yuv420p")])
@pytest.mark.parametrize("lost", [4, 17, 18, 19])
def test_a_damaged_frame_is_passed_over_as_a_player_does(kind, lost):
    with pytest.warns(UserWarning, match="1 damaged frame"):
        frames = read(damaged(*kind, lost))
    assert numbers(frame.pixels for frame in frames) == [i for i in range(20) if i != lost]


@pytest.mark.parametrize("first", [10, 18])
def test_a_clip_that_ends_in_damage_is_refused(first):
    with pytest.raises(ValueError, match=f"in its last {20 - first} frames"):
        read(damaged("libx264", "yuv420p", *range(first, 20)))


@pytest.mark.parametrize("kind", [("png", "rgb24"), ("libx264", "yuv420p")])
def test_a_frame_is_the_callers_to_keep_and_to_change(kind):
    encode("in.mov", counting(9), *kind)
    with Video("in.mov") as video:
        pictures = list(video.pictures())
        kept = [video.render(own).pixels for own in pictures]
        for own in pictures:
            video.render(own).pixels[:] = 0
        assert numbers(kept) == numbers(video.render(own).pixels for own in pictures) == [*range(9)]


def test_a_stream_that_starts_between_keyframes_is_read():
    encode("in.ts", counting(30), options={"g": "10", "sc_threshold": "0"})
    data = Path("in.ts").read_bytes()
    Path("in.ts").write_bytes(data[: 3 * 188] + data[11 * 188 + 50 :])
    assert numbers(frame.pixels for frame in read("in.ts")) == list(range(10, 30))


def test_theoras_repeated_frames_are_shown():
    """FFmpeg made this of 10 frames, of which five repeat the third."""
    frames = read(Path(__file__).with_name("repeats.ogv"))
    assert numbers(frame.pixels for frame in frames) == [0, 1, 2, 2, 2, 2, 2, 2, 3, 4]
    assert [frame.time for frame in frames] == [Fraction(i, 25) for i in range(10)]


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.ts", "in.avi", "in.h264"])
def test_seeking_gives_the_frames_of_a_whole_read(name):
    encode(name, counting(50), start=0 if "avi" in name else 7, options={"g": "12"})
    with Video(name) as video:
        for number in (40, 0, 24, 49, 13):
            video.seek(number / 25)
            frame = next(iter(video))
            assert (numbers([frame.pixels]), frame.time) == ([number], Fraction(number, 25))


@pytest.mark.parametrize(
    ("codec", "name"), [("h264", "a.mkv"), ("hevc", "a.mp4"), ("vp9", "a.webm"), ("av1", "a.mp4")]
)
def test_the_codec_and_the_quality_can_be_set(astronaut, codec, name, capfd):
    encode("in.mkv", [astronaut[i : i + 128, 160:288] for i in range(3)])
    errors = []
    for quality in (20, 95):
        copy = played(copied("in.mkv", name, codec=codec, quality=quality))[1]
        errors.append(np.abs(np.array(copy, int) - played("in.mkv")[1]).mean())
    with av.open(name) as file:
        assert file.streams.video[0].codec_context.codec.canonical_name == codec
    assert errors[1] < min(3, errors[0] / 2)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("name", ["copy.mp4", "copy.m4v", "copy.mov"])
def test_the_index_comes_before_the_frames(head, name):
    encode("in.mp4", [head] * 3)
    copied("in.mp4", name)
    data = Path(name).read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


def test_a_codec_that_the_container_cannot_hold_is_refused():
    encode("in.mp4", [CARD])
    with pytest.raises(ValueError, match="cannot hold h264"):
        copied("in.mp4", "copy.webm", codec="h264")


@pytest.mark.parametrize("keep", [False, True])
def test_only_credits_and_dates_can_be_kept(keep):
    tags = {"title": "A walk", "copyright": "CC BY", "location": "+48.8584+002.2945/"}
    encode("in.mp4", [CARD], tags=tags)
    data = Path(copied("in.mp4", keep_metadata=keep)).read_bytes()
    assert (b"A walk" in data, b"CC BY" in data, b"loci" in data) == (keep, keep, False)
    assert b"loci" in Path("in.mp4").read_bytes()
