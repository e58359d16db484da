import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from facefast.datasets import DatasetError, read_coco, read_labels
from facefast.train import RecipeError, train
from facefast.train.corpus import Corpus
from facefast.train.recipe import Data
from facefast.train.recipes import read_recipe
from formats import WRITERS
from support import TINY_RECIPE


@pytest.fixture
def folder(tiny_data, tmp_path):
    return shutil.copytree(tiny_data, tmp_path / "data")


@pytest.fixture(scope="module")
def photos(tiny_data):
    return read_coco(tiny_data / "faces.json")[:6]


def assert_read_as(path, photos, points):
    read = {photo.path.name: photo for photo in read_labels(path)}
    assert len(read) == len(photos)
    for photo in photos:
        assert np.allclose(read[photo.path.name].boxes, photo.boxes, atol=0.01)
        expected = photo.points if points else np.full_like(photo.points, np.nan)
        assert np.allclose(read[photo.path.name].points, expected, atol=0.01, equal_nan=True)


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_reads_alike_as_windows_saves_it(name, photos, tmp_path):
    path, points = WRITERS[name](photos, tmp_path), name in ("coco", "yolo-points", "retinaface")
    assert_read_as(path, photos, points)
    for file in (own for own in tmp_path.rglob("*.*") if own.suffix != ".jpg"):
        text = file.read_text().replace("event/", "event\\\\" if name == "coco" else "event\\")
        file.write_bytes(("\ufeff" + text.replace("\n", " \r\n\r\n")).encode())
    assert_read_as(path, photos, points)


def test_numbers_in_quotes_and_other_spellings_of_a_name(folder):
    clean, coco = read_coco(path := folder / "faces.json"), json.loads(path.read_text())
    for label in coco["annotations"]:
        label |= {"image_id": str(label["image_id"]), "bbox": list(map(str, label["bbox"]))}
    (folder / "0.jpg").rename(folder / unicodedata.normalize("NFD", "zoé.JPG"))
    coco["images"][0]["file_name"], coco["images"][1]["file_name"] = "Zoé.jpg", r"C:\photos\1.jpg"
    path.write_text(json.dumps(coco))
    for photo, expected in zip(read_coco(path), clean, strict=True):
        assert photo.path.is_file()
        assert np.array_equal(photo.boxes, expected.boxes)


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "words"),
    [
        ("voc", "Annotations/2.xml", "<xmax>", "<xmax>-", r"2\.xml: object 1: the box is empty"),
        ("voc", "Annotations/2.xml", "</object>", "", r"2\.xml: not XML.*line"),
        ("voc", "Annotations/2.xml", "face", "dog", "the classes dog, face"),
        ("yolo", "labels/train/2.txt", " 0.", " 0,", r"2\.txt: line 1: expected 5"),
        ("yolo", "labels/train/2.txt", " 0.", " 90.", "shares of the picture"),
        ("wider", "train.txt", "2.jpg", "gone.jpg", r"line 7: .*gone\.jpg is missing"),
        ("wider", "train.txt", "2.jpg\n1", "2.jpg\n2", "line 10: expected 4 or 10 numbers"),
    ],
)
def test_a_fault_is_named_with_its_place(name, file, old, new, words, photos, tmp_path):
    path = WRITERS[name](photos, tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    with pytest.raises(DatasetError, match=words):
        read_labels(path)


def test_classes_choose_the_faces(photos, tmp_path):
    path = WRITERS["yolo"](photos, tmp_path)
    with (tmp_path / "labels/train/2.txt").open("a") as file:
        file.write("7 0.5 0.5 0.2 0.2\n")
    assert sum(len(photo.boxes) for photo in read_labels(path, classes=["0"])) == len(photos)
    (tmp_path / "images/train/2.jpg").unlink()
    with pytest.raises(DatasetError, match=r"2\.txt: its picture is missing"):
        read_labels(path)


@pytest.mark.parametrize(
    ("section", "change", "words"),
    [
        ("images", {"file_name": "gone.jpg"}, r"images\[3\].*gone\.jpg is missing"),
        ("images", {"file_name": "tiny.toml"}, "tiny.toml: empty, or not a picture"),
        ("images", {"width": 9, "height": 7}, r"3\.jpg: the labels are for \(9, 7\)"),
        ("annotations", {"bbox": [5, 5, 0, 9]}, r"annotations\[3\]\.bbox: the box is empty"),
        ("annotations", {"bbox": [900, 5, 40, 40]}, r"3\.jpg: the box .* outside"),
        ("annotations", {"image_id": 999}, "no image has the id 999"),
    ],
)
def test_bad_labels_stop_training_before_it_starts(section, change, words, folder):
    coco = json.loads((path := folder / "faces.json").read_text())
    coco[section][3] |= change
    path.write_text(json.dumps(coco))
    with pytest.raises(ValueError, match=words):
        train(folder / "tiny.toml", folder, folder / "runs/model.safetensors", progress=False)
    assert not (folder / "runs").exists()


def test_a_large_photo_is_shrunk_with_its_labels(tiny_data, photos):
    corpus = Corpus(Data(faces=["faces.json"], megapixels=0.02), tiny_data, progress=False)
    with Image.open(photos[0].path) as picture:
        factor = round(picture.width / corpus.pixels(0).shape[1])
    assert factor > 1
    assert np.allclose(corpus.photos[0].boxes * factor, photos[0].boxes)


def test_a_recipe_as_windows_saves_it(tiny_data, tmp_path):
    text = TINY_RECIPE.replace('"faces.json"', r"'.\faces.json'").replace("600", '"600"')
    (path := tmp_path / "mine.toml").write_bytes(
        ("\ufeff" + text.replace("\n", "\r\n\r\n")).encode()
    )
    clean = read_recipe(
        tiny_data / "tiny.toml", {"data": {"faces": ["./faces.json"], "validation": 0.25}}
    )
    assert read_recipe(path) == clean
    for name in (r"data\faces.json", r"data\images.json"):
        path.write_text(TINY_RECIPE.replace("faces.json", name))
        with pytest.raises(RecipeError, match=r"mine\.toml.*backslash"):
            read_recipe(path)
