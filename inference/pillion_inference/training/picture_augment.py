"""Random variants of a 2D picture: other positions, other machines."""

import math

import numpy as np
import torch
from monai.transforms.compose import Compose
from monai.transforms.intensity.array import (
    RandGaussianNoise,
    RandScaleIntensity,
    RandShiftIntensity,
)
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.views import standardize


class PictureAugmenter:
    """`upright` pictures, such as ultrasound with its skin at the top, are barely turned."""

    def __init__(self, random: np.random.Generator, *, upright: bool) -> None:
        self.random, self.upright = random, upright
        self._exposure = Compose(
            [
                RandScaleIntensity((-0.25, 0.3), prob=0.8),
                RandShiftIntensity(0.4, prob=0.8),
                RandGaussianNoise(prob=0.3, std=0.12),
            ]
        ).set_random_state(int(random.integers(2**31)))

    def points(self, centre: Tensor, side: float, size: int) -> Tensor:
        """Where each of size x size pixels looks: a turned, bent square about `centre`."""
        angle = self.random.normal(0, 0.12 if self.upright else 0.35)
        cos, sin = math.cos(angle), math.sin(angle)
        stretch = np.exp(self.random.normal(0, 0.1, 2)) * self.random.choice([-1, 1], 2)
        if self.upright:
            stretch[0] = abs(stretch[0])
        matrix = torch.tensor(np.array([[cos, -sin], [sin, cos]]) * stretch, dtype=torch.float32)
        steps = (torch.arange(size) + 0.5) / size - 0.5
        square = torch.stack(torch.meshgrid(steps, steps, indexing="ij"), dim=-1)
        return (square + self.bend(size, self.random.uniform(0, 0.02))) @ matrix.T * side + centre

    def bend(self, size: int, deviation: float) -> Tensor:
        """A smooth random displacement of size x size points."""
        knots = torch.randn(1, 2, 4, 4) * deviation
        return functional.interpolate(knots, (size, size), mode="bilinear")[0].movedim(0, -1)

    def retone(self, image: Tensor, tones: Tensor) -> Tensor:
        """Vary sharpness, local contrast, the tone curve and noise, and standardize."""
        if self.random.random() < 0.5:
            image = image.lerp(_blur(image), self.random.uniform(-1.2, 1))
        if self.random.random() < 0.3:
            broad = functional.avg_pool2d(image[None, None], 16, ceil_mode=True)
            broad = functional.interpolate(broad, image.shape, mode="bilinear")[0, 0]
            image = image.lerp(broad, self.random.uniform(-0.6, 0.2))
        gamma = math.exp(self.random.normal(0, 0.35))
        seen = standardize(image.clamp_min(0) ** gamma, tones**gamma)
        return torch.as_tensor(self._exposure(seen[None])[0]).as_subclass(Tensor)


def sample(picture: Tensor, points: Tensor, mode: str = "bilinear") -> Tensor:
    """A picture's values at (..., row and column); its corner is at 0, 0."""
    unit = (points * 2 / torch.tensor(picture.shape) - 1).flip(-1)
    values = functional.grid_sample(
        picture[None, None].float(), unit[None], mode, align_corners=False
    )
    return values[0, 0]


def _blur(image: Tensor) -> Tensor:
    return functional.avg_pool2d(image[None], 3, 1, 1, count_include_pad=False)[0]
