"""An automaton's weights, rearranged so that a step needs less arithmetic."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from pillion_inference.automata.nca import Automaton

EPSILON = 1e-5  # layer_norm's


@dataclass(frozen=True)
class Rule:
    """The hidden units come out with a mean of zero, which leaves their norm only a scale.

    A positive scale passes through the ReLU and the last layer, so it is applied to the change.
    """

    in_plane: Tensor  # run, row, column, channel
    across: Tensor  # slice, channel; one slice for a planar automaton
    first: Tensor  # a cell's own channels and then those around it, hidden
    bias: Tensor
    second: Tensor  # hidden, channel

    @classmethod
    def of(cls, automaton: Automaton, mirrored: Tensor) -> "Rule":
        taps = automaton.in_plane.weight[:, 0].permute(1, 2, 0)
        across = torch.ones_like(taps[0, :1])
        if isinstance(automaton.across, nn.Conv2d):
            across = automaton.across.weight[:, 0, :, 0].T
        first = torch.cat([automaton.from_self.weight, automaton.from_around.weight], dim=1).T
        parts = (
            torch.where(mirrored.view(-1, 1, 1, 1), taps.flip(1), taps),
            across,
            first - first.mean(dim=1, keepdim=True),
            automaton.from_self.bias - automaton.from_self.bias.mean(),
            functional.pad(automaton.update.weight.T, (automaton.inputs, 0)),
        )
        return cls(*(part.contiguous() for part in parts))
