"""Fused back ends of `Automaton.step`, for inference: Numba on a CPU, and Triton on a GPU."""

import torch
from torch import Tensor

from pillion_inference.automata.kernels.rule import Rule
from pillion_inference.automata.nca import Automaton

ALIVE = 1 << 30  # in a cell's turns. Each bit below it says in which of two steps the cell fires.


def fires(turns: Tensor, step: int) -> Tensor:
    """Half of the living cells, and in the next step the other half."""
    return (turns != 0) & (((turns >> (step // 2 % 30)) ^ step) & 1 == 1)


@torch.inference_mode()
def run(automaton: Automaton, state: Tensor, turns: Tensor, mirrored: Tensor) -> Tensor:
    """Every step, on (run, slice, row, column, channel). A `mirrored` run swaps left and right."""
    if state.is_cuda:
        from pillion_inference.automata.kernels.gpu import run_steps
    else:
        from pillion_inference.automata.kernels.cpu import run_steps
    return run_steps(Rule.of(automaton, mirrored), state, turns, automaton.steps)
