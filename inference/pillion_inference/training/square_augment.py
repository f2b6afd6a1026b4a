"""Random variants of a batch of squares, made on the device that learns from them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.models.classifiers import Variation
from pillion_inference.windows import closer_frames, resized

CLOSE_SHARE = 0.5  # of the windows, for a model that takes a closer look
CROP = 0.92  # the usual window's side, over the square's


def random_frames(lesions: Tensor, variation: Variation, *, closer_look: bool) -> Tensor:
    """Turned, mirrored, stretched and moved windows, for lesions of (batch, row, column)."""
    count, device = len(lesions), lesions.device
    angle = (torch.rand(count, device=device) * 2 - 1) * math.radians(variation.turn)
    turn = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    noise = torch.randn(count, 5, device=device)
    stretch = CROP * (noise[:, :1] * variation.zoom + noise[:, 1:3] * 0.06).exp()
    stretch[:, 0] *= torch.randint(2, (count,), device=device) * 2 - 1
    frames = torch.cat([turn * stretch[:, None], noise[:, 3:, None] * 0.07], dim=2)
    if not closer_look:
        return frames
    near = closer_frames(lesions)
    close = near[:, :, :2] @ frames + functional.pad(near[:, :, 2:], (2, 0))
    return torch.where(_chance(frames, CLOSE_SHARE), close, frames)


def retoned(pictures: Tensor, variation: Variation) -> Tensor:
    """Other sharpness, local contrast, tone curve, color and noise."""
    side = pictures.shape[-1]
    soft = functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
    pictures = pictures.lerp(soft, _chance(pictures, 0.5) * _uniform(pictures, -1.2, 1))
    broad = resized(functional.adaptive_avg_pool2d(pictures, 8), side)
    broad = broad - broad.mean(dim=(2, 3), keepdim=True)
    pictures = pictures - broad * _chance(pictures, 0.4) * _uniform(pictures, -0.2, 0.5)
    density = -pictures.clamp(0.004, 1).log()
    if pictures.shape[1] == 1:
        density = density * _uniform(pictures, -0.5, 0.5).exp()
    else:
        # Pigments add in optical density, so mixing there gives likely colors.
        mixing = torch.randn(len(pictures), 3, 4, device=pictures.device) * variation.color
        shift = mixing[:, :, 3, None, None] / 3 + _uniform(pictures, -0.15, 0.15)
        density = density + torch.einsum("bij,bjrc->birc", mixing[:, :, :3] / 2, density)
        density = density * _uniform(pictures, -0.25, 0.25).exp() + shift
    noise = torch.randn_like(pictures) * _chance(pictures, 0.3) * _uniform(pictures, 0, 0.025)
    return ((-density).exp() + noise).clamp(0, 1)


def _uniform(batch: Tensor, low: float, high: float) -> Tensor:
    return batch.new_empty(len(batch), *[1] * (batch.ndim - 1)).uniform_(low, high)


def _chance(batch: Tensor, share: float) -> Tensor:
    return _uniform(batch, 0, 1) < share
