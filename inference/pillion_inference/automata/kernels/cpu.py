"""The step in Numba: only firing cells, four at a time, with every sum held in registers."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
import numpy as np
import torch
from llvmlite import binding
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.kernels.rule import EPSILON, Rule
from pillion_inference.automata.kernels.vectors import (
    add_product,
    load,
    relu,
    store,
    sum_of_squares,
    zeros_like,
)

# The sums of four cells, this wide, fill three quarters of the processor's vector registers.
WIDEST = 96 if binding.get_host_cpu_features().get("avx512f") else 24

_threads = ThreadPoolExecutor(torch.get_num_threads(), "automaton")


def run_steps(rule: Rule, state: Tensor, turns: Tensor, steps: int) -> Tensor:
    """One thread for each run, so that none waits for another between steps."""
    (slices, channels), hidden = rule.across.shape, len(rule.bias)
    # A rim of zeros gives every cell all of its neighbors, at fixed distances in memory.
    rim = [1, 1, 1, 1, slices // 2, slices // 2]
    state, turns = functional.pad(state, [0, 0, *rim]), functional.pad(turns, rim)
    _, depth, rows, columns = turns.shape
    offsets = (np.indices((slices, 3, 3)).reshape(3, -1).T - [slices // 2, 1, 1]) @ [
        rows * columns,
        columns,
        1,
    ]
    taps = rule.across[:, None, None] * rule.in_plane[:, None]
    shared = offsets, *(one.numpy().ravel() for one in (rule.first, rule.bias, rule.second)), steps
    own = [one.flatten(1).numpy() for one in (state, turns, taps)]
    kernel = _kernel(channels, hidden, len(offsets))
    list(_threads.map(lambda *run: kernel(*run, *shared), *own))
    return state[:, slices // 2 : depth - slices // 2, 1:-1, 1:-1]


def _piece(width: int) -> int:
    """The widest that divides a row, and is whole registers if the row is."""
    step = math.gcd(width, 8)
    return max(size for size in range(step, WIDEST + 1, step) if width % size == 0)


@cache
def _kernel(channels: int, hidden: int, neighbors: int) -> Callable[..., None]:
    """Compiled for these sizes, and kept on disk."""
    seen, hidden_piece, channel_piece = 2 * channels, _piece(hidden), _piece(channels)

    def evolve(
        state: Any,
        turns: Any,
        taps: Any,
        offsets: Any,
        first: Any,
        bias: Any,
        second: Any,
        steps: int,
    ) -> None:
        living = np.flatnonzero(turns)
        firing = np.zeros(len(living) + 4, np.int64)
        inputs, units = np.empty(4 * seen, np.float32), np.empty(4 * hidden, np.float32)
        scales, after = np.empty(4, np.float32), np.empty(len(firing) * channels, np.float32)
        for step in range(steps):
            count = 0
            for cell in living:
                firing[count] = cell
                count += ((turns[cell] >> (step // 2 % 30)) ^ step) & 1
            for start in range(0, count, 4):
                for n in range(4):
                    cell = firing[min(start + n, count - 1)]
                    own = load(state, cell * channels, channels)
                    around = zeros_like(own)
                    for tap in range(neighbors):
                        other = load(state, (cell + offsets[tap]) * channels, channels)
                        around = add_product(around, other, load(taps, tap * channels, channels))
                    store(inputs, n * seen, own)
                    store(inputs, n * seen + channels, around)
                for part in range(0, hidden, hidden_piece):
                    a = b = c = d = load(bias, part, hidden_piece)
                    for k in range(seen):
                        row = load(first, k * hidden + part, hidden_piece)
                        a = add_product(a, row, inputs[k])
                        b = add_product(b, row, inputs[seen + k])
                        c = add_product(c, row, inputs[2 * seen + k])
                        d = add_product(d, row, inputs[3 * seen + k])
                    store(units, part, a)
                    store(units, hidden + part, b)
                    store(units, 2 * hidden + part, c)
                    store(units, 3 * hidden + part, d)
                for n in range(4):
                    values = load(units, n * hidden, hidden)
                    squares = sum_of_squares(values)
                    scales[n] = np.float32(1) / np.sqrt(
                        squares / np.float32(hidden) + np.float32(EPSILON)
                    )
                    store(units, n * hidden, relu(values))
                for part in range(0, channels, channel_piece):
                    e = f = g = h = zeros_like(load(second, 0, channel_piece))
                    for k in range(hidden):
                        column = load(second, k * channels + part, channel_piece)
                        e = add_product(e, column, units[k])
                        f = add_product(f, column, units[hidden + k])
                        g = add_product(g, column, units[2 * hidden + k])
                        h = add_product(h, column, units[3 * hidden + k])
                    for n, change in enumerate((e, f, g, h)):
                        before = load(inputs, n * seen + part, channel_piece)
                        store(
                            after,
                            (start + n) * channels + part,
                            add_product(before, change, scales[n]),
                        )
            for n in range(count):  # only now, so that every cell saw the old state
                store(state, firing[n] * channels, load(after, n * channels, channels))

    kernel = numba.njit(evolve, nogil=True, fastmath=True, error_model="numpy")
    with suppress(RuntimeError):  # there is no folder that it may write to
        kernel.enable_caching()
    return cast(Callable[..., None], kernel)
