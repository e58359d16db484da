"""`blur --record` and `blur --apply`."""

import hashlib
import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from clips import scene, write_clip
from facefast.cli import main
from support import FACE, HEAD_BOX, overlap

BOX, REGION = [90, 5, 110, 25], np.s_[5:25, 90:110]


@pytest.fixture(autouse=True)
def photos(head, in_folder):
    Path("ph/more").mkdir(parents=True)
    Image.fromarray(head).save("ph/a.png")
    Image.fromarray(head[:, ::-1]).save("ph/more/b.png")


def run(command):
    return main(command.split())


def lines(name="r.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def save(records, name="r.jsonl"):
    Path(name).write_text("".join(json.dumps(own) + "\n" for own in records))


def pixels(name):
    return np.asarray(Image.open(name))


def test_a_record_says_what_was_hidden_and_hides_that_again_anywhere():
    assert run("blur ph -o out --record r.jsonl --method pixelate --margin 0.4") == 0
    first, _ = lines()
    assert first["sha256"] == hashlib.sha256(Path("ph/a.png").read_bytes()).hexdigest()
    (face,) = [own for own in first["faces"] if own["action"] == "hide"]
    assert overlap(face["box"], HEAD_BOX) > 0.6
    Path("ph").rename("moved")
    assert run("blur moved -o again --apply r.jsonl") == 0
    assert run("blur moved -o plain --method pixelate --margin 0.4") == 0
    for name in ("a.png", "more/b.png"):
        assert len({Path(own, name).read_bytes() for own in ("out", "again", "plain")}) == 1


@pytest.mark.parametrize("action", ["keep", "drop", "doubt"])
def test_only_what_is_marked_is_hidden(head, action):
    assert run("blur ph/a.png --record r.jsonl") == 0
    (record,) = lines()
    save([record | {"faces": [{"box": HEAD_BOX, "action": action}, {"box": BOX}]}])
    assert run("blur ph/a.png -o out.png --apply r.jsonl --method fill") == 0
    assert np.array_equal(pixels("out.png")[FACE], head[FACE])
    assert (pixels("out.png")[REGION] == 128).all()


def test_a_corrected_record_is_neither_overwritten_nor_taken_for_applied():
    assert run("blur ph --record r.jsonl") == 0
    assert run("blur ph -o out --apply r.jsonl") == 0
    first, second = lines()
    save([first | {"faces": [{"box": BOX}]}, second])
    assert run("blur ph -o other --record r.jsonl --skip-existing") == 1
    before = [Path("out", name).stat().st_ino for name in ("a.png", "more/b.png")]
    assert run("blur ph -o out --apply r.jsonl --skip-existing") == 1
    assert run("blur ph -o out --apply r.jsonl --skip-existing --overwrite") == 0
    assert np.array_equal(pixels("out/a.png")[FACE], pixels("ph/a.png")[FACE])
    assert Path("out/more/b.png").stat().st_ino == before[1]


def test_a_resumed_runs_record_is_whole():
    assert run("blur ph/a.png -o out") == 0
    assert run("blur ph -o out --record r.jsonl --skip-existing") == 0
    assert [len(own["faces"]) > 0 for own in lines()] == [True, True]


def test_a_file_that_could_not_be_searched_gets_no_copy_from_the_record():
    Path("ph/bad.png").write_text("text")
    assert run("blur ph --record r.jsonl") == run("blur ph -o out --apply r.jsonl") == 1
    assert sorted(path.name for path in Path("out").rglob("*.png")) == ["a.png", "b.png"]


COCO = {"images": [{"id": 7, "file_name": "ph/a.png"}, {"id": 8, "file_name": "ph/more/b.png"}]}
RESULT = {"image_id": 7, "category_id": 1, "bbox": [90, 5, 20, 20], "score": 0.01}


@pytest.mark.parametrize(
    ("name", "text", "more"),
    [
        ("d.txt", "a\n1\n90 5 20 20 0.5\nmore/b\n0\n", ""),
        ("d.csv", "File;Left;Top;Right;Bottom\nC:\\ph\\a.png;90;5;110;25\nmore/b.png;;;;\n", ""),
        ("d.json", json.dumps(COCO | {"annotations": [RESULT]}), ""),
        ("d.json", json.dumps([RESULT]), "--labels labels.json"),
    ],
    ids=["wider", "csv", "coco", "results"],
)
def test_anyones_detections_are_hidden_exactly(head, name, text, more):
    Path(name).write_text(text)
    truth = [RESULT | {"id": 1}]
    Path("labels.json").write_text(json.dumps(COCO | {"annotations": truth}))
    assert (
        run(f"blur ph -o out --apply {name} --method fill --shape rectangle --margin 0 {more}") == 0
    )
    (expected := head.copy())[REGION] = 128
    assert np.array_equal(pixels("out/a.png"), expected)
    assert np.array_equal(pixels("out/more/b.png"), head[:, ::-1])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda own: Image.new("RGB", (120, 100)).save("ph/a.png"), "has changed since"),
        (lambda own: own.update(file="other.png", sha256=None), "says nothing of"),
        (lambda own: own.update(width=240, height=200), "120 x 100, not 240 x 200"),
        (lambda own: own.update(faces=[{"box": BOX, "action": "hid"}]), "action must be"),
        (lambda own: own.update(faces=[{"box": [0.1, 0.1, 0.5, 0.5]}]), "shares of the picture"),
        (lambda own: own.update(faces=[{"box": [300, 5, 320, 25]}]), "outside the picture"),
        (lambda own: own.update(frame=3), "frames in order"),
        (lambda own: own.pop("faces"), "has no 'faces'"),
    ],
)
def test_a_record_that_does_not_fit_is_refused(spoil, words, capsys):
    assert run("blur ph/a.png --record r.jsonl") == 0
    spoil(*(records := lines()))
    save(records)
    assert run("blur ph/a.png -o out.png --apply r.jsonl") == 1
    assert words in capsys.readouterr().err
    assert not Path("out.png").exists()


def test_twins_get_their_own_marks(head):
    shutil.copy("ph/a.png", "ph/more/a.png")
    assert run("blur ph --record r.jsonl") == 0
    save([own | {"faces": []} if "more" in own["file"] else own for own in lines()])
    assert run("blur ph -o out --apply r.jsonl") == 0
    assert np.array_equal(pixels("out/more/a.png"), head)
    assert not np.array_equal(pixels("out/a.png"), head)


def test_a_track_is_kept_in_a_clip_and_a_short_record_is_refused(astronaut, capsys):
    frames, truths = zip(*scene(astronaut, 4, (260, 130)), strict=True)
    write_clip("clip.mp4", frames, range(0, 160, 40))
    assert run("blur clip.mp4 --record r.jsonl") == 0
    records = lines()
    assert [(own["frame"], own["time"]) for own in records] == [
        (i, i * 40 / 1000) for i in range(4)
    ]
    kept = max(records[0]["faces"], key=lambda own: overlap(own["box"], truths[0][0]))["track_id"]
    for face in (face for own in records for face in own["faces"] if face["track_id"] == kept):
        face["action"] = "keep"
    save(records)
    assert run("blur clip.mp4 -o copy.mp4 --apply r.jsonl --method fill") == 0
    with av.open("copy.mp4") as file:
        for frame, boxes in zip(file.decode(video=0), truths, strict=True):
            shown, inner = (
                frame.to_ndarray(format="rgb24"),
                (boxes + np.array([6, 6, -6, -6])).astype(int),
            )
            assert [shown[t:b, left:r].std() > 15 for left, t, r, b in inner] == [True, False]
    save(records[:-1])
    assert run("blur clip.mp4 -o short.mp4 --apply r.jsonl") == 1
    assert "does not fit" in capsys.readouterr().err
    assert not Path("short.mp4").exists()
