import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from pillion_inference.analyses.head import features, find_head
from pillion_inference.automata.nca import Automaton
from pillion_inference.models import SHIPPED, load_model
from pillion_inference.resampling import Grid, resample, scaling
from tests.support.studies import head


@pytest.fixture
def automaton():
    torch.manual_seed(0)
    automaton = Automaton(channels=8, inputs=2, hidden=16, steps=2).double()
    torch.nn.init.normal_(automaton.update.weight)
    return automaton


def dense_step(automaton, state, fires):
    """The step as the paper has it: a 3D convolution, every cell computed, then a mask."""
    kernel = automaton.across.weight[..., None] * automaton.in_plane.weight[:, :, None]
    around = functional.conv3d(state.movedim(-1, 1), kernel, padding=1, groups=8).movedim(1, -1)
    hidden = automaton.from_self(state) + automaton.from_around(around)
    change = automaton.update(functional.layer_norm(hidden, (16,)).relu())
    return state + functional.pad(change, (2, 0)) * fires[..., None]


def test_the_sparse_step_and_its_gradients_equal_the_dense_one(automaton):
    state = torch.randn(2, 3, 4, 5, 8, dtype=torch.float64, requires_grad=True)
    fires = torch.rand(2, 3, 4, 5) < 0.5
    sparse = automaton.step(state, fires.flatten().nonzero()[:, 0])
    dense = dense_step(automaton, state, fires)
    torch.testing.assert_close(sparse, dense)
    wrt = [state, *automaton.parameters()]
    gradients = [torch.autograd.grad(one.square().sum(), wrt) for one in (sparse, dense)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("share", [0, 0.002, 0.5, 1])
def test_exactly_the_living_cells_change_and_the_image_never(automaton, share):
    state = torch.randn(1, 9, 10, 11, 8, dtype=torch.float64)
    alive = torch.rand(1, 9, 10, 11) < share
    after = automaton(state, alive, torch.Generator())
    assert torch.equal((after != state).any(dim=-1), alive)
    assert torch.equal(after[..., :2], state[..., :2])


def test_the_finest_level_runs_only_around_candidates():
    model = load_model(SHIPPED / "brain-flair", torch.device("cpu")).automaton
    living = []
    model.automata[-1].register_forward_pre_hook(lambda _, given: living.append(given[1].sum()))
    found = find_head(
        torch.from_numpy(head().voxels).float(), Grid(head().voxels.shape, head().affine)
    )
    probability = model.segment(features(found.image, found.depth), torch.Generator())
    assert (probability > 0.5).sum() < living[0] < 0.15 * (found.depth > 0).sum()


@given(st.tuples(*[st.floats(0.4, 3.5)] * 3), st.tuples(*[st.floats(6, 9)] * 3))
def test_resampling_keeps_a_ramp_in_place(spacing, offset):
    def ramp(grid):
        points = grid.affine[:3, :3] @ np.indices(grid.shape).reshape(3, -1) + grid.affine[:3, 3:]
        return torch.from_numpy([1, 2, -3] @ points).reshape(grid.shape)

    source, target = Grid((29, 30, 31), np.eye(4)), Grid((3, 4, 5), scaling(spacing, offset))
    torch.testing.assert_close(resample(ramp(source), source, target), ramp(target))
