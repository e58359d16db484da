"""WIDER FACE (Yang et al., 2016): its list of boxes, RetinaFace's list with five points, and the
ground truth of its evaluation tool."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from facefast.datasets.labels import Label, photo_of
from facefast.datasets.photo import WIDER_SUBSETS, DatasetError, Photo
from facefast.datasets.pictures import Pictures
from facefast.datasets.text import blocks, lines, numbers

TOOL_FILE = "wider_face_val.mat"


def read_wider(path: Path, pictures: Pictures) -> list[Photo]:
    """The published lists have a few empty boxes, so those are reported and left out."""
    retina = next(lines(path), ("", ""))[1].startswith("#")
    photos, empty = [], []
    for place, name, rows in _retina_blocks(path) if retina else blocks(path, [4, 10]):
        labels = [_label(row) for row in rows if min(row[2:4]) > 0]
        empty += [place] * (len(rows) - len(labels))
        photos.append(photo_of(pictures.find(name, place), name.replace("\\", "/"), labels))
    if empty:
        warnings.warn(f"{empty[0]}: an empty box follows; {len(empty)} are left out", stacklevel=2)
    return photos


def _retina_blocks(path: Path) -> Iterator[tuple[str, str, list[list[float]]]]:
    found: list[tuple[str, str, list[list[float]]]] = []
    for place, line in lines(path):
        if line.startswith("#"):
            found.append((place, line[1:].strip(), []))
        else:
            found[-1][2].append(numbers(place, line, [4, 19, 20]))
    return iter(found)


def _label(row: list[float]) -> Label:
    if len(row) == 10:
        return Label(row[:4], ignored=bool(row[7]), attributes={"occlusion": row[8]})
    points = np.reshape(row[4:19], (-1, 3))
    points[:, 2] = points[:, 2] >= 0
    return Label(row[:4], points=points.ravel().tolist())


def read_wider_tool(folder: Path, pictures: Pictures) -> list[Photo]:
    """The validation set, from `wider_face_val.mat` and `wider_{easy,medium,hard}_val.mat`."""
    truth = _matrices(folder / TOOL_FILE, "event_list", "file_list", "face_bbx_list")
    kept = [_matrices(folder / f"wider_{n}_val.mat", "gt_list")["gt_list"] for n in WIDER_SUBSETS]
    photos = []
    for i, event in enumerate(truth["event_list"].ravel()):
        for j, file in enumerate(_cell(truth["file_list"], i)):
            name, labels = f"{event.item()}/{file.item()}.jpg", []
            for k, box in enumerate(_cell(truth["face_bbx_list"], i)[j].reshape(-1, 4).tolist()):
                own = {
                    n: float(k + 1 in _cell(of, i)[j])
                    for n, of in zip(WIDER_SUBSETS, kept, strict=True)
                }
                if "occlusion_label_list" in truth:
                    own["occlusion"] = float(_cell(truth["occlusion_label_list"], i)[j].flat[k])
                labels.append(Label(box, attributes=own))
            photos.append(photo_of(pictures.find(name, str(folder / TOOL_FILE)), name, labels))
    return photos


def _cell(cells: Any, index: int) -> Any:
    return cells.ravel()[index].ravel()


def _matrices(path: Path, *names: str) -> dict[str, Any]:
    from scipy.io import loadmat, matlab

    try:
        found: dict[str, Any] = loadmat(str(path))
    except (ValueError, OSError, IndexError, matlab.MatReadError) as error:
        raise DatasetError(f"{path}: cannot be read as a MATLAB file: {error}") from None
    for name in sorted(set(names) - found.keys()):
        raise DatasetError(f"{path}: has no {name}")
    return found
