"""Each fused back end, against the plain PyTorch step with the same cells firing."""

import os
import subprocess
import sys

import pytest
import torch

from pillion_inference.analyses.head import features, find_head
from pillion_inference.automata import kernels
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.kernels import cpu
from pillion_inference.automata.kernels.rule import Rule
from pillion_inference.automata.nca import Automaton
from pillion_inference.automata.shape_guidance import ShapeGuidance, Shapes
from pillion_inference.models.library import Library
from pillion_inference.resampling import Grid
from tests.support.studies import head

SIZES = [(24, 64, False, (5, 7, 11)), (48, 96, True, (1, 9, 10)), (8, 20, False, (2, 1, 3))]


@torch.inference_mode()
def relative_error(run_steps, channels, hidden, planar, shape, device="cpu"):
    """Of the change that four steps make in two runs, of which the second is mirrored."""
    torch.manual_seed(0)
    automaton = Automaton(channels=channels, inputs=3, hidden=hidden, steps=4, planar=planar)
    torch.nn.init.normal_(automaton.update.weight, std=0.2)
    start = torch.randn(2, *shape, channels)
    turns = torch.randint(kernels.ALIVE, 2**31 - 1, (2, *shape)).int() * (
        torch.rand(2, *shape) < 0.8
    )
    wanted = []
    for state, own, mirror in zip(start[:, None], turns[:, None], ([], [3]), strict=True):
        state, own = state.flip(mirror), own.flip(mirror)
        for step in range(automaton.steps):
            state = automaton.step(state, kernels.fires(own, step).flatten().nonzero()[:, 0])
        wanted.append(state.flip(mirror))
    rule = Rule.of(automaton.to(device), torch.tensor([False, True], device=device))
    found = run_steps(rule, start.to(device), turns.to(device), automaton.steps).cpu()
    assert torch.allclose(found[turns == 0], start[turns == 0], rtol=1e-3, atol=1e-6)
    return float((found - torch.cat(wanted)).norm() / (torch.cat(wanted) - start).norm())


def test_every_living_cell_fires_once_in_two_steps():
    turns = torch.randint(kernels.ALIVE, 2**31 - 1, (4000,)).int() * (torch.arange(4000) > 0)
    for step in (0, 6, 70):
        first, second = kernels.fires(turns, step), kernels.fires(turns, step + 1)
        assert torch.equal(first ^ second, turns != 0) and 1900 < first.sum() < 2100


@pytest.mark.parametrize("sizes", SIZES)
def test_the_numba_step_equals_the_plain_one(sizes):
    assert relative_error(cpu.run_steps, *sizes) < 1e-5


@pytest.mark.slow
def test_the_triton_step_equals_the_plain_one_in_its_interpreter():
    check = (
        "from pillion_inference.automata.kernels import gpu\n"
        "from tests.test_kernels import SIZES, relative_error\n"
        "for gpu.BUSY_PROGRAMS, sizes in zip((6, 4096, 1), SIZES):\n"
        "    print(relative_error(gpu.run_steps, *sizes))"
    )
    told = subprocess.check_output(
        [sys.executable, "-c", check], env=os.environ | {"TRITON_INTERPRET": "1"}
    )
    assert [float(error) < 5e-3 for error in told.split()] == [True] * len(SIZES)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("sizes", [*SIZES, (16, 64, False, (70, 90, 110))])
def test_the_triton_step_equals_the_plain_one_on_a_gpu(sizes):
    from pillion_inference.automata.kernels import gpu

    assert relative_error(gpu.run_steps, *sizes, device="cuda") < 5e-3


@pytest.mark.parametrize("attention", [False, True])
@torch.inference_mode()
def test_shape_guidance_corrects_a_state_as_it_does_in_training(attention):
    torch.manual_seed(0)
    block = ShapeGuidance(
        Shapes(side=4, compactness=0.5, attention=attention), channels=8, inputs=2, hidden=16
    )
    for parameter in block.parameters():
        torch.nn.init.normal_(parameter)
    state, alive = torch.randn(2, 5, 9, 16, 8), torch.rand(2, 5, 9, 16) < 0.7
    found = block.correct(state.clone(), alive, block.divide(state))
    torch.testing.assert_close(found, block(state, alive)[0], atol=1e-3, rtol=1e-3)


def test_runs_keep_near_candidates_and_do_not_depend_on_the_number_of_cores(monkeypatch):
    model, living, real = Library(torch.device("cpu")).outliner("brain-flair"), [], kernels.run
    voxels = torch.from_numpy(head().voxels).float()
    found = find_head(voxels, Grid(head().voxels.shape, head().affine))

    def counted(automaton, state, turns, mirrored):
        living.append(turns[0].count_nonzero())
        return real(automaton, state, turns, mirrored)

    monkeypatch.setattr(kernels, "run", counted)
    results = []
    for cores in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda cores=cores: cores)
        results.append(ensemble(model.automaton, features(found.image, found.depth), 3))
    torch.testing.assert_close(*results, atol=1e-3, rtol=0)
    assert (results[0][0] > 0.5).sum() < living[3] < 0.15 * (found.depth > 0).sum()
