"""Square windows on a batch of square pictures.

A frame (2, 3) maps a window's x and y to its picture's. Both run from -1 to 1.
"""

import torch
from torch import Tensor
from torch.nn import functional

CLOSER_CONTEXT = 1.6  # the side of a closer look, over the lesion's
SMALLEST_WINDOW = 0.3  # of the picture's side


def resized(pictures: Tensor, side: int) -> Tensor:
    return functional.interpolate(pictures, (side, side), mode="bilinear", antialias=True)


def inverted(frames: Tensor) -> Tensor:
    turn = frames[:, :, :2].inverse()
    return torch.cat([turn, -turn @ frames[:, :, 2:]], dim=2)


def window(pictures: Tensor, frames: Tensor, side: int, padding: str = "zeros") -> Tensor:
    steps = (torch.arange(side, device=frames.device) + 0.5) * 2 / side - 1
    across, down, shift = frames[:, None, None].unbind(-1)
    points = steps[:, None] * across + steps[:, None, None] * down + shift
    return functional.grid_sample(pictures, points, padding_mode=padding, align_corners=False)


def closer_frames(lesions: Tensor) -> Tensor:
    """A square about the lesion in each of (batch, row, column), and inside the picture."""
    mass = lesions * (lesions >= lesions.amax(dim=(1, 2), keepdim=True) / 2) + 1e-9
    steps = (torch.arange(mass.shape[1], device=mass.device) + 0.5) * 2 / mass.shape[1] - 1
    shares = torch.stack([mass.sum(dim=1), mass.sum(dim=2)], dim=1)
    shares = shares / shares.sum(dim=2, keepdim=True)
    centre = (shares * steps).sum(dim=2)
    # A disc's radius is twice its standard deviation.
    radius = 2 * (shares * (steps - centre[..., None]).square()).sum(dim=2).amax(dim=1).sqrt()
    half = (CLOSER_CONTEXT * radius).clamp(SMALLEST_WINDOW, 1)[:, None]
    centre = centre.clamp(half - 1, 1 - half)
    return torch.cat([torch.diag_embed(half.expand(-1, 2)), centre[..., None]], dim=2)
