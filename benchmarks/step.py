"""One NCA step, and one of training, beside the published one: `python -m benchmarks.step`.

Both have 16 channels, 64 hidden units and a kernel 3 wide. It uses a GPU if there is one.
"""

import statistics
import time

import torch
from torch import nn

from pillion_inference.automata import kernels
from pillion_inference.automata.nca import Automaton
from pillion_inference.models.folders import best_device
from pillion_inference.training.trainer import mixed_precision

CHANNELS, HIDDEN = 16, 64
DEVICE = best_device()
GPU = DEVICE.type == "cuda"
STEPS, TRAINING_STEPS = 40, 4


class Published(nn.Module):
    """M3D-NCA's step: dense and eager, with batch norm."""

    def __init__(self):
        super().__init__()
        self.perceive = nn.Conv3d(
            CHANNELS, CHANNELS, 3, 1, 1, groups=CHANNELS, padding_mode="reflect"
        )
        self.first, self.second = nn.Linear(2 * CHANNELS, HIDDEN), nn.Linear(HIDDEN, CHANNELS)
        self.norm = nn.BatchNorm3d(HIDDEN, track_running_stats=False)

    def forward(self, state, steps):
        for _ in range(steps):
            planes = state.movedim(-1, 1)
            hidden = self.first(torch.cat([planes, self.perceive(planes)], dim=1).movedim(1, -1))
            change = self.second(self.norm(hidden.movedim(-1, 1)).movedim(1, -1).relu())
            state = state + change * (torch.rand_like(state[..., :1]) < 0.5)
        return state


def seconds(work, repeats=5):
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        torch.cuda.synchronize() if GPU else None
        times.append(time.perf_counter() - started)
    return statistics.median(times[1:])


def ours(steps):
    automaton = Automaton(channels=CHANNELS, inputs=1, hidden=HIDDEN, steps=steps)
    nn.init.normal_(automaton.update.weight, std=0.01)
    return automaton.to(DEVICE)


@torch.inference_mode()
def inference(shape):
    state, published = torch.randn(*shape, CHANNELS, device=DEVICE), Published().to(DEVICE)
    turns = torch.randint(kernels.ALIVE, 2**31 - 1, shape, device=DEVICE).int()
    automaton, mirrored = ours(STEPS), torch.zeros(shape[0], dtype=torch.bool, device=DEVICE)
    dense = seconds(lambda: published(state, 2), 3) / 2
    fused = seconds(lambda: kernels.run(automaton, state, turns, mirrored)) / STEPS
    if GPU:  # to read and write the state once, in half precision, and read who fires
        large = torch.randn(2**28, dtype=torch.half, device=DEVICE)
        rate = 2 * large.nbytes / seconds(lambda: [large.clone() for _ in range(10)]) * 10
        limit = f"{fused / (turns.numel() * (4 * CHANNELS + 4) / rate):.2f} times the floor"
    else:  # half of the cells fire, and each weight costs two operations
        square = torch.randn(2048, 2048)
        rate = 2 * 2048**3 / seconds(lambda: square @ square, 3)
        own = turns.numel() * (3 * CHANNELS * HIDDEN + 27 * CHANNELS) / fused
        limit = f"{own / rate:.0%} of a large matrix product's {rate / 1e9:.0f} GFLOP/s"
    return dense, fused, limit


def training(shape):
    state = torch.randn(*shape, CHANNELS, device=DEVICE)
    alive = torch.ones(shape, dtype=torch.bool, device=DEVICE)
    published, automaton = Published().to(DEVICE), ours(TRAINING_STEPS)

    def learn():
        with mixed_precision(DEVICE):
            start = state.bfloat16() if torch.is_autocast_enabled(DEVICE.type) else state
            after = automaton(start, alive)
        after.float().square().mean().backward()

    dense = seconds(lambda: published(state, TRAINING_STEPS).square().mean().backward(), 3)
    return dense / TRAINING_STEPS, seconds(learn) / TRAINING_STEPS, ""


def main():
    print(torch.cuda.get_device_name() if GPU else f"{torch.get_num_threads()} CPU threads")
    print("| Step | Cells | Published, ns a cell | Pillion | Times faster | |")
    large = (8, 96, 128, 128) if GPU else (2, 64, 80, 80)
    patches = (8, 64, 64, 64) if GPU else (2, 32, 48, 48)
    for measure, shape in ((inference, (8, 14, 28, 24)), (inference, large), (training, patches)):
        dense, fused, limit = measure(shape)
        each = (f"{one / torch.Size(shape).numel() * 1e9:.3g}" for one in (dense, fused))
        row = measure.__name__, "x".join(map(str, shape)), *each, f"{dense / fused:.1f}", limit
        print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
