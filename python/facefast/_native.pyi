from collections.abc import Sequence
from typing import Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "CROP_DEVIATION",
    "CROP_MEAN",
    "FORMAT_VERSION",
    "FUNNEL_VIEWS",
    "NO_FEATURE",
    "SCORE_UNIT",
    "Booster",
    "Features",
    "Model",
    "ModelError",
    "__version__",
    "crops",
    "instruction_sets",
    "tree_outputs",
]

__version__: str
CROP_DEVIATION: float
CROP_MEAN: int
FORMAT_VERSION: int
FUNNEL_VIEWS: int
NO_FEATURE: int
SCORE_UNIT: float

class ModelError(ValueError): ...

def instruction_sets() -> list[str]: ...

@final
class Model:
    def __new__(cls, data: bytes) -> Self: ...
    @property
    def data(self) -> bytes: ...
    @property
    def header(self) -> str: ...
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
    ) -> NDArray[np.float32]: ...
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
def tree_outputs(
    samples: NDArray[np.uint8],
    features: NDArray[np.uint16],
    thresholds: NDArray[np.int8],
    leaves: NDArray[np.int8],
) -> NDArray[np.int8]: ...
