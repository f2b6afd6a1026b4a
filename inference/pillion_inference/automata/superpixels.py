"""SLIC (Achanta et al., 2012) on a batch, on whichever device holds it."""

import torch
from torch import Tensor
from torch.nn import functional

ROUNDS = 2


@torch.no_grad()
def superpixels(guide: Tensor, side: float, compactness: float) -> Tensor:
    """A number for each cell of (batch, slice, row, column, feature). One slice is treated as 2D.

    Centres start as the means of blocks. A cell joins the nearest, by place and features, among
    those of its own and the touching blocks.
    """
    shape, device = guide.shape[1:4], guide.device
    sides = [min(round(side), size) for size in shape]
    blocks = [-(-size // one) for size, one in zip(shape, sides, strict=True)]
    # Cells past the edge repeat those on it.
    axes = [
        torch.arange(count * one, device=device).clamp_max(size - 1)
        for count, one, size in zip(blocks, sides, shape, strict=True)
    ]
    places = torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1) / side
    values = guide[:, axes[0]][:, :, axes[1]][:, :, :, axes[2]].float() / compactness
    points = torch.cat([values, places.expand(len(guide), -1, -1, -1, -1)], dim=-1)
    split = [n for pair in zip(blocks, sides, strict=True) for n in pair]
    points = points.view(len(guide), *split, -1).permute(0, 1, 3, 5, 2, 4, 6, 7)
    points = points.flatten(4, 6).flatten(1, 3)  # batch, block, cell, dimension
    touching = _touching(blocks, device)
    firsts = torch.arange(len(guide), device=device).view(-1, 1, 1) * len(touching)
    with torch.autocast(device.type, enabled=False):
        centres = points.mean(dim=2)
        for round_ in range(ROUNDS):
            near = centres[:, touching]
            closeness = (2 * points) @ near.mT - near.square().sum(dim=-1)[:, :, None]
            numbers = touching.expand(len(guide), -1, -1).gather(2, closeness.max(dim=-1).indices)
            if round_ + 1 < ROUNDS:
                means, sizes = pool(
                    points.flatten(0, 2), (numbers + firsts).flatten(), centres[..., 0].numel()
                )
                centres = torch.where(sizes[:, None] > 0, means, centres.flatten(0, 1)).view_as(
                    centres
                )
    numbers = numbers.view(len(guide), *blocks, *sides).permute(0, 1, 4, 2, 5, 3, 6)
    return numbers.reshape(len(guide), *map(len, axes))[:, : shape[0], : shape[1], : shape[2]]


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


def _touching(blocks: list[int], device: torch.device) -> Tensor:
    """(block, neighbor). At an edge, a block stands in for those that are missing."""
    numbers = torch.arange(blocks[0] * blocks[1] * blocks[2], device=device).view(1, *blocks)
    reach = [int(count > 1) for count in blocks]
    padding = [n for one in reach[::-1] for n in (one, one)]
    windows = functional.pad(numbers.float(), padding, "replicate")[0].long()
    for axis, one in enumerate(reach):
        windows = windows.unfold(axis, 2 * one + 1, 1)
    return windows.flatten(3).flatten(0, 2)
