from collections.abc import Sequence
from typing import Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "CROP_DEVIATION",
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
    "__version__",
    "crops",
    "instruction_sets",
    "probe_levels",
    "regression_tree",
    "solve_svm",
    "tree_outputs",
]

__version__: str
CROP_DEVIATION: float
CROP_MEAN: int
FORMAT_VERSION: int
FUNNEL_VIEWS: int
MAX_PIXELS: int
NO_FEATURE: int
SCORE_UNIT: float
SHAPE_MODES: int

_Floats: TypeAlias = NDArray[np.float32]

class ModelError(ValueError): ...

def instruction_sets() -> list[str]: ...

@final
class Model:
    def __new__(cls, data: bytes) -> Self: ...
    @property
    def data(self) -> bytes: ...
    @property
    def header(self) -> str: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @property
    def parts(self) -> int: ...
    @property
    def min_size(self) -> float: ...
    @property
    def styles(self) -> list[str]: ...
    def detect(
        self,
        pixels: NDArray[np.uint8],
        bgr: bool,
        sizes: tuple[float, float],
        threshold: float,
        frontal_only: bool,
        style: str | None,
        threads: int | None,
        isa: str | None = None,
        fitter: Fitter | None = None,
        fit: bool = True,
    ) -> tuple[_Floats, _Floats, _Floats, _Floats, _Floats, NDArray[np.int32], _Floats]: ...
    def profile(self, pixels: NDArray[np.uint8], min_size: float) -> dict[str, float]: ...
    def place(
        self,
        pixels: NDArray[np.uint8],
        sizes: tuple[float, float],
        face: Sequence[float],
        min_overlap: float,
        component: int | None,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]] | None: ...
    def false_placements(
        self,
        pixels: NDArray[np.uint8],
        min_size: float,
        faces: NDArray[np.float32],
        ignored: NDArray[np.float32],
        max_overlap: float,
        limit: int,
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]] | None: ...
    def search(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]: ...
    def guesses(self, pixels: NDArray[np.uint8], min_size: float) -> NDArray[np.float32]: ...
    def outputs(
        self, net: int, crops: NDArray[np.uint8], isa: str | None = None
    ) -> NDArray[np.float32]: ...
    def mine(
        self,
        pixels: NDArray[np.uint8],
        min_size: float,
        faces: NDArray[np.float32],
        ignored: NDArray[np.float32],
        max_overlap: float,
        limit: int,
        seed: int,
    ) -> NDArray[np.float32]: ...

@final
class Fitter:
    def __new__(cls, data: bytes) -> Self: ...
    def __getnewargs__(self) -> tuple[bytes]: ...
    @property
    def data(self) -> bytes: ...
    @property
    def header(self) -> str: ...
    def fit(
        self, pixels: NDArray[np.uint8], boxes: NDArray[np.float32], threads: int | None
    ) -> NDArray[np.float32]: ...

@final
class Features:
    def __new__(cls, settings: str) -> Self: ...
    @property
    def count(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int, int]: ...
    def channel_means(
        self, pixels: NDArray[np.uint8], scales: Sequence[float]
    ) -> list[list[float]] | None: ...
    def of_faces(
        self, pixels: NDArray[np.uint8], samples: NDArray[np.float32]
    ) -> NDArray[np.uint8]: ...
    def of_windows(
        self, pixels: NDArray[np.uint8], min_size: float, windows: NDArray[np.uint32]
    ) -> NDArray[np.uint8]: ...

@final
class Booster:
    def __new__(
        cls,
        positives: NDArray[np.uint8],
        negatives: NDArray[np.uint8],
        weights: NDArray[np.float32],
        seed: int,
    ) -> Self: ...
    def step(
        self, depth: int, candidates: NDArray[np.uint16], samples: int, learning_rate: float
    ) -> tuple[list[list[int]], list[int], list[int], float]: ...

def crops(
    pixels: NDArray[np.uint8], samples: NDArray[np.float32], context: float, side: int, color: bool
) -> NDArray[np.uint8]: ...
def solve_svm(
    blocks: Sequence[NDArray[np.int8]],
    scale: float,
    floats: NDArray[np.float32],
    bounds: Sequence[float],
    rows: NDArray[np.int64],
    components: int,
    costs: NDArray[np.float32],
    alphas: NDArray[np.float32],
    tolerance: float,
) -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.float32], float, float]: ...
def probe_levels(
    pixels: NDArray[np.uint8],
    shapes: NDArray[np.float32],
    probes: NDArray[np.float32],
    radius: float,
) -> NDArray[np.uint8]: ...
def regression_tree(
    levels: NDArray[np.uint8],
    residuals: NDArray[np.float32],
    pairs: NDArray[np.uint16],
    depth: int,
    candidates: int,
    samples: int,
    learning_rate: float,
    seed: int,
) -> tuple[list[list[int]], list[int], NDArray[np.float32]]: ...
def tree_outputs(
    samples: NDArray[np.uint8],
    features: NDArray[np.uint16],
    thresholds: NDArray[np.int8],
    leaves: NDArray[np.int8],
) -> NDArray[np.int8]: ...
