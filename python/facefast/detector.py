"""`Detector` and `detect`."""

from __future__ import annotations

import copy
import json
import math
import os
from collections.abc import Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facefast import models
from facefast._geometry.boxes import checked_boxes
from facefast._geometry.points import five
from facefast._geometry.rotations import check_rotations, search_turned
from facefast._native import Fitter
from facefast._support.checks import check_optional_count, number, one_of
from facefast.faces import Faces
from facefast.image import ImageLike, Pixels, is_array, load

ChannelOrder = Literal["rgb", "bgr"]


class Options(TypedDict, total=False):
    min_size: float | None
    max_size: float | None
    threshold: float
    landmarks: int
    fitter: str | os.PathLike[str] | None
    views: Literal["all", "frontal"]
    rotations: Sequence[int]
    style: str | None
    threads: int | None


class Detector:
    """A model and the options to run it with. Any number of threads may share one.

    Args:
        model: the name of a shipped model, or the path of a model file.
        min_size: the height in pixels of the smallest face to look for; by default the model's.
            Scanning time grows with the inverse square of this.
        max_size: the height of the largest face to look for; by default there is no limit.
        threshold: the lowest confidence to report.
        landmarks: the number of points on each face: 5 or 68.
        fitter: the model of landmarks that fits the 68. None leaves them at the mean shape of the
            view that found the face.
        views: "frontal" reports near-frontal faces alone; an ACF model is then quicker.
        rotations: the angles at which faces may lie, among 0, 90, 180 and 270 degrees clockwise.
            Each costs one more search.
        style: a benchmark's box convention, from `styles`; by default the training data's.
        threads: the most threads for one picture; by default all cores.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = "default",
        *,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float = 0.5,
        landmarks: int = 5,
        fitter: str | os.PathLike[str] | None = "landmarks",
        views: Literal["all", "frontal"] = "all",
        rotations: Sequence[int] = (0,),
        style: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.model = model
        self._model = models.load(model)
        self.min_size = self._model.min_size
        if min_size is not None:
            self.min_size = number("min_size", min_size, 1, 1e9)
        self.max_size = math.inf
        if max_size is not None:
            self.max_size = number("max_size", max_size, self.min_size, math.inf)
        self.threshold = number("threshold", threshold, 0, 1)
        one_of("landmarks", landmarks, [5, 68])
        self.landmark_count, self.fitter = landmarks, fitter
        # The shipped one is loaded when it is first needed.
        self._fitter = None if fitter in (None, "landmarks") else models.load_fitter(fitter)
        one_of("views", views, ["all", "frontal"])
        self.rotations = check_rotations(rotations)
        if style is not None:
            one_of("style", style, [None, *self.styles])
        check_optional_count("threads", threads)
        self.views, self.style, self.threads = views, style, threads

    @property
    def styles(self) -> list[str]:
        """The box conventions that `style` may name."""
        return self._model.styles

    @property
    def refines(self) -> bool:
        """Whether the model has the nets that `refine` needs. ACF and CDPM models have none."""
        return self._model.refines

    @property
    def info(self) -> dict[str, Any]:
        """The model's header: its settings, its recipe and what it was trained on."""
        return dict(json.loads(self._model.header))

    def detect(self, image: ImageLike, *, channel_order: ChannelOrder = "rgb") -> Faces:
        """The faces in an array, a PIL image, a path, bytes or a file object.

        `channel_order` describes an array: pass "bgr" for a frame from OpenCV.
        """
        one_of("channel_order", channel_order, ["rgb", "bgr"])
        pixels, bgr = load(image), channel_order == "bgr" and is_array(image)
        if self.rotations == (0,):
            return self._search(pixels, bgr)
        return search_turned(pixels, self.rotations, lambda turned: self._search(turned, bgr))

    def refine(self, image: ImageLike, boxes: ArrayLike) -> Faces:
        """Corrects and scores boxes of left, top, right, bottom, without searching the picture.

        The result has a face for each box, in the boxes' order, with its points and pose. None is
        dropped: a box that holds no face gets a low confidence.
        """
        return self._search(load(image), False, checked_boxes(boxes))

    def landmarks(self, image: ImageLike, boxes: ArrayLike) -> NDArray[np.float32]:
        """Fits points in boxes of left, top, right, bottom, whichever detector found them.

        The result has the shape (n, 5, 2), or (n, 68, 2) if the detector was asked for 68.
        """
        corners = checked_boxes(boxes)
        points = self._loaded_fitter().fit(load(image), corners, self.threads).reshape(-1, 68, 2)
        return points if self.landmark_count == 68 else five(points)

    def within(self, min_size: float, max_size: float) -> Detector:
        """This detector for a narrower range of sizes."""
        narrow = copy.copy(self)
        narrow.min_size = max(self.min_size, min_size)
        narrow.max_size = max(narrow.min_size, min(self.max_size, max_size))
        return narrow

    def _loaded_fitter(self) -> Fitter:
        return self._fitter or models.load_fitter("landmarks")

    def _engine_options(self) -> dict[str, Any]:
        """Those that the engine's detection and its tracker take alike."""
        return {
            "min_size": self.min_size,
            "max_size": self.max_size,
            "threshold": self.threshold,
            "frontal_only": self.views == "frontal",
            "style": self.style,
            "threads": self.threads,
            "fitter": self._loaded_fitter() if self.landmark_count == 68 else None,
            "fit": self.fitter is not None,
        }

    def _search(self, pixels: Pixels, bgr: bool, boxes: NDArray[np.float32] | None = None) -> Faces:
        return Faces(**self._model.detect(pixels, boxes=boxes, bgr=bgr, **self._engine_options()))

    def __repr__(self) -> str:
        shown = ("min_size", "max_size", "threshold", "views", "rotations", "style", "threads")
        options = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"Detector({os.fspath(self.model)!r}, {options})"


def detect(
    image: ImageLike,
    model: str | os.PathLike[str] = "default",
    *,
    channel_order: ChannelOrder = "rgb",
    **options: Unpack[Options],
) -> Faces:
    """The faces in a picture. Takes `Detector`'s options, and keeps loaded models."""
    return Detector(model, **options).detect(image, channel_order=channel_order)
