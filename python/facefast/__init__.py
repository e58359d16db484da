"""Fast face detection on the CPU, frontal to full profile."""

from facefast._native import ModelError, __version__
from facefast.detector import Detector, detect
from facefast.drawing import draw
from facefast.faces import Face, Faces
from facefast.image import ImageError, load

__all__ = [
    "Detector",
    "Face",
    "Faces",
    "ImageError",
    "ModelError",
    "__version__",
    "detect",
    "draw",
    "load",
]
