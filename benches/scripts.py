"""What one would write without facefast: `python scripts.py JOB INPUT OUTPUT MIN_SIZE`.

OpenCV decodes, and the peer that is as accurate as "default" searches. Each core takes photos or
frames in turn, with a peer of its own.
"""

import json
import os
import sys
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

# At this scale, this peer is about as accurate as "default" is from its own smallest face.
PEER, SCALE, MIN_SIZE = "scrfd-500m", 0.7, 16
CORES = len(os.sched_getaffinity(0))


def searcher(peer, min_size=MIN_SIZE, threshold=0.5):
    """A function from a BGR picture to rows of left, top, width, height and score."""
    local = threading.local()

    def search(bgr):
        if not hasattr(local, "detect"):
            local.detect = peer(PEER, SCALE * MIN_SIZE / min_size)
        rows = local.detect(bgr)
        return rows[rows[:, 4] >= threshold]

    return search


def on_all_cores(work, items):
    with ThreadPoolExecutor(CORES) as pool:
        pending = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * CORES:
                yield pending.popleft().result()
        yield from (own.result() for own in pending)


def frames(path):
    capture = cv2.VideoCapture(str(path))
    while (frame := capture.read()[1]) is not None:
        yield frame


def detect(search, source, output):
    if source.is_dir():
        results = on_all_cores(lambda path: search(cv2.imread(str(path))), sorted(source.iterdir()))
    else:
        results = on_all_cores(search, frames(source))
    output.write_text("".join(json.dumps(rows.tolist()) + "\n" for rows in results))


def crop(search, source, output):
    def save(path):
        bgr = cv2.imread(str(path))
        for i, (x, y, w, h, _) in enumerate(search(bgr)):
            left, top = int(max(0, x - 0.2 * w)), int(max(0, y - 0.2 * h))
            face = bgr[top : int(y + 1.2 * h), left : int(x + 1.2 * w)]
            cv2.imwrite(str(output / f"{path.stem}.face{i + 1}.jpg"), face)

    output.mkdir(exist_ok=True)
    list(on_all_cores(save, source.iterdir()))


def evaluate(search, labels, output):
    """By pycocotools, at the one overlap and for the one range of sizes that facefast scores."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    def found(image):
        rows = search(cv2.imread(str(labels.parent / image["file_name"]))).tolist()
        ids = {"image_id": image["id"], "category_id": 1}
        return [{**ids, "bbox": row[:4], "score": row[4]} for row in rows]

    truth = COCO(labels)
    results = [face for own in on_all_cores(found, truth.imgs.values()) for face in own]
    judge = COCOeval(truth, truth.loadRes(results), "bbox")
    judge.params.iouThrs, judge.params.maxDets = [0.5], [5000]
    judge.params.areaRng = judge.params.areaRng[:1]
    judge.evaluate()
    judge.accumulate()
    output.write_text(str(judge.eval["precision"].mean()))


if __name__ == "__main__":
    sys.path.insert(0, os.environ["FACEFAST_PEERS"])
    from peers import peer

    job, source, output, min_size = sys.argv[1:]
    search = searcher(peer, float(min_size), 0 if job == "evaluate" else 0.5)
    {"detect": detect, "crop": crop, "evaluate": evaluate}[job](search, Path(source), Path(output))
