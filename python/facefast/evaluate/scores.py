"""Scores detections by the protocol of their data set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast.datasets import Photo
from facefast.datasets.fddb import FddbPhoto
from facefast.datasets.photo import WIDER_SUBSETS
from facefast.evaluate.coco import coco_curve
from facefast.evaluate.curve import Curve
from facefast.evaluate.detections import Found
from facefast.evaluate.fddb import Judged, fddb_roc
from facefast.evaluate.groups import Masks, groups
from facefast.evaluate.landmarks import landmark_errors
from facefast.evaluate.voc import voc_curve
from facefast.evaluate.wider import wider_curve

PROTOCOLS = ["coco", "fddb", "voc", "wider"]
RATES = (0.01, 0.1, 1)
# The size of a picture that is not at hand: no region is cut by its right or lower edge.
_UNKNOWN_SIZE = (1 << 14, 2048)
_MOST_POINTS = 600


def protocol_of(photos: Sequence[Photo]) -> str:
    if isinstance(photos[0], FddbPhoto):
        return "fddb"
    if any("easy" in photo.attributes for photo in photos):
        return "wider"
    return "voc" if photos[0].id is None else "coco"


def score(
    photos: Sequence[Photo], found: Sequence[Found], protocol: str, by: Sequence[str] = ()
) -> dict[str, Any]:
    """Plain numbers and lists: for each set of faces its AP, rates, curve and groups."""
    sets: dict[str, Masks] = {"all": [np.ones(len(photo.boxes), bool) for photo in photos]}
    if protocol == "wider":
        sets = {name: [photo.attribute(name) == 1 for photo in photos] for name in WIDER_SUBSETS}
    groupings = {name: groups(photos, name) for name in by}
    for name in (name for name, own in groupings.items() if not own):
        raise ValueError(f"the labels give no {name} to group by")
    scores: dict[str, Any] = {}
    for name, masks in sets.items():
        scores[name] = _summary(photos, found, masks, protocol) | {"by": {}}
        for grouping, own in groupings.items():
            both = {group: [*map(np.logical_and, masks, of)] for group, of in own.items()}
            scores[name]["by"][grouping] = {
                group: _summary(photos, found, of, protocol)
                for group, of in both.items()
                if any(mask.any() for mask in of)
            }
    result = {"protocol": protocol, "images": len(photos), "sets": scores}
    return result | {"landmarks": landmark_errors(photos, found)}


def sets_and_groups(result: Mapping[str, Any]) -> dict[str, Any]:
    """The summaries in a result of `score`, in one row: "easy", "easy, size 0 to 20 px", ..."""
    summaries = {}
    for name, summary in result["sets"].items():
        summaries[name] = summary
        for by, own in summary["by"].items():
            summaries |= {f"{name}, {by} {group}": value for group, value in own.items()}
    return summaries


def judged(photo: Photo, found: Found, counted: NDArray[np.bool_] | None = None) -> Judged:
    if not isinstance(photo, FddbPhoto):
        raise ValueError("FDDB's protocol needs its ellipses as the labels")
    regions = found.boxes if found.ellipses is None else found.ellipses
    return Judged(photo.ellipses, regions, found.scores, photo.size or _UNKNOWN_SIZE, counted)


def _summary(
    photos: Sequence[Photo], found: Sequence[Found], masks: Masks, protocol: str
) -> dict[str, Any]:
    if protocol == "fddb":
        roc = fddb_roc(map(judged, photos, found, masks))
        summary = _numbers(roc.curve(), continuous=roc.continuous[1:])
        return summary | {"continuous": {f"{rate:g}": roc.at_rate(rate)[1] for rate in RATES}}
    each = zip(photos, found, masks, strict=True)
    results = [(photo.only(mask), own.boxes, own.scores) for photo, own, mask in each]
    return _numbers({"coco": coco_curve, "voc": voc_curve, "wider": wider_curve}[protocol](results))


def _numbers(curve: Curve, **more: NDArray[Any]) -> dict[str, Any]:
    columns = {
        "threshold": curve.thresholds,
        "false_positives": curve.false_positives,
        "precision": curve.precision,
        "recall": curve.recall,
        **more,
    }
    # The corners of the curve, thinned out evenly if there are many.
    last = len(curve.thresholds) - 1
    rows = np.flatnonzero(np.diff(curve.false_positives, append=np.inf) > 0)
    rows = rows[(np.diff(curve.true_positives[rows], prepend=-1) > 0) | (rows == last)]
    rows = rows[
        np.unique(np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS)).round()).astype(int)
    ]
    return {
        "faces": curve.faces,
        "ap": curve.average_precision(),
        "rate": {f"{rate:g}": curve.rate_at(rate) for rate in RATES},
        "max_recall": float(curve.recall.max(initial=0)),
        "curve": {name: own[rows].astype(float).round(6).tolist() for name, own in columns.items()},
    }
