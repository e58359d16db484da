from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from facefast.faces import Faces

__all__ = [
    "CELL",
    "CELL_DEPTH",
    "CROP_DEVIATION",
    "CROP_FIELDS",
    "CROP_MEAN",
    "FORMAT_VERSION",
    "FUNNEL_VIEWS",
    "MAX_PIXELS",
    "NO_FEATURE",
    "SCORE_UNIT",
    "SHAPE_MODES",
    "Booster",
    "Features",
    "Fitter",
    "Model",
    "ModelError",
    "Tracker",
    "__version__",
    "are_negatives",
    "best_shift",
    "cells",
    "crops",
    "distinct",
    "false_placements",
    "false_windows",
    "guesses",
    "instruction_sets",
    "net_outputs",
    "packed",
    "padded",
    "place_face",
    "probe_levels",
    "reduced",
    "regression_tree",
    "solve_svm",
    "tiles",
    "tree_outputs",
    "turned",
]

__version__: str
CELL: int
CELL_DEPTH: int
CROP_DEVIATION: float
CROP_FIELDS: list[str]
CROP_MEAN: int
FORMAT_VERSION: int
FUNNEL_VIEWS: int
MAX_PIXELS: int
NO_FEATURE: int
SCORE_UNIT: float
SHAPE_MODES: int

_Bytes: TypeAlias = NDArray[np.uint8]
_Floats: TypeAlias = NDArray[np.float32]
_Columns: TypeAlias = Mapping[str, NDArray[Any]]

class _Tree(TypedDict):
    features: list[list[int]]
    thresholds: list[int]
    leaves: list[int]
    loss: float

class _RegressionTree(TypedDict):
    pairs: list[list[int]]
    thresholds: list[int]
    leaves: _Floats

class _Solution(TypedDict):
    weights: _Floats
    alphas: _Floats
    losses: _Floats
    primal: float
    dual: float

class ModelError(ValueError): ...

def instruction_sets() -> list[str]: ...
def packed(pixels: _Bytes) -> _Bytes: ...
def padded(pixels: _Bytes) -> _Bytes: ...
def reduced(samples: _Bytes | _Floats, side: int) -> _Floats: ...
def turned(
    samples: _Floats, origin: tuple[float, float], step: tuple[float, float], size: int
) -> _Floats: ...
def distinct(
    boxes: _Floats,
    scores: Sequence[float],
    groups: Sequence[int],
    inside: float,
    of_larger: float = 0.0,
) -> list[int]: ...

@final
class Tracker:
    def __new__(
        cls,
        model: Model,
        *,
        every: int | None,
        patience: int,
        memory: int,
        start: float,
        keep: float,
        of_larger: float,
        min_size: float,
        max_size: float,
        threshold: float,
        frontal_only: bool,
        style: str | None,
        threads: int | None,
        fitter: Fitter | None,
        fit: bool,
    ) -> Self: ...
    def advance(self, pixels: _Bytes) -> bool: ...
    def pan(self) -> list[float]: ...
    def faces(
        self,
        pixels: _Bytes,
        bgr: bool,
        found: Faces | None,
        search: Callable[[list[int], float, float], Faces] | None,
    ) -> dict[str, Any]: ...

def best_shift(
    before: _Floats, after: _Floats, least: int, detour: float
) -> tuple[list[float], float]: ...

@final
class Model:
    def __new__(cls, data: bytes, variant: str | None = None) -> Self: ...
    @property
    def data(self) -> bytes: ...
    @property
    def header(self) -> str: ...
    def __getnewargs__(self) -> tuple[bytes, str | None]: ...
    @property
    def refines(self) -> bool: ...
    @property
    def parts(self) -> int: ...
    @property
    def min_size(self) -> float: ...
    @property
    def styles(self) -> list[str]: ...
    def detect(
        self,
        pixels: _Bytes,
        *,
        boxes: _Floats | None = None,
        bgr: bool = False,
        min_size: float | None = None,
        max_size: float | None = None,
        threshold: float = 0.0,
        frontal_only: bool = False,
        style: str | None = None,
        threads: int | None = None,
        isa: str | None = None,
        fitter: Fitter | None = None,
        fit: bool = True,
    ) -> dict[str, Any]: ...
    def profile(self, pixels: _Bytes, min_size: float, threads: int = 1) -> dict[str, float]: ...
    def search(self, pixels: _Bytes) -> _Columns: ...

@final
class Fitter:
    def __new__(cls, data: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @property
    def data(self) -> bytes: ...
    @property
    def header(self) -> str: ...
    def fit(self, pixels: _Bytes, boxes: _Floats, threads: int | None) -> _Floats: ...

@final
class Features:
    def __new__(cls, settings: str) -> Self: ...
    @property
    def count(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    def channel_means(
        self, pixels: _Bytes, scales: Sequence[float]
    ) -> list[list[float]] | None: ...
    def of_faces(self, pixels: _Bytes, samples: _Columns) -> _Bytes: ...
    def of_windows(self, pixels: _Bytes, min_size: float, windows: _Columns) -> _Bytes: ...

@final
class Booster:
    def __new__(
        cls,
        positives: _Bytes,
        negatives: _Bytes,
        weights: _Floats,
        seed: int,
    ) -> Self: ...
    def step(
        self, *, depth: int, candidates: NDArray[np.uint16], samples: int, learning_rate: float
    ) -> _Tree: ...

def crops(pixels: _Bytes, samples: _Floats, side: int, color: bool, bulge: float) -> _Bytes: ...
def tiles(pixels: _Bytes, samples: _Floats, side: int) -> tuple[_Bytes, NDArray[np.uint32]]: ...
def cells(gray: _Bytes, colors: NDArray[np.uint32]) -> _Bytes: ...
def solve_svm(
    *,
    blocks: Sequence[NDArray[np.int8]],
    scale: float,
    floats: _Floats,
    bounds: Sequence[float],
    component: Sequence[int],
    label: Sequence[float],
    example: Sequence[int],
    components: int,
    costs: _Floats,
    alphas: _Floats,
    tolerance: float,
) -> _Solution: ...
def probe_levels(
    pixels: _Bytes,
    shapes: _Floats,
    probes: _Floats,
    radius: float,
) -> _Bytes: ...
def regression_tree(
    levels: _Bytes,
    residuals: _Floats,
    *,
    pairs: NDArray[np.uint16],
    depth: int,
    candidates: int,
    samples: int,
    learning_rate: float,
    seed: int,
) -> _RegressionTree: ...
def tree_outputs(
    samples: _Bytes,
    features: NDArray[np.uint16],
    thresholds: NDArray[np.int8],
    leaves: NDArray[np.int8],
) -> NDArray[np.int8]: ...
def place_face(
    model: Model,
    pixels: _Bytes,
    *,
    sizes: tuple[float, float],
    face: Sequence[float],
    min_overlap: float,
    component: int | None,
) -> _Columns | None: ...
def false_placements(
    model: Model,
    pixels: _Bytes,
    *,
    min_size: float,
    faces: _Floats,
    ignored: _Floats,
    max_overlap: float,
    limit: int,
) -> _Columns | None: ...
def guesses(model: Model, pixels: _Bytes, min_size: float) -> _Columns: ...
def net_outputs(model: Model, net: int, crops: _Bytes, isa: str | None = None) -> _Floats: ...
def false_windows(
    model: Model,
    pixels: _Bytes,
    *,
    min_size: float,
    faces: _Floats,
    ignored: _Floats,
    max_overlap: float,
    limit: int,
    seed: int,
) -> _Columns: ...
def are_negatives(
    boxes: _Floats, faces: _Floats, ignored: _Floats, max_overlap: float
) -> NDArray[np.bool_]: ...
