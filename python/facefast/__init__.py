"""Fast face detection on the CPU, frontal to full profile."""

from facefast._native import ModelError, __version__
from facefast.batch import detect_many
from facefast.detector import Detector, detect
from facefast.drawing import draw
from facefast.faces import Face, Faces
from facefast.hiding import hide
from facefast.image import ImageError, load
from facefast.tracking import Tracker

__all__ = [
    "Detector",
    "Face",
    "Faces",
    "ImageError",
    "ModelError",
    "Tracker",
    "__version__",
    "detect",
    "detect_many",
    "draw",
    "hide",
    "load",
]
