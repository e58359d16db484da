"""Real encoded clips of a moving photo."""

from fractions import Fraction

import av
import numpy as np
import skimage.data
from PIL import Image

from facefast.video import Video


def read(path):
    with Video(path) as video:
        return list(video)


def stage(astronaut, size, faces, backdrop="coffee"):
    """A photo with a portrait at each (left, top, height), and the boxes of their faces."""
    picture, boxes = Image.fromarray(getattr(skimage.data, backdrop)()).resize(size), []
    for left, top, height in faces:
        portrait = Image.fromarray(astronaut[20:220, 130:320])
        picture.paste(portrait.resize((round(0.95 * height), height)), (left, top))
        boxes.append(np.multiply([0.245, 0.21, 0.705, 0.79], height) + [left, top] * 2)
    return np.array(picture), np.float32(boxes)


def scene(astronaut, count, size=(400, 240), hidden=()):
    """Frames in which two portraits drift over a plain wall, and each frame's two boxes."""
    portrait, rng = astronaut[20:220:2, 130:320:2], np.random.default_rng(0)
    for i in range(count):
        frame, boxes = np.full((size[1], size[0], 3), 150, np.uint8), []
        for x, y in ((10 + 2 * i, 10 + i // 2), (size[0] - 110, size[1] - 110)):
            frame[y : y + 100, x : x + 95] = portrait
            boxes.append(np.add([24.5, 21, 70.5, 79], [x, y, x, y]))
            if i in hidden and len(boxes) == 1:
                frame[y + 15 : y + 85, x + 15 : x + 80] = rng.integers(256, size=(70, 65, 3))
        yield (
            np.clip(frame + rng.integers(-4, 5, frame.shape[:2])[..., None], 0, 255).astype("u1"),
            boxes,
        )


def write_clip(path, frames, times, rotation=0, codec="libx264", sound="aac"):
    """`times` are in milliseconds. The frames are stored turned, as a phone stores them."""
    with av.open(path, "w") as file:
        file.metadata["location"] = "+48.8584+002.2945/"
        video, stored = file.add_stream(codec, 30), [np.rot90(f, -rotation // 90) for f in frames]
        context = video.codec_context
        context.height, context.width = stored[0].shape[:2]
        context.pix_fmt = "yuv420p" if context.width % 2 == 0 else "yuv444p"
        video.time_base = context.time_base = Fraction(1, 1000)
        context.bit_rate = 2_000_000
        if rotation:
            video.set_display_rotation(rotation)
        audio = file.add_stream(sound, 48_000, layout="mono")
        tone = np.sin(np.arange(48 * times[-1]) / 9).astype(np.float32)[None]
        samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
        samples.sample_rate, samples.pts = 48_000, 0
        file.mux([*audio.encode(samples), *audio.encode()])
        for pixels, time in zip(stored, times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            file.mux(video.encode(frame))
        file.mux(video.encode())


def sound_of(path):
    with av.open(path) as file:
        return [bytes(packet) for packet in file.demux(audio=0) if packet.size]


def encode(path, frames, codec="libx264", form="yuv420p", start=0, sound=None, **settings):
    """25 frames a second from `start` seconds on. A frame is RGB, or PyAV's own.

    `sound` is a codec, for `samples` or else a tone. `prepare` is given the stream of video.
    """
    options = {"libx264": {"crf": "10", "preset": "veryfast"}}.get(codec, {})
    options = options | settings.get("options", {})
    with av.open(str(path), "w", options=settings.get("muxer")) as file:
        file.metadata.update(settings.get("tags", {}))
        frames = [
            av.VideoFrame.from_ndarray(np.ascontiguousarray(own), "rgb24")
            if isinstance(own, np.ndarray)
            else own
            for own in frames
        ]
        video = file.add_stream(codec, 25, options, width=frames[0].width, height=frames[0].height)
        context = video.codec_context
        context.pix_fmt, context.bit_rate = form, 0 if "crf" in options else 2_000_000
        settings.get("prepare", lambda _: None)(video)
        packets = []
        if sound:
            layout = settings.get("layout", "mono")
            audio = file.add_stream(sound, 48_000, layout=layout)
            samples = settings.get("samples", 0.5 * np.sin(np.arange(1920 * len(frames)) / 9))
            for at in range(0, len(samples), 960):
                part = np.tile(
                    np.float32(samples[at : at + 960]), (audio.codec_context.channels, 1)
                )
                part = av.AudioFrame.from_ndarray(part, "fltp", layout)
                part.sample_rate, part.pts = 48_000, round(48_000 * start) + at
                packets += audio.encode(part)
            packets += audio.encode()
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = round(25 * start) + number, Fraction(1, 25)
            packets += video.encode(frame)
        packets += video.encode()
        file.mux(sorted(packets, key=lambda own: own.dts * own.time_base))


def played(path):
    """The times and the pixels of the frames, as FFmpeg decodes them."""
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
    return [own.time for own in frames], [own.to_ndarray(format="rgb24") for own in frames]


def heard(path):
    """The first channel at 48,000 samples a second. This is all that the file holds, whether its
    edit list plays it or not."""
    resampler = av.AudioResampler("fltp", rate=48_000)
    with av.open(str(path), options={"ignore_editlist": "1"}) as file:
        parts = [own for part in file.decode(audio=0) for own in resampler.resample(part)]
    return np.hstack([part.to_ndarray()[0] for part in parts])
