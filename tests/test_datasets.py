import json
import shutil
import unicodedata

import numpy as np
import pytest
from PIL import Image

from facefast import models
from facefast.datasets import DatasetError, read_coco, read_labels
from facefast.train import RecipeError, train
from facefast.train.corpus import Corpus
from facefast.train.recipe import Data
from facefast.train.recipes import read_recipe
from formats import WRITERS, row, write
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
    for photo, expected in zip(read_coco(str(path)), clean, strict=True):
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
        ("yolo", "labels/train/2.txt", "\n", " 0.9\n", "line 1: 6 numbers are no box"),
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
    write(tmp_path / "labels/classes.txt", "face\n")
    assert sum(len(own.boxes) for own in read_labels(path, classes=["face"])) == len(photos)
    (tmp_path / "images/train/2.jpg").unlink()
    with pytest.raises(DatasetError, match=r"2\.txt: its picture is missing"):
        read_labels(path)


@pytest.mark.parametrize("name", ["yolo", "voc"])
def test_other_files_and_other_cases_change_nothing(name, photos, tmp_path):
    path = WRITERS[name](photos, tmp_path / "set")
    for file in [*path.rglob("2.txt"), *path.rglob("2.xml")]:
        file.rename(file.with_suffix(file.suffix.upper()))
    write(path / ".idea/misc.xml", "<project")
    write(path / "export.xml", "<project/>")
    write(path / "README.txt", "1 set of 6 photos with faces")
    # A linked folder, and a link that leads in a circle.
    linked = path / {"yolo": "images/train", "voc": "Annotations"}[name]
    linked.symlink_to(linked.rename(tmp_path / "elsewhere"))
    (path / "loop").symlink_to(path)
    assert_read_as(path, photos, points=False)


def test_yolo_from_either_side_or_with_its_pictures_elsewhere(photos, tmp_path):
    path = WRITERS["yolo"](photos, tmp_path / "set")
    for side in ("images", "labels", "images/train", "labels/train"):
        assert_read_as(path / side, photos, points=False)
    moved = (path / "images/train").rename(tmp_path / "photos")
    assert [len(own.boxes) for own in read_labels(path / "labels/train", moved)] == [1] * 6


def test_a_yolo_label_needs_exactly_one_picture(photos, tmp_path):
    path = WRITERS["yolo"](photos, tmp_path)
    stray = write(path / "images/train/gone.txt", "0 0.5 0.5 0.2 0.2")
    with pytest.raises(DatasetError, match=r"gone\.txt: its picture is missing"):
        read_labels(path)
    stray.unlink()
    shutil.copy(photos[2].path, path / "images/train/2.png")
    with pytest.raises(DatasetError, match=r"2\.txt: could be for 2\.jpg or for 2\.png"):
        read_labels(path)


@pytest.mark.parametrize("count", [3, 4, 7, 8, 70])
@pytest.mark.parametrize("turn", [1, -1])
def test_a_yolo_polygon_gives_its_bounding_box(count, turn, photos, tmp_path):
    path, rng = WRITERS["yolo"](photos, tmp_path), np.random.default_rng(count)
    for photo in photos:
        angles = turn * np.arange(count) * 2 * np.pi / count + rng.uniform(0, 7)
        corners = np.column_stack([np.cos(angles), np.sin(angles)])
        corners = (corners - corners.min(axis=0)) / np.ptp(corners, axis=0)
        corners = photo.boxes[0, :2] + corners * (photo.boxes[0, 2:] - photo.boxes[0, :2])
        with Image.open(photo.path) as picture:
            write(path / f"labels/train/{photo.path.stem}.txt", row(0, *corners / picture.size))
    assert_read_as(path, photos, points=False)


def test_yolos_yaml_gives_splits_and_names(photos, tmp_path):
    WRITERS["yolo-points"](photos[:4], tmp_path / "a")
    WRITERS["yolo-points"](photos[4:], tmp_path / "b")
    with (tmp_path / "b/labels/train/4.txt").open("a") as file:
        file.write(row(1, [0.5] * 4, [0.5, 0.5, 2] * 17))
    write(tmp_path / "val.txt", "./b/images/train/4.jpg\n/elsewhere/b/images/train/5.jpg\n")
    text = "path: /gone\ntrain: ../a/images\nval: [val.txt]\nnames: [face, person]\n"
    path = write(tmp_path / "data.yaml", text)
    with pytest.raises(DatasetError, match="the classes face, person"):
        read_labels(path)
    val = read_labels(path, classes=["face"])
    assert np.allclose([own.points for own in val], [own.points for own in photos[4:]], atol=0.01)
    assert len(Corpus(Data(faces=["data.yaml"]), tmp_path, progress=False).photos) == 4
    assert len(read_labels(tmp_path, classes=["face"])) == 6
    with pytest.raises(DatasetError, match="no pictures under `test`"):
        read_labels(path, split="test")


def test_a_model_in_place_of_a_recipe_is_called_one(tmp_path):
    (path := tmp_path / "mine.safetensors").write_bytes(models.load("acf").data)
    with pytest.raises(ValueError, match=r"mine\.safetensors.* model"):
        read_recipe(path)


@pytest.mark.parametrize(
    ("section", "change", "words"),
    [
        ("images", {"file_name": "gone.jpg"}, r"images\[3\].*gone\.jpg is missing"),
        ("images", {"file_name": "tiny.toml"}, "tiny.toml: empty, or not a picture"),
        ("images", {"file_name": "2.jpg"}, r"2\.jpg is labelled twice"),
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
