"""Shape-guided segmentation (SGS): cells share their state within superpixels."""

import math

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt
from skimage.segmentation import slic
from torch import Tensor, nn
from torch.nn import functional

SLIC_ROUNDS = 3
HEADS = 4


class Shapes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: PositiveFloat  # of a superpixel, in cells
    compactness: PositiveFloat  # the difference in brightness that counts as much as one side
    guides: PositiveInt = 1  # how many of the first features SLIC looks at
    attention: bool = False


def superpixels(image: Tensor, shapes: Shapes) -> Tensor:
    """SLIC's number for each cell of (slice, row, column, feature). One slice is treated as 2D."""
    guide = image[..., : shapes.guides].detach().float().cpu().numpy()
    cells = guide.shape[:3]
    count = math.prod(max(1.0, size / shapes.side) for size in cells)
    numbers = slic(
        guide[0] if len(guide) == 1 else guide,
        n_segments=round(count),
        # SLIC first stretches the picture to 0..1, which must not change what counts as an edge.
        compactness=shapes.compactness / max(float(np.ptp(guide)), 1e-3),
        max_num_iter=SLIC_ROUNDS,
        convert2lab=False,
        enforce_connectivity=False,
        start_label=0,
    )
    return torch.from_numpy(numbers).view(cells).to(image.device)


def pool(cells: Tensor, numbers: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The mean of (cell, channel) over each of `count` superpixels, and their sizes."""
    sizes = torch.bincount(numbers, minlength=count)
    sums = cells.new_zeros(count, cells.shape[1], dtype=torch.float32)
    # Unlike index_add_, this adds in a fixed order on a GPU too.
    if cells.is_cuda:
        sums = sums.index_put((numbers,), cells.float(), accumulate=True)
    else:
        sums = sums.scatter_add(0, numbers[:, None].expand_as(cells), cells.float())
    return (sums / sizes.clamp_min(1)[:, None]).to(cells.dtype), sizes


def unpool(pooled: Tensor, numbers: Tensor) -> Tensor:
    """Spread each superpixel's channels back over its shape."""
    return pooled.float().gather(0, numbers[:, None].expand(-1, pooled.shape[1])).to(pooled.dtype)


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

    def forward(self, state: Tensor, alive: Tensor) -> tuple[Tensor, Tensor]:
        """The corrected state, and the unpooled one, for the classifier that they share."""
        numbers = torch.stack([superpixels(image, self.shapes) for image in state])
        # Dead cells go to a spare superpixel, so that air does not dilute tissue.
        count = int(numbers.max()) + 2
        firsts = torch.arange(len(state), device=state.device).view(-1, 1, 1, 1) * count
        numbers = (numbers.masked_fill(~alive, count - 1) + firsts).flatten()
        cells = state.flatten(0, 3)
        pooled, sizes = pool(cells, numbers, len(state) * count)
        if self.attention:
            pooled = self.attention(pooled.view(len(state), count, -1), sizes.view(-1, count))
        shaped = unpool(pooled.flatten(0, -2), numbers)
        hidden = self.from_self(cells).addmm(shaped, self.from_shape.weight.T)
        hidden = functional.layer_norm(hidden, hidden.shape[1:]).relu()
        change = functional.linear(
            hidden, functional.pad(self.update.weight, (0, 0, self.inputs, 0))
        )
        return state + change.view_as(state) * alive[..., None], shaped.view_as(state)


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
