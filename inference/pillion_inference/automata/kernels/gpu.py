"""The step in Triton, in half precision: one launch for all runs, one read and write of the state.

A program takes a strip of cells up through several slices. It keeps the in-plane sums of the last
three in registers, and so reads 9 neighbors of each cell and not 27.
"""

import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.kernels.rule import EPSILON, Rule

STRIP, WARPS = 64, 4
BUSY_PROGRAMS = 4096  # with fewer, a climb through many slices would leave the GPU idle


def run_steps(rule: Rule, state: Tensor, turns: Tensor, steps: int) -> Tensor:
    runs, slices, rows, columns, channels = state.shape
    units = len(rule.bias)
    wide, hidden = (max(16, triton.next_power_of_2(size)) for size in (channels, units))

    def padded(weights: Tensor, *sizes: int) -> Tensor:
        ends = [size - own for size, own in zip(sizes[::-1], weights.shape[::-1], strict=False)]
        return functional.pad(weights, [n for end in ends for n in (0, end)]).half().contiguous()

    across = functional.pad(rule.across, (0, 0, 1, 1)) if len(rule.across) == 1 else rule.across
    weights = (
        padded(rule.in_plane, wide),
        padded(across, wide),
        padded(rule.first.unflatten(0, (2, -1)), wide, hidden),
        padded(rule.bias, hidden),
        padded(rule.second, hidden, wide),
    )
    strips = triton.cdiv(rows * columns, STRIP)
    climb = min(max(runs * slices * strips // BUSY_PROGRAMS, 1), slices, 32)
    grid = strips, triton.cdiv(slices, climb), runs
    source, turns = state.half().contiguous(), turns.contiguous()
    spare = [source.new_empty(source.shape) for _ in range(min(steps, 2))]
    for step in range(steps):
        target = spare[step % 2]
        sizes = slices, rows, columns, climb, step
        constants = channels, wide, units, hidden, STRIP, EPSILON
        _step[grid](source, target, turns, *weights, *sizes, *constants, num_warps=WARPS)
        source = target
    return source.to(state.dtype)


@triton.jit
def _in_plane(plane, taps, cell, valid, rows, columns, channels, wide):  # type: ignore[no-untyped-def]
    """Each cell's own channels, and the weighted sum of its 3 x 3 neighborhood."""
    lane = tl.arange(0, wide)[None, :]
    row, column = cell // columns, cell % columns
    around = tl.zeros((cell.shape[0], wide), tl.float16)
    own = around
    for tap in tl.static_range(9):
        down, right = tap // 3 - 1, tap % 3 - 1
        inside = (row + down >= 0) & (row + down < rows)
        inside &= valid & (column + right >= 0) & (column + right < columns)
        place = plane + (cell + down * columns + right) * channels + lane
        values = tl.load(place, inside & (lane < channels), 0.0)
        around += values * tl.load(taps + tap * wide + lane)
        if tap == 4:
            own = values
    return own, around


@triton.jit(do_not_specialize=["slices", "rows", "columns", "climb", "step"])
def _step(  # type: ignore[no-untyped-def]
    source, target, turns, in_plane, across, first, bias, second,
    slices, rows, columns, climb, step,
    channels: tl.constexpr, wide: tl.constexpr, units: tl.constexpr, hidden: tl.constexpr,
    strip: tl.constexpr, epsilon: tl.constexpr,
):  # fmt: skip
    run, area = tl.program_id(2).to(tl.int64), rows * columns
    cell = tl.program_id(0) * strip + tl.arange(0, strip)[:, None]
    lane, unit = tl.arange(0, wide), tl.arange(0, hidden)
    taps, valid, bottom = in_plane + run * 9 * wide, cell < area, tl.program_id(1) * climb
    from_self = tl.load(first + lane[:, None] * hidden + unit[None, :])
    from_around = tl.load(first + (wide + lane[:, None]) * hidden + unit[None, :])
    update = tl.load(second + unit[:, None] * wide + lane[None, :])
    start = tl.broadcast_to(tl.load(bias + unit[None, :]).to(tl.float32), (strip, hidden))
    lower, same, upper = (
        tl.load(across + lane[None, :]),
        tl.load(across + wide + lane[None, :]),
        tl.load(across + 2 * wide + lane[None, :]),
    )
    size = area * channels
    plane = source + (run * slices + bottom) * size
    _, below = _in_plane(
        plane - size,
        taps,
        cell,
        cell < tl.where(bottom > 0, area, 0),
        rows,
        columns,
        channels,
        wide,
    )
    own, level = _in_plane(plane, taps, cell, valid, rows, columns, channels, wide)
    for index in range(bottom, tl.minimum(bottom + climb, slices)):
        plane += size
        more = cell < tl.where(index + 1 < slices, area, 0)
        following, above = _in_plane(plane, taps, cell, more, rows, columns, channels, wide)
        around = below * lower + level * same + above * upper
        values = tl.dot(around, from_around, tl.dot(own, from_self, start))
        scale = tl.rsqrt(tl.sum(values * values, 1, keep_dims=True) / units + epsilon)
        change = tl.dot(tl.maximum(values, 0.0).to(tl.float16), update)
        flat = (run * slices + index) * area
        turn = tl.load(turns + flat + cell, valid, 0)
        fires = (turn != 0) & ((((turn >> (step // 2 % 30)) ^ step) & 1) == 1)
        after = own + (change * tl.where(fires, scale, 0.0)).to(tl.float16)
        place = target + flat * channels + cell * channels + lane[None, :]
        tl.store(place, after, valid & (lane[None, :] < channels))
        own, below, level = following, level, above
