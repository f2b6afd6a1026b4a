"""The pseudo-ensemble: one automaton, run several times with other cells firing."""

from typing import Protocol

import torch
from torch import Tensor

CONSIDERED = 0.1  # below this mean probability, a voxel is background and left out of NQM


class Segmenter(Protocol):
    def segment(self, features: Tensor, generator: torch.Generator) -> Tensor:
        """Each region's probability, for one volume (feature, slice, row, column)."""


def ensemble(segmenter: Segmenter, features: Tensor, runs: int) -> Tensor:
    """(run, region, slice, row, column). Seeds are fixed, and every other run is mirrored."""
    results = []
    for seed in range(runs):
        mirror = [-1] * (seed % 2)
        generator = torch.Generator().manual_seed(seed)
        results.append(segmenter.segment(features.flip(mirror), generator).flip(mirror))
    return torch.stack(results).cpu()


def agreement(runs: Tensor) -> float:
    """1 - NQM, for (run, ...): the deviation between the runs, over their mean."""
    marked = runs[:, runs.mean(dim=0) > CONSIDERED]
    if not marked.numel():
        return 0.0
    return max(0.0, 1 - float(marked.std(dim=0).sum() / marked.mean(dim=0).sum()))
