"""Writes labelled photos in each format. Every writer returns the path to read."""

import json
import shutil

import numpy as np
from PIL import Image


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def copy(photos, folder):
    folder.mkdir(parents=True)
    for photo in photos:
        shutil.copy(photo.path, folder)


def row(*values):
    return " ".join(f"{value:g}" for value in np.hstack(values)) + "\n"


def sized(box):
    return [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()]


def coco(photos, folder):
    copy(photos, folder / "images/event")
    images = [{"id": i, "file_name": f"event/{p.path.name}"} for i, p in enumerate(photos)]
    labels = [
        {
            "image_id": i,
            "bbox": sized(box),
            "keypoints": np.insert(points, 2, 2, 1).ravel().tolist(),
        }
        for i, photo in enumerate(photos)
        for box, points in zip(photo.boxes, photo.points, strict=True)
    ]
    text = json.dumps({"images": images, "annotations": labels}, indent=1)
    return write(folder / "annotations/faces.json", text)


def voc(photos, folder):
    copy(photos, folder / "JPEGImages")
    for photo in photos:
        objects = "".join(
            f"<object><name>face</name>\n<bndbox><xmin>{a + 1}</xmin><ymin>{b + 1}</ymin>"
            f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
            for a, b, c, d in photo.boxes.tolist()
        )
        text = f"<annotation>\n<filename>{photo.path.name}</filename>\n{objects}</annotation>\n"
        write(folder / f"Annotations/{photo.path.stem}.xml", text)
    return folder


def yolo(photos, folder, points=False):
    copy(photos, folder / "images/train")
    for photo in photos:
        with Image.open(photo.path) as picture:
            size = picture.size
        rows = [
            row(
                0,
                (box[:2] + box[2:]) / 2 / size,
                (box[2:] - box[:2]) / size,
                *(own / size if points else []),
            )
            for box, own in zip(photo.boxes, photo.points, strict=True)
        ]
        write(folder / f"labels/train/{photo.path.stem}.txt", "".join(rows))
    return folder


def wider(photos, folder):
    copy(photos, folder / "WIDER_train/images/event")
    blocks = (
        f"event/{p.path.name}\n{len(p.boxes)}\n" + "".join(row(sized(b), [0] * 6) for b in p.boxes)
        for p in photos
    )
    return write(folder / "train.txt", "".join(blocks))


def retinaface(photos, folder):
    copy(photos, folder / "images/event")
    lines = []
    for photo in photos:
        faces = zip(photo.boxes, np.insert(photo.points, 2, 0, 2), strict=True)
        lines += [f"# event/{photo.path.name}\n", *(row(sized(b), p.ravel(), 1) for b, p in faces)]
    return write(folder / "label.txt", "".join(lines))


WRITERS = {
    "coco": coco,
    "voc": voc,
    "yolo": yolo,
    "yolo-points": lambda photos, folder: yolo(photos, folder, points=True),
    "wider": wider,
    "retinaface": retinaface,
}
