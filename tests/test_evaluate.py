import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import facefast
from facefast.cli import main
from facefast.datasets import DatasetError, Photo, read_labels
from facefast.datasets.photo import WIDER_SUBSETS
from facefast.evaluate import average_precision, evaluate, fddb_roc
from facefast.evaluate.baseline import ViolaJones, merge
from facefast.evaluate.detections import read_detections
from facefast.evaluate.fddb import Judged
from facefast.evaluate.scores import judged
from facefast.jobs import detect_files
from support import ASTRONAUT_BOX, overlap


def test_fddb_counts_a_second_box_on_a_face_as_false():
    circles = np.array([[40.0, 40, 0, 100, 100], [40, 40, 0, 300, 100]])
    boxes = np.array([[60.0, 60, 140, 140], [40, 40, 140, 140], [0, 150, 40, 190]])
    roc = fddb_roc([Judged(circles, boxes, np.array([3.0, 2, 1]), (400, 200))])
    assert roc.false_positives.tolist() == [0, 0, 1, 2]
    assert roc.at(0) == (0.5, pytest.approx(np.pi / 8, abs=0.005))


def test_fddb_scores_ellipses_too():
    tilted = np.array([[60.0, 30, 0.6, 100, 100]])
    assert fddb_roc([Judged(tilted, tilted, np.ones(1), (200, 200))]).at(0) == (1, 1)
    crossed = fddb_roc(
        [Judged(tilted, np.add(tilted, [0, 0, np.pi / 2, 0, 0]), np.ones(1), (200, 200))]
    )
    shared = 4 * np.arctan(0.5) / np.pi
    assert crossed.at(1) == (0, pytest.approx(shared / (2 - shared), abs=0.01))


def test_fddb_curves_match_the_official_evaluator(data):
    folder = data / "fddb_reference"
    result = evaluate(folder / "ellipseList.txt", detections=folder / "detections.txt")
    lines = map(str.split, (folder / "image_sizes.txt").read_text().splitlines())
    sizes = {name: (int(width), int(height)) for name, width, height in lines}
    photos = [replace(p, size=sizes[p.source]) for p in read_labels(folder / "ellipseList.txt")]
    roc = fddb_roc(map(judged, photos, read_detections(folder / "detections.txt", photos)))
    for name, ours in (("DiscROC", roc.discrete), ("ContROC", roc.continuous)):
        rates, false_positives = np.loadtxt(folder / f"{name}.txt").T[:2]
        for limit in (50, 100, 284, false_positives.max()):
            official = rates[false_positives <= limit].max()
            assert ours[roc.false_positives <= limit].max() == pytest.approx(official, abs=0.002)
    # Without the pictures, no region is cut at a right or lower edge.
    assert result["sets"]["all"]["rate"]["0.1"] == pytest.approx(0.9215, abs=0.003)


def test_average_precision_with_a_duplicate_and_an_ignored_region():
    first, second, third, ignored = np.float32([[x, 0, x + 10, 10] for x in (0, 20, 40, 60)])
    photo = Photo(Path(), "", np.stack([first, second, third]), ignored=ignored[None])
    boxes = np.stack([ignored, first, first, ignored, second])
    scores = np.array([5, 4, 3, 2, 1])
    assert average_precision([(photo, boxes, scores)]) == pytest.approx((1 + 2 / 3) / 3)


def plain_wider_ap(events, subset):
    """The rules of WIDER's tool, a loop for each: `events` has boxes, subsets and detections."""
    photos = [photo for event in events for photo in event]
    scores = np.concatenate([found[:, 4] for *_, found in photos])
    counts, faces = np.zeros((1000, 2)), sum(len(kept[subset]) for _, kept, _ in photos)
    for boxes, kept, found in (photo for photo in photos if len(photo[0])):
        matched = set()
        for x, y, w, h, score in sorted(found.tolist(), key=lambda row: -row[4]):
            across = np.minimum(x + w, boxes[:, 0] + boxes[:, 2]) - np.maximum(x, boxes[:, 0]) + 1
            down = np.minimum(y + h, boxes[:, 1] + boxes[:, 3]) - np.maximum(y, boxes[:, 1]) + 1
            shared = across.clip(0) * down.clip(0)
            overlaps = shared / ((w + 1) * (h + 1) + (boxes[:, 2:] + 1).prod(axis=1) - shared)
            face = overlaps.argmax() + 1 if overlaps.max() >= 0.5 else None
            if face is None or face in kept[subset]:
                passed = (score - scores.min()) / np.ptp(scores) >= 1 - np.arange(1, 1001) / 1000
                counts[passed] += [1, face is not None and face not in matched]
                matched.add(face)
    precision, recall = counts[:, 1] / counts[:, 0].clip(1), np.append(0, counts[:, 1] / faces)
    return sum((recall[i + 1] - recall[i]) * precision[i:].max() for i in range(1000))


def cells(items):
    column = np.empty((len(items), 1), object)
    for i, item in enumerate(items):
        column[i, 0] = item
    return column


def test_wider_follows_its_tools_rules_from_its_files(tmp_path):
    rng, events = np.random.default_rng(0), [[], []]
    for i in range(60):
        boxes = np.hstack([rng.integers(200, size=(i % 5, 2)), rng.integers(6, 30, (i % 5, 2))])
        near = np.vstack([boxes, boxes, [[9, 9, 20, 20]]]) + rng.uniform(-2, 2, (i % 5 * 2 + 1, 4))
        kept = {
            n: 1 + np.flatnonzero(boxes[:, 3] > h)
            for n, h in (("easy", 22), ("medium", 14), ("hard", 7))
        }
        events[i % 2].append((boxes, kept, np.column_stack([near, rng.normal(size=len(near))])))
        path = tmp_path / f"found/event{i % 2}/photo{i}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(path, events[i % 2][-1][2], header=f"photo{i}\n{len(near)}", comments="")

    def table(value):
        return cells([cells([value(photo) for photo in event]) for event in events])

    names = cells([cells([f"photo{i}" for i in range(e, 60, 2)]) for e in (0, 1)])
    truth = {"event_list": cells(["event0", "event1"]), "file_list": names}
    savemat(tmp_path / "wider_face_val.mat", truth | {"face_bbx_list": table(lambda p: p[0])})
    for name in WIDER_SUBSETS:
        savemat(tmp_path / f"wider_{name}_val.mat", {"gt_list": table(lambda p, n=name: p[1][n])})
    scores = evaluate(tmp_path, detections=tmp_path / "found")["sets"]
    for name in WIDER_SUBSETS:
        assert 0.2 < scores[name]["ap"] == pytest.approx(plain_wider_ap(events, name), abs=1e-9)


@pytest.mark.parametrize("name", ["faces.jsonl", "faces.csv", "faces.json", "own/detections.txt"])
def test_a_file_of_detections_scores_as_its_model_does(name, tiny_data, tmp_path):
    labels = tiny_data / "faces.json"
    expected = evaluate(labels, "fast", output=tmp_path / "own", progress=False)["sets"]["all"]
    if name.startswith("faces"):
        detect_files(tiny_data, tmp_path / name, model="fast", threshold=0.02)
    scores = evaluate(labels, detections=tmp_path / name)["sets"]["all"]
    assert scores["ap"] == pytest.approx(expected["ap"]) and expected["ap"] > 0.9
    assert scores["curve"]["recall"][-1] == expected["curve"]["recall"][-1]


@pytest.fixture
def half_found(tiny_data, tmp_path):
    """COCO's results for the faces over 80 px, and one false positive."""
    labels = json.loads((tiny_data / "faces.json").read_text())["annotations"]
    results = [label | {"score": 0.5} for label in labels if label["bbox"][3] > 80]
    results.append({"image_id": 3, "bbox": [0, 0, 30, 30], "score": 0.1})
    (path := tmp_path / "results.json").write_text(json.dumps(results))
    return path


def test_groups_and_landmark_curves(tiny_data, half_found):
    result = evaluate(tiny_data / "faces.json", detections=half_found, by=["size", "yaw"])
    sizes, errors = result["sets"]["all"]["by"]["size"], result["landmarks"]
    assert (sizes["40 to 80 px"]["ap"], sizes["80 to 160 px"]["ap"]) == (0, 1)
    assert sum(group["faces"] for group in sizes.values()) == 40
    assert list(result["sets"]["all"]["by"]["yaw"]) == ["0 to 15 degrees"]
    with pytest.raises(ValueError, match="no occlusion"):
        evaluate(tiny_data / "faces.json", detections=half_found, by=["occlusion"])
    assert errors["eyes"]["mean"] == pytest.approx(0, abs=1e-6)
    assert errors["box"]["curve"]["share"][-1] == sizes["80 to 160 px"]["faces"] / 40


def test_detections_of_another_set_are_refused(tiny_data, tmp_path):
    (path := tmp_path / "found.txt").write_text("other.jpg\n1\n0 0 9 9 0.5\n")
    with pytest.raises(DatasetError, match=r"no detection in a labelled photo, such as other\.jpg"):
        evaluate(tiny_data / "faces.json", detections=path)


def test_the_report_stands_alone_and_names_stay_text(tiny_data, half_found, tmp_path, capsys):
    folder, name = shutil.copytree(tiny_data, tmp_path / "data"), "'><img src=x onerror=alert(1)>"
    coco = json.loads((folder / "faces.json").read_text())
    coco["images"][3]["source"] = name
    (labels := folder / "a&b.json").write_text(json.dumps(coco))
    command = [
        "evaluate",
        str(labels),
        "--detections",
        str(half_found),
        "-o",
        str(tmp_path / "out"),
    ]
    assert main([*command, "--by", "size"]) == 0
    assert "size 80 to 160 px" in capsys.readouterr().out
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((tmp_path / "out/report.html").read_text("utf-8"))
    sources = [own["src"] for _, own in tags if "src" in own]
    assert len(sources) > 20
    assert all(source.startswith("data:image/jpeg") for source in sources)
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert any(name in text for text in texts)
    assert json.loads((tmp_path / "out/scores.json").read_text())["images"] == 40
    assert main(command) == 1


def test_several_detectors_share_a_table_and_a_plot(tiny_data, half_found, tmp_path, capsys):
    labels, output = str(tiny_data / "faces.json"), tmp_path / "out"
    command = ["evaluate", "--model", "fast", labels, "--detections", str(half_found)]
    assert main([*command, "--model", "acf", "-o", str(output), "--quiet"]) == 0
    results = json.loads((output / "scores.json").read_text())["detectors"]
    assert [own["detector"] for own in results] == ["fast", "acf", str(half_found)]
    assert [(own["ms"] or 0) > 0 for own in results] == [True, True, False]
    printed, page = (
        capsys.readouterr().out.splitlines(),
        (output / "report.html").read_text("utf-8"),
    )
    for i, own in enumerate(results, 1):
        alone = evaluate(labels, detections=output / f"detections-{i}.txt")["sets"]["all"]["ap"]
        assert printed[i].split()[1:4] == [own["detector"], "40", f"{alone:.3f}"]
        assert f"<td>{own['detector']}</td><td>40</td><td>{alone:.3f}</td>" in page
    assert page.split("<svg")[1].count("<polyline") == 3


def test_the_baseline_finds_a_face_once(astronaut):
    found = ViolaJones(min_size=60)(astronaut[:256, :356])
    assert [overlap(box, ASTRONAUT_BOX) > 0.5 for box in found.boxes] == [True]


def test_the_baseline_drops_lone_windows_and_suppresses_nested_ones():
    boxes = np.float32(
        [[0, 0, 50, 50], [4, 4, 54, 54], [9, 9, 29, 29], [9, 9, 30, 30], [70, 0, 99, 30]]
    )
    found = merge(boxes, np.float32([1, 3, 2, 2, 9]))
    assert (found.boxes.tolist(), found.scores.tolist()) == ([[2, 2, 52, 52]], [3])


def test_inspect_draws_every_model(model, tmp_path):
    assert main(["inspect", model, "-o", str(tmp_path / "model.png")]) == 0
    picture = facefast.load(tmp_path / "model.png")
    assert picture.shape[1] > 700
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 200
