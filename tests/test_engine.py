"""The native module's own promises, which no public name shows."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import facefast
from facefast import _native, models
from facefast.models.container import pack_model, unpack_model
from support import python


@pytest.mark.parametrize(
    "view",
    [
        lambda own: own[..., :3],
        lambda own: own[::-1, ::-2, 2::-1],
        lambda own: np.rot90(own[..., 1:]),
        lambda own: own[..., 2].T,
        lambda own: own[:0, :, :3],
        lambda own: np.asfortranarray(own[..., :3]),
        lambda own: np.broadcast_to(own[:1, :, :1], (40, 70, 3)),
    ],
)
def test_a_packed_view_is_numpys_copy(view):
    pixels = view(np.random.default_rng(0).integers(256, size=(45, 70, 4), dtype=np.uint8))
    copy = _native.packed(pixels)
    assert copy.flags.c_contiguous
    assert np.array_equal(copy, pixels)


def test_a_variant_is_the_same_as_its_own_file(astronaut):
    fast = models.load("fast")
    expected = fast.detect(astronaut)["confidence"].tolist()
    assert expected != models.load("default").detect(astronaut)["confidence"].tolist()
    for copy in models.Model(fast.data), pickle.loads(pickle.dumps(fast)):
        assert copy.header == fast.header
        assert copy.detect(astronaut)["confidence"].tolist() == expected
    with pytest.raises(facefast.ModelError, match="no variant"):
        models.Model(fast.data, "accurate")


def test_many_more_threads_than_cores_give_the_same_faces(astronaut, tmp_path, monkeypatch):
    np.save(path := tmp_path / "faces.npy", np.tile(astronaut[30:230:2, 120:330:2], (5, 6, 1)))
    monkeypatch.setenv("RAYON_NUM_THREADS", "48")
    script = f"""
        from concurrent.futures import ThreadPoolExecutor
        picture = np.load({json.dumps(str(path))})
        boxes = lambda threads: facefast.detect(picture, threads=threads).xyxy
        first, *others = ThreadPoolExecutor(4).map(boxes, [1, 3, 17, 48] * 4)
        print(len(first), all(np.array_equal(first, own) for own in others))
    """
    assert python(script).split() == ["30", "True"]


def test_a_huge_header_is_refused_unread():
    with pytest.raises(facefast.ModelError, match="over 4 MB"):
        models.Model(pack_model({"notes": "x" * (4 << 20)}, {}))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_trees_in_many_bands_take_a_few_times_the_memory_of_their_file(tmp_path):
    data = (Path(__file__).parent / "models/funnel-format-1.safetensors").read_bytes()
    header, arrays = unpack_model(data)
    header["detector"]["proposer"]["bands"] = list(range(30, 100, 10))
    for name in [name for name in arrays if name.endswith("rejections")]:
        count = len(arrays[name.replace("rejections", "leaves")])
        arrays[name] = np.zeros((8, count), np.int32)
    arrays |= {
        "view0.tail.features": np.zeros((30_000, 63, 2), np.uint16),
        "view0.tail.thresholds": np.zeros((30_000, 63), np.int8),
        "view0.tail.leaves": np.zeros((30_000, 64), np.int8),
        "view0.tail.rejections": np.zeros((8, 30_000), np.int32),
    }
    (path := tmp_path / "deep.safetensors").write_bytes(pack_model(header, arrays))
    script = f"""
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
        before = peak()
        facefast.Detector({json.dumps(str(path))})
        print(1024 * (peak() - before))
    """
    assert int(python(script)) < 8 * path.stat().st_size
