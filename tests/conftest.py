import json

import numpy as np
import pytest
import skimage.data
from PIL import Image

from facefast.models import SHIPPED
from support import ASTRONAUT_BOX, ASTRONAUT_POINTS, TINY_RECIPE


@pytest.fixture(scope="session")
def astronaut():
    """NASA's public-domain portrait of Eileen Collins."""
    pixels = skimage.data.astronaut()
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """The commands' receipts stay out of the user's own cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
    return folder


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def head(astronaut):
    """A small picture whose face is at HEAD_BOX."""
    return astronaut[20:220:2, 110:350:2]


@pytest.fixture(params=list(SHIPPED))
def model(request):
    return request.param


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory, astronaut):
    """A folder with a recipe and a data set that trains in seconds: one face in many places."""
    folder = tmp_path_factory.mktemp("tiny")
    rng = np.random.default_rng(0)
    images, annotations = [], []
    for i in range(40):
        scale, corner = rng.uniform(0.35, 0.8), rng.integers(0, [150, 40])
        photo = Image.fromarray(astronaut).crop((*corner.tolist(), 512, 512))
        photo.resize([round(side * scale) for side in photo.size]).save(folder / f"{i}.jpg")
        box = (np.reshape(ASTRONAUT_BOX, (2, 2)) - corner) * scale
        points = np.column_stack([(ASTRONAUT_POINTS - corner) * scale, np.full(5, 2)])
        images.append({"id": i, "file_name": f"{i}.jpg"})
        annotations.append(
            {"image_id": i, "bbox": [*box[0], *box[1] - box[0]], "keypoints": list(points.flat)}
        )
    (folder / "faces.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    (folder / "tiny.toml").write_text(TINY_RECIPE)
    return folder
