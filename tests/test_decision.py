"""From probabilities to lesions, and when they are not to be trusted."""

import numpy as np
import pytest
import torch

from pillion_inference.analyses.brain import decide
from pillion_inference.automata.ensemble import agreement
from pillion_inference.models.recipe import Decision
from pillion_inference.resampling import Grid

GRID = Grid((20, 40, 40), np.diag([5.0, 5, 5, 1]))  # eight voxels to a millilitre
DECISION = Decision(
    runs=2,
    threshold=0.5,
    min_volume_ml=1,
    min_score=0.7,
    min_quality=0.8,
    max_lesions=2,
    max_volume_ml=500,
    max_unmarked_ml=10,
)


def decided(*cubes):
    """Each cube is its first column, its width, and its probability in each of two runs."""
    runs = torch.zeros(2, *GRID.shape)
    for column, width, *probabilities in cubes:
        for run, probability in zip(runs, probabilities, strict=True):
            run[1 : 1 + width, 1 : 1 + width, column : column + width] = probability
    return decide(runs.mean(dim=0), agreement(runs), GRID, GRID, DECISION)


def test_lesions_come_largest_first_without_specks_or_faint_parts():
    found = decided((1, 3, 0.9, 0.9), (30, 4, 1, 1), (10, 1, 1, 1), (15, 4, 0.6, 0.6))
    assert np.bincount(found.labels.ravel())[1:].tolist() == [64, 27]
    assert [lesion.left_share for lesion in found.lesions] == [1, 0]
    assert [lesion.score for lesion in found.lesions] == pytest.approx([1, 0.9], abs=1e-3)
    assert (found.quality, found.doubt) == (1, None)


def test_a_small_faint_spot_is_nothing_found():
    found = decided((1, 3, 0.4, 0.4))
    assert (found.lesions, found.quality, found.doubt) == ([], None, None)


@pytest.mark.parametrize(
    ("cubes", "doubt"),
    [
        ([(1, 4, 1, 0.5)], "disagreed"),
        ([(column, 3, 1, 1) for column in (1, 10, 20)], "more than 2 areas"),
        ([(1, 17, 1, 1)], "implausibly large"),
        ([(1, 5, 0.4, 0.4)], "could not outline"),
    ],
)
def test_doubts(cubes, doubt):
    assert doubt in decided(*cubes).doubt


def test_a_limit_of_zero_is_a_limit():
    mean = torch.zeros(GRID.shape)
    mean[1, 1, 1] = 0.4
    strict = DECISION.model_copy(update={"max_unmarked_ml": 0})
    assert "could not outline" in decide(mean, None, GRID, GRID, strict).doubt
