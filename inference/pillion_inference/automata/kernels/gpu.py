"""The step in Triton, in half precision: one launch for all runs, one read and write of the state.

A program takes a strip of cells up through several slices. It keeps the in-plane sums of the last
three in registers, and so reads 9 neighbors of each cell and not 27.
"""

import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.kernels.rule import EPSILON, Rule

STRIP, WARPS, STAGES = 64, 4, 1
BUSY_PROGRAMS = 4096  # with fewer, a climb through many slices would leave the GPU idle
LONGEST_CLIMB = 32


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
    # Dead zeros follow every row, plane and run, so that no read or write needs a mask.
    pitch = columns + 1
    strips = triton.cdiv((rows + 1) * pitch + 1, STRIP)
    climb = min(max(runs * slices * strips // BUSY_PROGRAMS, 1), slices, LONGEST_CLIMB)

    def living(cells: Tensor) -> Tensor:
        lines: Tensor = cells[:, :slices, : rows * pitch].unflatten(2, (rows, pitch))
        return lines[:, :, :, :columns]

    shape = runs, slices + 1, strips * STRIP
    planes = state.new_zeros(2, runs * (slices + 1) + 4, shape[2], wide, dtype=weights[0].dtype)
    buffers = planes[:, 2:-2].unflatten(1, shape[:2]).unbind()
    living(buffers[0])[..., :channels] = state
    living(fires := turns.new_zeros(shape))[:] = turns
    grid, launched = (strips, triton.cdiv(slices, climb), runs), None
    for step in range(steps):
        arguments = (
            *(buffers[step % 2], buffers[1 - step % 2], fires, *weights),
            *(slices, shape[2], pitch, climb, step, wide, units, hidden, STRIP, STAGES, EPSILON),
        )
        if launched:  # finding the kernel again would take longer than a small step does
            launched[grid](*arguments)
        else:
            launched = _step[grid](*arguments, num_warps=WARPS * (1 + (wide > 32)))
    return living(buffers[steps % 2])[..., :channels].to(state.dtype)


@triton.jit
def _in_plane(cells, taps, pitch, wide):  # type: ignore[no-untyped-def]
    """Each cell's own channels, and the weighted sum of its 3 x 3 neighborhood."""
    own = tl.load(cells)
    around = own * taps[4]
    for tap in tl.static_range(9):
        if tap != 4:
            values = tl.load(cells + ((tap // 3 - 1) * pitch + tap % 3 - 1) * wide)
            around += values * taps[tap]
    return own, around


@triton.jit(do_not_specialize=["slices", "area", "pitch", "climb", "step"])
def _step(  # type: ignore[no-untyped-def]
    source, target, turns, in_plane, across, first, bias, second,
    slices, area, pitch, climb, step,
    wide: tl.constexpr, units: tl.constexpr, hidden: tl.constexpr,
    strip: tl.constexpr, stages: tl.constexpr, epsilon: tl.constexpr,
):  # fmt: skip
    run, bottom = tl.program_id(2), tl.program_id(1) * climb
    lane, unit = tl.arange(0, wide), tl.arange(0, hidden)
    from_self = tl.load(first + lane[:, None] * hidden + unit[None, :])
    from_around = tl.load(first + (wide + lane[:, None]) * hidden + unit[None, :])
    update = tl.load(second + unit[:, None] * wide + lane[None, :])
    start = tl.broadcast_to(tl.load(bias + unit[None, :]).to(tl.float32), (strip, hidden))
    taps = ()
    for tap in tl.static_range(9):
        taps += (tl.load(in_plane + (run * 9 + tap) * wide + lane[None, :]),)  # type: ignore[assignment]
    across += lane[None, :]
    lower, same, upper = tl.load(across), tl.load(across + wide), tl.load(across + 2 * wide)

    cell = (run * (slices + 1) + bottom).to(tl.int64) * area + tl.program_id(0) * strip
    block = tl.arange(0, strip)[:, None] * wide + lane[None, :]
    _own, below = _in_plane(source + (cell - area) * wide + block, taps, pitch, wide)
    own, level = _in_plane(source + cell * wide + block, taps, pitch, wide)
    partial = below * lower + level * same
    for _ in tl.range(bottom, tl.minimum(bottom + climb, slices), num_stages=stages):
        turn = tl.load(turns + cell + tl.arange(0, strip))
        following, above = _in_plane(source + (cell + area) * wide + block, taps, pitch, wide)
        values = tl.dot(partial + above * upper, from_around, tl.dot(own, from_self, start))
        scale = tl.rsqrt(tl.sum(values * values, 1) * (1 / units) + epsilon)
        fires = (turn != 0) & ((((turn >> (step // 2 % 30)) ^ step) & 1) == 1)
        change = tl.dot(tl.maximum(values, 0.0).to(tl.float16), update)
        change = (change * tl.where(fires, scale, 0.0)[:, None]).to(tl.float16)
        tl.store(target + cell * wide + block, own + change)
        own, partial, level = following, level * lower + above * same, above
        cell += area
