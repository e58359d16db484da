"""What a frame's colour tags mean. The numbers are those of ITU-T H.273."""

from __future__ import annotations

from typing import Any

BT709, UNSTATED, BT601, LIMITED_RANGE = 1, 2, 6, 1
MATRICES = {BT709: "bt709", 5: "bt470bg", BT601: "smpte170m", 9: "bt2020nc"}
"""Those that every player knows, with FFmpeg's names."""

_OLD_MATRICES = (4, 7)
_BT2020, _PQ, _HLG = 9, 16, 18
# Reserved values, and the logarithmic curves, on all of which FFmpeg's scaler stops.
_ODD_PRIMARIES, _ODD_TRANSFERS = (0, 3), (0, 3, 9, 10)


def is_hdr(frame: Any) -> bool:
    return frame.color_trc in (_PQ, _HLG)


def tone_mapping(frame: Any) -> list[str]:
    """The filters that show a frame on an ordinary screen.

    HLG, which phones record, is made to be shown as it is (ITU-R BT.2390), so only its colours need
    converting. The filter for that takes even sides alone. The other takes seconds to prepare."""
    tags = (frame.color_trc, frame.color_primaries, frame.colorspace)
    if tags == (_HLG, _BT2020, _BT2020) and frame.width % 2 == frame.height % 2 == 0:
        return ["colorspace=itrc=bt2020-10:all=bt709"]
    target = "out_transfer=bt709:out_primaries=bt709:out_color_matrix=bt709"
    return [f"scale={target}:intent=perceptual"] * is_hdr(frame)


def complete_tags(frame: Any) -> None:
    """Puts what players assume in the place of a missing or meaningless tag."""
    coloured = not (frame.format.is_rgb or frame.format.has_palette)
    if coloured and frame.colorspace not in (*MATRICES, *_OLD_MATRICES):
        frame.colorspace = BT709 if frame.width >= 1280 or frame.height > 576 else BT601
    if frame.color_primaries in _ODD_PRIMARIES:
        frame.color_primaries = UNSTATED
    if frame.color_trc in _ODD_TRANSFERS:
        frame.color_trc = UNSTATED
