"""One neural cellular automaton: the rule that every cell follows, and when it fires."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Gather(torch.autograd.Function):
    """`rows[index]`. The index has no repeats, so the gradient is a copy and not a slow sum."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor) -> Tensor:
        ctx.index, ctx.count = index, len(rows)
        return rows.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _scatter(gradient, ctx.index, ctx.count), None


class _Scatter(torch.autograd.Function):
    """The transpose of `_Gather`: `count` rows, zero except at the index."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Tensor, count: int) -> Tensor:
        ctx.index = index
        return _scatter(rows, index, count)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, ctx.index), None, None


def _scatter(rows: Tensor, index: Tensor, count: int) -> Tensor:
    spread = rows.new_zeros(count, rows.shape[1])
    # index_copy_ moves one element at a time, so hand it the widest element there is.
    spread.view(torch.complex128).index_copy_(0, index, rows.contiguous().view(torch.complex128))
    return spread


def _about_half(count: int) -> int:
    """Rounded up by at most 6%, because the CPU back end compiles a product for every new size."""
    unit = 1 << max(count.bit_length() - 6, 0)
    return -(-count // (2 * unit)) * unit


class Automaton(nn.Module):
    """An NCA over a state of shape (batch, slice, row, column, channel).

    The first `inputs` channels hold the image and never change.
    """

    def __init__(
        self, *, channels: int, inputs: int, hidden: int, steps: int, planar: bool = False
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.steps = steps
        # A 3x3 kernel, then 3 taps across slices: several times faster than conv3d on a CPU.
        self.in_plane = nn.Conv2d(channels, channels, 3, padding=1, groups=channels, bias=False)
        self.across: nn.Module = nn.Identity()
        if not planar:
            self.across = nn.Conv2d(
                channels, channels, (3, 1), padding=(1, 0), groups=channels, bias=False
            )
        self.from_self = nn.Linear(channels, hidden)
        self.from_around = nn.Linear(channels, hidden, bias=False)
        self.update = nn.Linear(hidden, channels - inputs, bias=False)
        nn.init.zeros_(self.update.weight)

    def forward(self, state: Tensor, alive: Tensor) -> Tensor:
        """Run every step on the `alive` cells, for training. The others keep their state."""
        cells = alive.flatten().nonzero()[:, 0]
        half = _about_half(len(cells))
        for _ in range(self.steps // 2):
            # A random half, then the other: no cell is left behind by chance.
            turn = torch.randperm(len(cells), device=cells.device)
            for fires in (turn < half, turn >= len(cells) - half):
                # Knowing their number, a GPU need not be waited for.
                state = self.step(state, cells[fires.nonzero_static(size=half)[:, 0]])
        return state

    def step(self, state: Tensor, firing: Tensor) -> Tensor:
        """Update the cells whose flat indices are in `firing`."""
        channels = state.shape[-1]
        cells = state.reshape(-1, channels)
        around = self._perceive(state).reshape(-1, channels)
        own = self.from_self(_Gather.apply(cells, firing))
        hidden = own.addmm(_Gather.apply(around, firing), self.from_around.weight.T)
        # A norm per cell, unlike batch norm, lets cells be skipped and volumes be cropped.
        hidden = functional.layer_norm(hidden, hidden.shape[1:]).relu()
        change = functional.linear(
            hidden, functional.pad(self.update.weight, (0, 0, self.inputs, 0))
        )
        spread: Tensor = _Scatter.apply(change, firing, len(cells))
        return (cells + spread).view_as(state)

    def _perceive(self, state: Tensor) -> Tensor:
        batch, slices, rows, columns, channels = state.shape
        planes = state.reshape(batch * slices, rows, columns, channels)
        planes = self.in_plane(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        lines = planes.reshape(batch, slices, rows * columns, channels)
        around: Tensor = self.across(lines.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return around
