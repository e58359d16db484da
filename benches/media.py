"""Files as phones make them, from the small photos and clips of the data sets."""

from itertools import cycle, islice

import av
import numpy as np
from PIL import Image, ImageOps

_ORIENTATION, _ON_ITS_SIDE = 274, 6


def phone_photos(paths, folder):
    """12 megapixels and about 2.5 MB each. Grain stands for the detail that an enlargement lacks.
    Every third is stored on its side, as portraits are."""
    grain = np.random.default_rng(0).integers(9, size=(3000, 4000, 1), dtype=np.uint8)
    for i, path in enumerate(paths):
        picture, exif = Image.open(path).convert("RGB"), Image.Exif()
        if i % 3 == 2:
            picture, exif[_ORIENTATION] = picture.transpose(Image.Transpose.ROTATE_90), _ON_ITS_SIDE
        large = np.minimum(ImageOps.fit(picture, (4000, 3000), Image.Resampling.BILINEAR), 246)
        Image.fromarray(large + grain).save(folder / f"{i:02}.jpg", quality=92, exif=exif)
    return folder


def clip(source, path, size, frames, megabits, times=1):
    """So many frames enlarged, with grain, in H.264 at 25 a second; and then repeated."""
    with av.open(source) as small, av.open(path, "w") as large:
        stream = large.add_stream("libx264", 25, {"preset": "veryfast"})
        context = stream.codec_context
        (context.width, context.height), context.bit_rate = size, megabits * 10**6
        rng, packets = np.random.default_rng(0), []
        grains = cycle(rng.integers(5, size=(7, size[1] * 3 // 2, size[0]), dtype=np.uint8))
        for frame in islice(small.decode(video=0), frames):
            planes = np.minimum(frame.reformat(*size, "yuv420p").to_ndarray(), 250) + next(grains)
            packets += stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p"))
        packets += stream.encode()
        for _ in range(times):
            for packet in packets:
                large.mux(packet)
                packet.pts += (length := round(frames / 25 / packet.time_base))
                packet.dts += length
    return path
