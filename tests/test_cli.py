"""`facefast detect` and `facefast crop`."""

import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

import facefast
from facefast.cli import main
from facefast.datasets import read_coco

COMMAND = [sys.executable, "-m", "facefast"]


@pytest.fixture(autouse=True)
def photo(astronaut, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(astronaut).save("photo.jpg")


@pytest.fixture
def album(astronaut, tmp_path):
    """Two photos of one name, one without a face, a bad one, and files that are none."""
    for name, pixels in {
        "a/x.jpg": astronaut,
        "b/x.jpg": astronaut[:300],
        "b/x.PNG": astronaut[300:],
    }.items():
        (path := tmp_path / "album" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    for name in ("a/bad.jpg", "notes.txt", "a/._x.jpg"):
        (tmp_path / "album" / name).write_text("text")
    return "album"


def records(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_detect_prints_what_the_api_finds():
    printed = json.loads(subprocess.check_output([*COMMAND, "detect", "photo.jpg"]))
    faces = facefast.detect("photo.jpg").to_dicts()
    assert printed == {"file": "photo.jpg", "width": 512, "height": 512, "faces": faces}


def test_a_bad_photo_is_reported_and_the_rest_go_on(capsys):
    assert main(["detect", "missing.jpg", __file__, "photo.jpg"]) == 1
    out, err = capsys.readouterr()
    assert json.loads(out)["file"] == "photo.jpg"
    assert "missing.jpg: No such file" in err
    assert "test_cli.py: empty, or not a picture" in err


def test_a_video_without_its_extra_does_not_stop_the_photos(tmp_path):
    (tmp_path / "a.mp4").touch()
    script = "import sys; sys.modules['av'] = None; import facefast.cli as c; sys.exit(c.main())"
    done = subprocess.run(
        [sys.executable, "-c", script, "detect", "."], capture_output=True, text=True
    )
    assert (done.returncode, json.loads(done.stdout)["file"]) == (1, "photo.jpg")
    assert "a.mp4: av is missing: install facefast with its `video` extra" in done.stderr


def test_the_three_formats_agree(album, tmp_path, capsys):
    for name in ("faces.jsonl", "faces.csv", "out/faces.json"):
        assert main(["detect", album, "-o", name]) == 1
        assert capsys.readouterr().err.count("facefast:") == 1
    lines = records(tmp_path / "faces.jsonl")
    assert [len(line["faces"]) for line in lines] == [1, 0, 1]
    boxes = [face["box"] for line in lines for face in line["faces"]]
    rows = list(csv.DictReader((tmp_path / "faces.csv").read_text().splitlines()))
    assert [row["file"] for row in rows] == [line["file"] for line in lines]
    sides = [
        [float(row[s]) for s in ("left", "top", "right", "bottom")] for row in rows if row["left"]
    ]
    assert np.allclose(sides, boxes, atol=1e-3)
    assert np.allclose(np.vstack([p.boxes for p in read_coco(tmp_path / "out/faces.json")]), boxes)
    assert not list(tmp_path.rglob("*partial*"))


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    names = ["=1+1.jpg", "@SUM(A1).jpg", "+1;=2,é.jpg", "1.5"]
    for name in names:
        shutil.copy("photo.jpg", name)
    assert main(["detect", *names, "-o", "faces.csv"]) == 0
    assert (text := (tmp_path / "faces.csv").read_text("utf-8")).startswith("\ufeff")
    assert [row["file"] for row in csv.DictReader(text[1:].splitlines())] == [
        f"./{n}" for n in names
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes_without_repeating_or_losing_a_row(name, tmp_path, monkeypatch):
    (folder := tmp_path / "many").mkdir()
    for i in range(120):
        shutil.copy("photo.jpg", folder / f"{i:03}.jpg")
    command, journal = (
        ["detect", "many", "-o", "faces.jsonl", "--draw", "drawn"],
        tmp_path / "faces.jsonl.partial",
    )
    # A shell starts background jobs with SIGINT ignored, which a child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*COMMAND, *command]) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 5000):
            time.sleep(0.002)
        process.send_signal(getattr(signal, name))
    assert process.returncode == (130 if name == "SIGINT" else -9)
    done = journal.read_text().count("\n[")
    with journal.open("a") as file:
        file.write('{"file": "many/torn')

    assert main([*command, "--threshold", "0.9"]) == 1
    detect, calls = facefast.Detector.detect, []
    monkeypatch.setattr(
        facefast.Detector, "detect", lambda *a: calls.append(a[1].size) or detect(*a)
    )
    assert main(command) == 0
    assert sum(size > 1 for size in calls) == 120 - done < 120
    assert [r["file"] for r in records(tmp_path / "faces.jsonl")] == [
        f"many/{i:03}.jpg" for i in range(120)
    ]
    assert len(list((tmp_path / "drawn").iterdir())) == 120


def test_nothing_is_overwritten_unless_asked_and_an_input_never(tmp_path):
    (results := tmp_path / "faces.csv").write_text("mine")
    assert main(["detect", "photo.jpg", "-o", "faces.csv"]) == 1
    assert results.read_text() == "mine"
    assert main(["detect", "photo.jpg", "-o", "faces.csv", "--overwrite"]) == 0
    assert main(["detect", "photo.jpg", "-o", str(tmp_path / "photo.jpg"), "--overwrite"]) == 1
    assert len(facefast.detect("photo.jpg")) == 1


def test_drawings_neither_collide_nor_overwrite(astronaut, tmp_path):
    Image.fromarray(astronaut[:300]).save("PHOTO.png")
    command = ["detect", "photo.jpg", "PHOTO.png", "--draw", "drawn"]
    assert main(command) == 0
    drawings = [facefast.load(path) for path in (tmp_path / "drawn").iterdir()]
    assert sorted(len(drawing) for drawing in drawings) == [300, 512]
    assert all(np.abs(d[:300].astype(int) - astronaut[:300]).max() > 120 for d in drawings)
    assert main(command) == 1
    assert main([*command, "--overwrite"]) == 0


def test_crop_keeps_the_tree_and_resumes(album, tmp_path):
    command = ["crop", album, "-o", "album/faces", "--margin", "0.5"]
    assert main(command) == 1
    first, second = sorted((tmp_path / "album/faces").rglob("*.*"))
    assert (first.parts[-2:], second.parent.name) == (("a", "x.face1.jpg"), "b")
    left, _, right, _ = facefast.detect("album/a/x.jpg")[0].box
    assert facefast.load(first).shape[1] == pytest.approx(2 * (right - left), abs=3)

    (tmp_path / "album/a/bad.jpg").unlink(), second.unlink()
    assert main([*command, "--skip-existing"]) == 0
    assert second.exists()
    first.write_text("mine")
    assert main(command) == main([*command, "--skip-existing"]) == 1
    assert first.read_text() == "mine"


def test_crop_aligns_at_a_chosen_size(astronaut):
    Image.fromarray(astronaut).rotate(30, center=(225, 120)).save("tilted.png")
    assert (
        main(["crop", "tilted.png", "-o", "up", "--align", "--size", "200", "--margin", "0.2"]) == 0
    )
    assert main(["crop", "tilted.png", "-o", "plain", "--size", "150", "--format", "png"]) == 0
    assert facefast.load("up/tilted.face1.jpg").shape == (200, 200, 3)
    assert abs(facefast.detect("up/tilted.face1.jpg").roll[0]) < 5
    (face,) = facefast.detect("plain/tilted.face1.png")
    assert face.roll < -15
    assert np.reshape(face.box, (2, 2)).mean(axis=0) == pytest.approx([75, 75], abs=6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["train", "nothing", "-o", "m.safetensors"], "acf-multiscale"),
        (["detect", "photo.jpg", "--threshold", "50"], "from 0 to 1"),
        (["crop", "photo.jpg", "-o", "out", "--size", "0"], "size must be"),
        (["blur", "photo.jpg", "-o", "out.mp4"], "its own kind"),
    ],
)
def test_bad_arguments_are_explained(arguments, words, capsys):
    assert main(arguments) == 1
    assert words in capsys.readouterr().err
