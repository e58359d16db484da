"""Labels and detections are matched exactly, or the run stops and says why."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from facefast.datasets import DatasetError
from facefast.datasets.detections import listed
from facefast.evaluate import evaluate
from support import python

CLASSES = [{"id": 1, "name": "person"}, {"id": 2, "name": "face"}, {"id": 5, "name": "hand"}]


def box(i):
    """That of the face in photo i, as x, y, width, height. No two overlap."""
    return [30 * i + 0.5, 40, 20, 25]


def corners(i):
    return [30 * i + 0.5, 40, 30 * i + 20.5, 65]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def labelled(tmp_path):
    """Writes val/faces.json for blank pictures of these names, with a face in each."""

    def write(*names, image=(), more=()):
        for path in (tmp_path / "val" / name for name in names):
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("L", (200, 100)).save(path)
        images = [{"id": i, "file_name": name, **dict(image)} for i, name in enumerate(names)]
        faces = [{"image_id": i, "category_id": 2, "bbox": box(i)} for i in range(len(names))]
        coco = {"images": images, "annotations": [*faces, *more], "categories": CLASSES}
        (tmp_path / "val/faces.json").write_text(json.dumps(coco))

    return write


def save(name, content):
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return name


def text(*pairs):
    """FDDB's format, from names and the number of the box that each has."""
    return save("found.txt", "".join(f"{n}\n1\n{' '.join(map(str, box(i)))} 1\n" for n, i in pairs))


def ap(detections, **options):
    return evaluate("val/faces.json", detections=detections, **options)["sets"]["all"]["ap"]


@pytest.mark.parametrize("seed", range(12))
def test_ap_is_that_of_pycocotools(seed):
    """With crowds, three classes, faces that overlap, and equal scores."""
    rng, labels, results = np.random.default_rng(seed), [], []
    ids = rng.permutation(200)[:15].tolist()
    for image in ids:
        for _ in range(rng.integers(8)):
            crowd = int(rng.random() < 0.15)
            own = np.r_[rng.integers(0, 30, 2), rng.integers(25, 40, 2) * (1 + 2 * crowd)]
            label = {"image_id": image, "category_id": int(rng.choice([1, 2, 2, 5]))}
            labels.append(label | {"bbox": own.tolist(), "iscrowd": crowd, "area": 900})
            labels[-1]["id"] = len(labels)
            for _ in range(rng.integers(4)):
                near = np.r_[own[:2] + crowd * rng.integers(90), own[2:] // (1 + 3 * crowd)]
                near = (near + rng.integers(-5, 6, 4)).tolist()
                results.append(label | {"bbox": near, "score": round(rng.random(), 1 + seed % 3)})
    images = [{"id": i, "file_name": f"{i}.jpg"} for i in ids]
    save(
        "labels.json", {"info": {}, "images": images, "annotations": labels, "categories": CLASSES}
    )
    truth = COCO("labels.json")
    theirs = COCOeval(truth, truth.loadRes(save("results.json", results)), "bbox")
    theirs.params.catIds = [2]
    for step in (theirs.evaluate, theirs.accumulate, theirs.summarize):
        step()
    ours = evaluate("labels.json", detections="results.json", classes=["face"])["sets"]["all"]["ap"]
    assert 0.05 < ours == pytest.approx(theirs.stats[1], abs=1e-9)


@pytest.mark.parametrize("protocol", [None, "voc"])
def test_other_classes_and_boxes_in_a_crowd_do_not_count(labelled, protocol):
    crowd = {"image_id": 0, "category_id": 2, "bbox": [60, 0, 140, 100], "iscrowd": 1}
    person = {"image_id": 0, "category_id": 1, "bbox": [0, 0, 9, 0], "keypoints": [5, 5, 2] * 17}
    labelled("a.jpg", more=[crowd, person])
    rows = [(2, box(0), 0.5), (2, box(3), 0.9), (2, box(4), 0.9), (1, box(1), 0.9)]
    keys = ("category_id", "bbox", "score")
    results = [{"image_id": 0.0, **dict(zip(keys, row, strict=True))} for row in rows]
    for classes in (["face"], ["2"], "face"):
        assert ap(save("results.json", results), classes=classes, protocol=protocol) == 1
    # A whole set numbers its own pictures and classes.
    whole = {
        "images": [{"id": 7, "file_name": "a.jpg"}],
        "annotations": [
            own | {"image_id": 7, "category_id": 3 - own["category_id"]} for own in results
        ],
        "categories": [{"id": 1, "name": "face"}, {"id": 2, "name": "person"}],
    }
    assert ap(save("whole.json", whole), classes=["face"], protocol=protocol) == 1
    with pytest.raises(DatasetError, match="has no class fcae"):
        ap("results.json", classes=["face", "fcae"])


@pytest.mark.parametrize(
    ("kinds", "words"),
    [([0, 2], "count theirs from 1"), ([1, 1], "none is a face"), ([2, None], "without a class")],
)
def test_classes_that_do_not_fit_stop_the_run(labelled, kinds, words):
    labelled("a.jpg")
    results = [{"image_id": 0, "category_id": kind, "bbox": box(0), "score": 1} for kind in kinds]
    with pytest.raises(DatasetError, match=words):
        ap(save("results.json", results))


@pytest.mark.parametrize(
    "names",
    [
        ["a.jpg", "a.png", "a.webp"],
        ["a.jpg", "x/a.jpg", "y/x/a.jpg"],
        ["a.1.jpg", "a.2.jpg", "a.jpg.png", "a.jpg"],
    ],
)
def test_photos_with_like_names_keep_their_own_detections(labelled, names, tmp_path):
    labelled(*names, image={"source": "one.jpg"})
    for folder in ("", "./val/", f"{tmp_path}/val/", "D:\\copy\\", "../copy/"):
        found = text(*((folder + name, i) for i, name in enumerate(names)))
        assert ap(found, output="out", overwrite=True) == 1, folder
    assert ap("out/detections.txt") == 1


def test_voc_photos_of_one_name_in_two_folders(tmp_path):
    for i, folder in enumerate("xy"):
        for side in ("Annotations", "JPEGImages"):
            (tmp_path / "set" / side / folder).mkdir(parents=True)
        Image.new("L", (200, 100)).save(f"set/JPEGImages/{folder}/a.jpg")
        sides = zip(("xmin", "ymin", "xmax", "ymax"), corners(i), strict=True)
        own = "".join(f"<{side}>{value}</{side}>" for side, value in sides)
        xml = f"<annotation><object><name>face</name><bndbox>{own}</bndbox></object></annotation>"
        save(f"set/Annotations/{folder}/a.xml", xml)
    for found, output in ((text(("x/a", 0), ("y/a", 1)), "out"), ("out/detections.txt", None)):
        assert evaluate("set", detections=found, output=output)["sets"]["all"]["ap"] == 1
    with pytest.raises(DatasetError, match=r"a\.jpg could be .*x.a\.jpg or .*y.a\.jpg"):
        evaluate("set", detections=text(("a.jpg", 0)))


def test_pictures_of_the_same_names_in_another_folder_are_left_out(labelled):
    labelled("a.jpg", "b.jpg")
    others = [("/m/train/a.jpg", 3), ("/m/train/b.jpg", 4), ("/m/val/a.png", 5)]
    with pytest.warns(UserWarning, match=r"3 picture\(s\) have no labels"):
        assert ap(text(*others, ("/m/val/a.jpg", 0), ("/m/val/b.jpg", 1))) == 1
    with pytest.raises(DatasetError, match=r"lacks 1 labelled photo\(s\), such as b\.jpg"):
        ap(text(*others, ("/m/val/a.jpg", 0)))


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["a.jpg", "b.jpg", "a.jpg"], r"a\.jpg is listed twice"),
        (["a.jpg", "b.jpg", "val/a.jpg"], r"both a\.jpg and val/a\.jpg could be"),
        (["x/a.jpg", "y/a.jpg"], r"both x/a\.jpg and y/a\.jpg could be"),
        (["a.jpg", "b (1).jpg"], r"lacks 1 .* b\.jpg, and names 1 other\(s\), such as b \(1\)"),
    ],
)
def test_names_that_do_not_fit_stop_the_run(labelled, names, words):
    labelled("a.jpg", "b.jpg")
    with pytest.raises(DatasetError, match=words):
        ap(text(*((name, 0) for name in names)))


def lines(*records):
    return save("found.jsonl", "\n".join(map(json.dumps, records)))


def record(name, *boxes, **more):
    faces = [{"box": own, "confidence": 1} for own in boxes]
    return {"file": name, "width": 200, "height": 100, "faces": faces, **more}


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ([record("a.jpg", corners(0))], r"lacks 1 labelled photo\(s\), such as b\.jpg"),
        ([record("a.jpg", width=400), record("b.jpg")], r"a\.jpg was searched at \(400, 100\)"),
        ([record("a.jpg", [0.1, 0.2, 0.3, 0.6]), record("b.jpg")], "must be in pixels"),
        ([record("a.jpg"), record("b.jpg", box(1))], "line 2: .* ends before it starts"),
        ([record("a.jpg", faces=[{"box": corners(0)}]), record("b.jpg")], "has no score"),
        ([record("a.jpg", faces=[{"bbox": box(0)}])], "line 1: has no 'box'"),
    ],
)
def test_records_that_do_not_fit_stop_the_run(labelled, records, words):
    labelled("a.jpg", "b.jpg")
    with pytest.raises(DatasetError, match=words):
        ap(lines(*records))


def test_later_pages_and_dropped_faces_do_not_count(labelled):
    labelled("a.tif")
    first = record("a.tif", corners(2), corners(0), frame=0)
    first["faces"][0]["action"] = "drop"
    assert ap(lines(first, record("a.tif", corners(3), frame=1))) == 1


def test_corners_in_place_of_a_size_stop_the_run(labelled):
    labelled("a.jpg")
    results = [{"image_id": 0, "bbox": corners(i), "score": 1} for i in (0, 4, 5)]
    with pytest.raises(DatasetError, match="seem to be left, top, right, bottom"):
        ap(save("results.json", results))


def test_labels_are_checked_as_for_training(labelled):
    labelled("a.jpg", image={"width": 400, "height": 200})
    for given in ({"detections": text(("a.jpg", 0))}, {"model": "fast"}):
        with pytest.raises(
            DatasetError, match=r"are for \(400, 200\), but its size is \(200, 100\)"
        ):
            evaluate("val/faces.json", **given)
    labelled("a.jpg", "a.jpg")
    with pytest.raises(DatasetError, match=r"a\.jpg is labelled twice"):
        ap("found.txt")


CSV = "file,left,top,right,bottom,confidence\na.jpg,0.5,40,20.5,65,0.9\nb.jpg,30.5,40,50.5,65,0.8\n"


@pytest.mark.parametrize(
    "table",
    [
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace(",", ";").replace("0.", "0,"),
        CSV.upper().replace(",", ", "),
        "\ufeffsep=,\r\n" + CSV.replace("\n", ",\r\n,,,,,,\r\n"),
    ],
)
def test_a_table_as_spreadsheets_save_it(labelled, table):
    labelled("a.jpg", "b.jpg")
    assert ap(save("found.csv", table)) == 1
    assert listed(Path("found.csv"))[1]["faces"] == [{"box": corners(1), "confidence": 0.8}]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (CSV.replace("left", "x"), "no header with the columns file, left"),
        (CSV.replace("0.8", "0,8"), "line 3: has more cells than the header"),
        (CSV.replace("0.8", "80%"), "line 3: confidence must be a number .* not '80%'"),
        (
            CSV.replace(",", ";").replace("0.8", "0,8"),
            "line 2: left must be a number such as 1234,5",
        ),
        (CSV.replace("0.8", ""), r"b\.jpg has no score"),
    ],
)
def test_a_fault_in_a_table_is_named(labelled, table, words):
    labelled("a.jpg", "b.jpg")
    with pytest.raises(DatasetError, match=words):
        ap(save("found.csv", table))


def test_detections_are_read_without_any_extra():
    script = "import facefast.datasets.detections, facefast.datasets.matching"
    assert python(script, "print({'pydantic', 'scipy', 'yaml'} & {*sys.modules})") == "set()\n"
