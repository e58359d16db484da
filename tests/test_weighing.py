"""How hiding weighs a doubtful box."""

import numpy as np
import pytest

from facefast import Faces
from facefast._hiding.weighing import favored, pooled, reconsidered

DOUBT = 0.02


def faces_at(*rows):
    """Each row is left, top, side and confidence."""
    left, top, side, confidence = np.float32(rows).T
    boxes, zeros = np.stack([left, top, left + side, top + side], 1), np.zeros_like(side)
    nothing = np.zeros((len(rows), 0, 4), np.float32)
    return Faces(boxes, confidence, nothing[:, :, :2], zeros, zeros, np.int32(zeros), nothing)


def test_a_small_box_is_favored_and_a_large_one_left_as_it_is():
    small, large = (favored(faces_at((0, 0, side, DOUBT))).confidence[0] for side in (15, 200))
    assert small > 1.8 * DOUBT
    assert large == pytest.approx(DOUBT, rel=1e-3)


@pytest.mark.parametrize("sideways", [False, True])
def test_only_neighbors_of_a_boxs_size_and_row_count(sideways):
    def beside(left, top, side):
        row = [(left + 300 * i, top, side, 1) for i in range(1, 4)]
        row = [(y, x, *rest) for x, y, *rest in row] if sideways else row
        return favored(faces_at((0, 0, 150, DOUBT), *row), sideways).confidence[0]

    assert beside(0, 0, 150) > 3 * DOUBT
    assert max(beside(0, 0, 20), beside(0, 1500, 150)) < 1.1 * DOUBT


def test_a_second_opinion_moves_a_confidence_part_of_the_way():
    faces = faces_at((0, 0, 50, 0.1), (200, 0, 50, 0.4), (400, 0, 50, 1), (600, 0, 50, 0.3))
    up, down, sure, same = reconsidered(faces, np.float32([0.9, 0, 1, 0.3])).confidence
    assert 0.2 < up < 0.8
    assert 0 < down < 0.1
    assert (sure, same) == pytest.approx((1, 0.3))


def test_a_box_that_the_second_search_misses_loses_half():
    one, other = faces_at((0, 0, 50, 0.4), (200, 0, 50, 0.4)), faces_at((0, 0, 50, 0.8))
    assert [own.confidence.tolist() for own in pooled(one, other)] == [
        pytest.approx([0.6, 0.2], abs=1e-3),
        pytest.approx([0.6], abs=1e-3),
    ]
