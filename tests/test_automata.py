import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from pillion_inference.automata.fuzzy import Sugeno
from pillion_inference.automata.nca import Automaton
from pillion_inference.automata.shape_guidance import (
    ShapeGuidance,
    Shapes,
)
from pillion_inference.automata.superpixels import pool, superpixels, unpool
from pillion_inference.models.folders import SHIPPED
from pillion_inference.models.outliners import load_model
from pillion_inference.resampling import Grid, resample, scaling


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
    after = automaton(state, alive)
    assert torch.equal((after != state).any(dim=-1), alive)
    assert torch.equal(after[..., :2], state[..., :2])


@given(st.tuples(*[st.floats(0.4, 3.5)] * 3), st.tuples(*[st.floats(6, 9)] * 3))
def test_resampling_keeps_a_ramp_in_place(spacing, offset):
    def ramp(grid):
        points = grid.affine[:3, :3] @ np.indices(grid.shape).reshape(3, -1) + grid.affine[:3, 3:]
        return torch.from_numpy([1, 2, -3] @ points).reshape(grid.shape)

    source, target = Grid((29, 30, 31), np.eye(4)), Grid((3, 4, 5), scaling(spacing, offset))
    torch.testing.assert_close(resample(ramp(source), source, target), ramp(target))


@pytest.mark.parametrize("slices", [1, 12])
@pytest.mark.parametrize("outlier", [1, 50])
def test_superpixels_keep_to_one_side_of_an_edge(slices, outlier):
    z, y, x = np.indices((slices, 36, 36))
    ball = torch.from_numpy((z - slices // 2) ** 2 + (y - 16) ** 2 + (x - 19) ** 2 < 100)
    image = ball.float()
    image[slices // 2, 16, 19] = outlier
    numbers = superpixels(image[None, ..., None], 4, 0.2).flatten()
    shares, sizes = pool(ball.float().view(-1, 1), numbers, int(numbers.max()) + 1)
    assert (sizes > 0).sum() > 50
    assert torch.equal(unpool(shares, numbers).view_as(ball), ball.float())


@pytest.mark.parametrize("attention", [False, True])
def test_shape_guidance_pools_the_living_cells_of_one_sample(attention):
    torch.manual_seed(0)
    shapes = Shapes(side=4, compactness=0.5, attention=attention)
    block = ShapeGuidance(shapes, channels=8, inputs=2, hidden=16)
    state, alive = torch.randn(2, 1, 16, 16, 8), torch.rand(2, 1, 16, 16) < 0.7
    after, shaped = block(state, alive)
    assert torch.equal(after, state)  # so that it can be added to a trained automaton
    torch.testing.assert_close(shaped[1][alive[1]].sum(dim=0), state[1][alive[1]].sum(dim=0))

    for parameter in block.parameters():
        torch.nn.init.normal_(parameter)
    after, _ = block(state, alive)
    assert torch.equal((after != state).any(dim=-1), alive)
    assert torch.equal(after[..., :2], state[..., :2])
    torch.testing.assert_close(block(state[1:], alive[1:])[0], after[1:], atol=1e-3, rtol=1e-3)


def test_the_sugeno_output_is_the_weighted_mean_of_its_rules():
    torch.manual_seed(0)
    system = Sugeno([(0, 1), (-1, 2)])
    torch.nn.init.normal_(system.consequents)
    x = torch.tensor([0.3, 1.4])
    degrees = (-0.5 * ((x[:, None] - system.centres) / system.log_widths.exp()) ** 2).exp()
    strengths = torch.stack([a * b for a in degrees[0] for b in degrees[1]])
    outputs = system.consequents[:, :2] @ x + system.consequents[:, 2]
    torch.testing.assert_close(system(x), (strengths * outputs).sum() / strengths.sum())


def test_the_fuzzy_automaton_cleans_any_mask():
    refiner = load_model(SHIPPED / "brain-fuzzy", torch.device("cpu")).automaton.automaton
    y, x = np.indices((48, 48))
    disc = torch.from_numpy((y - 22) ** 2 + (x - 25) ** 2 < 200)
    speckled = disc ^ (torch.rand(48, 48, generator=torch.manual_seed(0)) < 0.08)
    refined = refiner(speckled.float(), disc.float()) > 0.5
    assert (refined != disc).sum() < 0.15 * (speckled != disc).sum()
