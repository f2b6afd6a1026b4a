"""The pseudo-ensemble: one automaton, run several times with other cells firing."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from pillion_inference.automata import kernels
from pillion_inference.automata.multilevel import (
    Box,
    MultiLevelAutomaton,
    bounding_box,
    dilate,
    enlarge,
    scale,
    shift,
)
from pillion_inference.automata.nca import Automaton
from pillion_inference.automata.shape_guidance import ShapeGuidance

CONSIDERED = 0.1  # below this mean probability, a voxel is background and left out of NQM
CANDIDATE_LOGIT = -3.0  # a probability of about 5%
CANDIDATE_MARGIN = 2  # cells of the level above
SMALL_VOLUME = 2**14  # voxels: all runs of such a one fit in a CPU's cache together
TURN_STRIDE = 1009  # between the places in the table where runs and levels begin


class Segmenter(Protocol):
    """A method with no chance in it."""

    def segment(self, features: Tensor) -> Tensor: ...


@torch.inference_mode()
def ensemble(segmenter: MultiLevelAutomaton | Segmenter, features: Tensor, runs: int) -> Tensor:
    """Probabilities (run, region, slice, row, column), from (feature, slice, row, column).

    Every other run is mirrored. Which cells fire is fixed, and the same on every device.
    """
    if not isinstance(segmenter, MultiLevelAutomaton):
        mirrors = ([-1] * (run % 2) for run in range(runs))
        return torch.stack([segmenter.segment(features.flip(m)).flip(m) for m in mirrors])
    regions = segmenter.classifier.out_features
    probabilities = features.new_zeros(runs, regions, *features.shape[1:])
    together = (
        runs if features.is_cuda or features[0].numel() < SMALL_VOLUME else torch.get_num_threads()
    )
    volume = _Volume(segmenter, segmenter.pyramid(features[None]))
    for first in range(0, runs, together):
        volume.segment(
            range(runs)[first : first + together], probabilities[first : first + together]
        )
    return probabilities


@dataclass(frozen=True)
class _Volume:
    """What the runs share. No run's result depends on which others are in its batch."""

    model: MultiLevelAutomaton
    images: list[Tensor]

    @cached_property
    def superpixels(self) -> dict[int, Tensor]:
        blocks = {int(index): block for index, block in self.model.guidance.items()}
        return {
            n: one.divide(self.images[n])
            for n, one in blocks.items()
            if isinstance(one, ShapeGuidance)
        }

    def segment(self, runs: range, probabilities: Tensor) -> None:
        model, state, alive = self.model, None, torch.tensor(True)
        box: Box = tuple(slice(0, size) for size in self.images[0].shape[1:4])
        for index, level in enumerate(model.levels):
            within = None
            if state is not None:
                if level.patch:
                    likely = model.logits(state, state)[:, 0] > CANDIDATE_LOGIT
                    candidates = dilate(likely & alive, CANDIDATE_MARGIN) & alive
                    if not candidates.any():
                        return
                    # One cell more, so that the outermost living ones have their true neighbors.
                    inner = bounding_box(dilate(candidates.any(dim=0), 1))
                    state, box = state[:, *inner], shift(inner, box)
                    within = enlarge(candidates[:, *inner, None], model.factor(index))[..., 0]
                box = scale(box, model.factor(index))
            image = self.images[index][:, *box].expand(len(runs), -1, -1, -1, -1)
            alive = model.is_body(image) if within is None else model.is_body(image) & within
            state = self._evolve(index, model.begin(index, image, state), alive, box, runs)
        assert state is not None
        probabilities[:, :, *box] = model.logits(state, state).sigmoid() * alive[:, None]

    def _evolve(self, index: int, state: Tensor, alive: Tensor, box: Box, runs: range) -> Tensor:
        automaton, shape = self.model.automata[index], self.images[index].shape[1:4]
        assert isinstance(automaton, Automaton)
        starts = [TURN_STRIDE * (len(self.images) * run + index) for run in runs]
        table = _turns((starts[-1] + shape.numel()).bit_length(), state.device)
        turns = torch.stack([table[n : n + shape.numel()].view(shape)[box] for n in starts]) * alive
        mirrored = torch.arange(runs.start, runs.stop, device=state.device) % 2 == 1
        state = kernels.run(automaton, state, turns, mirrored)
        if index not in self.superpixels:
            return state
        guidance = self.model.guidance[str(index)]
        assert isinstance(guidance, ShapeGuidance)
        return guidance.correct(state.contiguous(), alive, self.superpixels[index][:, *box])


@cache
def _turns(bits: int, device: torch.device) -> Tensor:
    """A longer table begins with the shorter ones."""
    drawn = np.random.PCG64(0).random_raw(2**bits) % kernels.ALIVE + kernels.ALIVE
    return torch.from_numpy(drawn.astype(np.int32)).to(device)


def spread(runs: Tensor) -> Tensor:
    """The deviation between (run, ...), from 0 to 255. A probability's is at most a half."""
    return 510 * (runs - runs.mean(dim=0)).square_().mean(dim=0).sqrt_()


def agreement(runs: Tensor) -> float:
    """1 - NQM, for (run, ...): the deviation between the runs, over their mean."""
    marked = runs[:, runs.mean(dim=0) > CONSIDERED]
    if not marked.numel():
        return 0.0
    return max(0.0, 1 - float(marked.std(dim=0).sum() / marked.mean(dim=0).sum()))
