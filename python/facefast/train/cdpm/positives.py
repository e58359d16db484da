"""The faces that a CDPM learns from, and their latent placements."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from facefast._geometry.boxes import mirrored_boxes
from facefast._native import Model, place_face
from facefast.datasets.photo import Floats, Photo
from facefast.image import Pixels
from facefast.train.cdpm.examples import Examples
from facefast.train.cdpm.recipe import CdpmRecipe
from facefast.train.corpus import Corpus
from facefast.train.faces import FaceTable, rows_by_photo
from facefast.train.recipe import RecipeError
from facefast.train.rows import Columns

# The face heights of picture on each side of a face's box that its search may read.
_CONTEXT = 0.75
_ANY = -1

# Whether faces must stay with the component of their view: all or none, or each by itself.
Bound = bool | NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Positives:
    """A fixed draw of faces, in the order of their photos. A face's row is its identity."""

    corpus: Corpus
    faces: FaceTable
    view: NDArray[np.intp]
    """The component whose range of yaw holds the face."""
    regions: NDArray[np.intp]
    """The part of its photo in which a face is searched."""
    phases: NDArray[np.float64]
    """Where a face falls between two levels."""

    @classmethod
    def draw(cls, corpus: Corpus, recipe: CdpmRecipe, rng: np.random.Generator) -> Positives:
        faces, settings = corpus.faces, recipe.positives
        low, high = np.array([component.yaw for component in recipe.components]).T
        smallest = settings.min_height * recipe.geometry.face_height
        usable = (faces.sizes[:, 1] >= smallest) & ~corpus.held_out[faces.photo]
        fits = usable[:, None] & (low <= faces.yaw[:, None]) & (faces.yaw[:, None] <= high)
        for i in np.flatnonzero(~fits.any(axis=0)):
            raise RecipeError(
                f"components[{i}]: no training face has a yaw from {low[i]:g} to {high[i]:g} "
                f"and a height of {smallest:g} px or more"
            )
        view = (fits * (1 + rng.random(fits.shape))).argmax(axis=1)
        rows = rng.permutation(np.flatnonzero(fits.any(axis=1)))[: settings.count]
        rows = rows[np.argsort(faces.photo[rows], kind="stable")]
        faces, count = faces[rows], len(rows)

        margins = np.full((count, 4), _CONTEXT)
        cut = np.flatnonzero(rng.random(count) < settings.cut)
        margins[cut, rng.integers(4, size=len(cut))] = rng.uniform(-0.2, 0.05, len(cut))
        regions = faces.boxes + margins * [-1, -1, 1, 1] * faces.sizes[:, 1:]
        regions = np.rint(regions.clip(0, np.tile(corpus.sizes[faces.photo], 2)))
        return cls(corpus, faces, view[rows], regions.astype(np.intp), rng.random(count))

    def __len__(self) -> int:
        return len(self.view)

    @property
    def boxes(self) -> Floats:
        """Each face's box in its region, as that is searched."""
        boxes = self.faces.boxes - np.tile(self.regions[:, :2], 2)
        flipped = mirrored_boxes(boxes, self.regions[:, 2:3] - self.regions[:, :1])
        return np.where(self.faces.mirrored[:, None], flipped, boxes).astype(np.float32)

    def place(
        self, model: Model, rows: NDArray[np.intp], min_overlap: float, own_view: Bound
    ) -> Examples:
        """The best placement of each of these faces, in rising order, that has one."""
        lowest = self.faces.sizes[:, 1] * min_overlap**0.5 * 2 ** (-self.phases / 5)
        sizes = [lowest.clip(2), self.faces.sizes[:, 1] / min_overlap**0.5]
        view = np.where(own_view, self.view, _ANY)
        searches = np.column_stack([self.regions, self.faces.mirrored, view, *sizes, self.boxes])
        runs = [
            (photo, searches[rows[run]]) for photo, run in rows_by_photo(self.faces.photo[rows])
        ]
        placed = self.corpus.scan("placing faces", partial(_place, model, min_overlap), runs)
        found = [one for photo in placed for one in photo]
        if not (kept := [one for one in found if one]):
            raise RecipeError(f"no root overlaps a face by {min_overlap}: are the boxes faces?")
        return Examples.gather(kept, rows[[one is not None for one in found]])


def _place(
    model: Model, min_overlap: float, pixels: Pixels, _: Photo, searches: NDArray[Any]
) -> list[Columns | None]:
    found = []
    for search in searches:
        left, top, right, bottom, mirrored, view = search[:6].astype(int).tolist()
        region = pixels[top:bottom, left:right][:, :: -1 if mirrored else 1]
        low, high, *box = search[6:].tolist()
        component = None if view == _ANY else view
        found.append(
            place_face(
                model,
                np.ascontiguousarray(region),
                sizes=(low, high),
                face=box,
                min_overlap=min_overlap,
                component=component,
            )
            if region.size
            else None
        )
    return found
