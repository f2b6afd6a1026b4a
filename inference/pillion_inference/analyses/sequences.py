"""A head's four MR sequences on one grid, as the model of a tumor's parts sees them."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from pillion_inference.analyses import Scan, UnusableImageError
from pillion_inference.analyses.head import CORE_DEPTH_MM, Head, upright_grid
from pillion_inference.resampling import Grid, resample

SEQUENCES = ("flair", "t1c", "t2", "t1")
SPACING_MM = 2.0


@dataclass(frozen=True)
class Stack:
    # Along the FLAIR's own axes, not the midline: turning would blur thin enhancing rims.
    grid: Grid
    images: Tensor  # in the order of SEQUENCES; 1 is the brain's median
    depth: Tensor
    spreads: Tensor  # of each sequence over the brain


def stack(volumes: Mapping[str, Scan], head: Head, tumor: Tensor) -> Stack:
    """`tumor` is a rough guess on the head's grid: a large one would skew the brain's values."""
    grid = upright_grid(volumes["flair"].grid, SPACING_MM)
    depth = resample(head.depth.cpu(), head.grid, grid)
    normal = (depth > CORE_DEPTH_MM) & (resample(tumor, head.grid, grid) < 0.2)
    images, spreads = [], []
    for name in SEQUENCES:
        values, source = volumes[name].image, volumes[name].grid
        image = resample(values - values.min(), source, grid)
        brain = image[normal & (image > 0)][::3]
        if len(brain) < 1000:
            raise UnusableImageError(f"the {name.upper()} series does not cover the brain")
        images.append(image / brain.median())
        spreads.append((brain / brain.median() - 1).abs().median().clamp_min(0.03))
    return Stack(grid, torch.stack(images), depth, torch.stack(spreads))


def features(images: Tensor, inside: Tensor, spreads: Tensor) -> Tensor:
    """Each sequence's contrast, the uptake of contrast agent, and where cells live."""
    # Halfway between the brain's own spread, which noise inflates, and a fixed one.
    scale = 6 * (spreads * 0.1).sqrt().view(-1, 1, 1, 1)
    uptake = 2 * (images[1] - images[3])
    return torch.cat([(images - 1) / scale, uptake[None], inside[None]]).clamp(-2, 4)
