"""Shape-guided segmentation (SGS): cells share their state within superpixels."""

import torch
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from pillion_inference.automata.superpixels import pool, superpixels, unpool

HEADS = 4


class Shapes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: PositiveFloat  # of a superpixel, in cells
    compactness: PositiveFloat  # the difference in brightness that counts as much as one side
    guides: PositiveInt = 1  # how many of the first features SLIC looks at
    attention: bool = False


class ShapeGuidance(nn.Module):
    """Pools a state over superpixels, and lets each cell correct itself by its superpixel's."""

    def __init__(self, shapes: Shapes, *, channels: int, inputs: int, hidden: int) -> None:
        super().__init__()
        self.shapes, self.inputs = shapes, inputs
        self.attention = _Attention(channels) if shapes.attention else None
        self.from_self = nn.Linear(channels, hidden)
        self.from_shape = nn.Linear(channels, hidden, bias=False)
        self.update = nn.Linear(hidden, channels - inputs, bias=False)
        nn.init.zeros_(self.update.weight)

    def divide(self, image: Tensor) -> Tensor:
        return superpixels(
            image[..., : self.shapes.guides], self.shapes.side, self.shapes.compactness
        )

    def forward(self, state: Tensor, alive: Tensor) -> tuple[Tensor, Tensor]:
        """The corrected state, and the unpooled one, for the classifier that they share."""
        cells, (numbers, count) = state.flatten(0, 3), _apart(self.divide(state), alive)
        shaped = unpool(self._shapes(*pool(cells, numbers, len(state) * count), count), numbers)
        change = self._change(self.from_self(cells).addmm(shaped, self.from_shape.weight.T))
        return state + change.view_as(state) * alive[..., None], shaped.view_as(state)

    def correct(self, state: Tensor, alive: Tensor, divided: Tensor) -> Tensor:
        """The same corrected state, for inference: in place, and with little work on dead cells."""
        cells, (numbers, count) = state.view(-1, state.shape[-1]), _apart(divided, alive)
        living = alive.flatten().nonzero()[:, 0]
        own, numbers = cells.index_select(0, living), numbers[living]
        pooled, sizes = pool(own, numbers, len(state) * count)
        if self.attention:  # it also sees the dead cells' superpixel
            dead = (~alive).flatten(1)[:, None].to(state.dtype)
            sizes[count - 1 :: count] = dead.sum(dim=(1, 2), dtype=torch.float32).long()
            pooled[count - 1 :: count] = (dead @ state.flatten(1, 3))[:, 0]
            pooled[count - 1 :: count] /= sizes[count - 1 :: count, None].clamp_min(1)
        shaped = self.from_shape(self._shapes(pooled, sizes, count)) + self.from_self.bias
        hidden = shaped.index_select(0, numbers).addmm_(own, self.from_self.weight.T)
        cells.index_copy_(0, living, own.add_(self._change(hidden)))
        return state

    def _shapes(self, pooled: Tensor, sizes: Tensor, count: int) -> Tensor:
        if self.attention:
            pooled = self.attention(pooled.unflatten(0, (-1, count)), sizes.view(-1, count))
        return pooled.flatten(0, -2)

    def _change(self, hidden: Tensor) -> Tensor:
        hidden = functional.layer_norm(hidden, hidden.shape[1:]).relu_()
        return functional.linear(hidden, functional.pad(self.update.weight, (0, 0, self.inputs, 0)))


def _apart(numbers: Tensor, alive: Tensor) -> tuple[Tensor, int]:
    """Flat numbers that no two samples share, and how many each has.

    Dead cells go to a spare superpixel, the last, so that air does not dilute tissue.
    """
    count = int(numbers.max()) + 2
    firsts = torch.arange(len(alive), device=alive.device).view(-1, 1, 1, 1) * count
    return (torch.where(alive, numbers, count - 1) + firsts).flatten(), count


class _Attention(nn.Module):
    """Every superpixel looks at every other, which no cell's neighborhood reaches."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, 3 * channels)
        self.update = nn.Linear(channels, channels, bias=False)
        nn.init.zeros_(self.update.weight)

    def forward(self, pooled: Tensor, sizes: Tensor) -> Tensor:
        projected = self.project(functional.layer_norm(pooled, pooled.shape[-1:]))
        query, key, value = projected.unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        seen = functional.scaled_dot_product_attention(
            query, key, value, (sizes > 0)[:, None, None]
        )
        changed: Tensor = pooled + self.update(seen.transpose(1, 2).flatten(2))
        return changed
