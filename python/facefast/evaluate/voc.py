"""Average precision by the PASCAL VOC rules (2010 on), with regions to ignore."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.boxes import iou
from facefast.datasets.photo import Floats, Photo
from facefast.detector import Detector

FALSE, TRUE, IGNORED = 0, 1, -1


def match(boxes: Floats, photo: Photo, min_overlap: float = 0.5) -> NDArray[np.int64]:
    """TRUE, FALSE or IGNORED for each box, which must come best first.

    A box takes the label that it overlaps most. A face is found once, and further boxes on it are
    false; any number of boxes may fall on a region to ignore.
    """
    overlaps = iou(boxes, np.concatenate([photo.boxes, photo.ignored]))
    outcomes = np.full(len(boxes), FALSE, np.int64)
    found = set()
    for i in np.flatnonzero(overlaps.max(axis=1, initial=0) >= min_overlap):
        label = overlaps[i].argmax()
        if label >= len(photo.boxes):
            outcomes[i] = IGNORED
        elif label not in found:
            outcomes[i] = TRUE
            found.add(label)
    return outcomes


def average_precision(
    results: Iterable[tuple[Photo, Floats, NDArray[Any]]], min_overlap: float = 0.5
) -> float:
    """The area under the precision envelope, from each photo with its boxes and their scores."""
    faces, scores, outcomes = 0, [np.zeros(0)], [np.zeros(0, np.int64)]
    for photo, boxes, confidence in results:
        order = np.argsort(-confidence, kind="stable")
        faces += len(photo.boxes)
        scores.append(confidence[order])
        outcomes.append(match(boxes[order], photo, min_overlap))
    ranked = np.concatenate(outcomes)[np.argsort(-np.concatenate(scores), kind="stable")]
    hits = ranked[ranked != IGNORED] == TRUE
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[hits].sum() / max(faces, 1))


def score_voc(detector: Detector, photos: Iterable[Photo]) -> float:
    """Runs a detector, which should have a low threshold, and gives its average precision."""
    found = ((photo, detector.detect(photo.path)) for photo in photos)
    return average_precision((photo, faces.xyxy, faces.confidence) for photo, faces in found)
