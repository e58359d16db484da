"""Pictures of what a model has learned."""

from __future__ import annotations

import os

from PIL import Image

from facefast import models
from facefast.evaluate.inspection.nets import net_rows
from facefast.evaluate.inspection.panels import sheet
from facefast.evaluate.inspection.parts import component_rows
from facefast.evaluate.inspection.trees import view_rows
from facefast.models.container import unpack_model


def inspect(model: str | os.PathLike[str]) -> Image.Image:
    """A row for each trained view or component; of the default pipeline, for each net."""
    header, arrays = unpack_model(models.load(model).data)
    detector = header["detector"]
    if header["kind"] == "cdpm":
        return sheet(component_rows(detector, arrays))
    if "gate" in arrays:
        return sheet(net_rows(arrays))
    return sheet(view_rows(detector.get("proposer", detector), arrays))
