"""Random variants of labelled heads: other tumors, other shapes, other scanners."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.head import CORE_DEPTH_MM, MIN_SHAPE, RIM_MM


@dataclass(frozen=True)
class Sample:
    """A head on the model's grid. Nothing here changes its tensors in place."""

    image: Tensor
    depth: Tensor
    tumor: Tensor  # the share of each voxel


class Augmenter:
    def __init__(self, donors: Sequence[Sample], random: np.random.Generator) -> None:
        self.donors = [donor for donor in donors if donor.tumor.any()]
        self.random = random

    def __call__(self, sample: Sample) -> Sample:
        if self._chance(0.3):
            sample = self._heal(sample)
        # Without grafts, the look of the tumor-free scans alone would give the answer away.
        if self.donors and self._chance(0.15 if sample.tumor.any() else 0.65):
            sample = self._graft(sample)
        if sample.tumor.any() and self._chance(0.6):
            sample = self._change_contrast(sample)
        return self._rescan(self._reshape(sample))

    def _heal(self, sample: Sample) -> Sample:
        """Cover the tumor with the other hemisphere, where that is free of it."""
        if not sample.tumor.any():
            return sample
        cover = (_blur(sample.tumor, 3) * 6).clamp(max=1)
        if (cover * sample.tumor.flip(-1)).sum() > 30 or cover.sum() > 25_000:
            return sample
        image = sample.image.lerp(sample.image.flip(-1).roll(1, dims=1), cover)
        return Sample(image, sample.depth, torch.zeros_like(image))

    def _graft(self, host: Sample) -> Sample:
        """Copy another patient's tumor to about the same place in this head."""
        donor = self.donors[self.random.integers(len(self.donors))]
        both = torch.stack([donor.image, donor.tumor])
        if self._chance(0.5):
            both = both.flip(-1)
        zoom = self.random.uniform(0.9, 1.5)
        matrix = torch.tensor([[zoom, 0, self._normal(0.04)], [0, zoom, self._normal(0.1)]])
        both = _warp(both, _plane_grid(matrix, host.image.shape))
        image, tumor = _restack(both, len(host.image), zoom, self._normal(3))
        brain = ((host.depth - RIM_MM - 12) / 4).clamp(0, 1)
        if (tumor * brain).sum() < 0.8 * tumor.sum() or tumor.sum() < 200:
            return host
        cover = (_blur(tumor, 1) * 2).clamp(max=1) * brain
        return Sample(host.image.lerp(image, cover), host.depth, host.tumor.lerp(tumor, cover))

    def _change_contrast(self, sample: Sample) -> Sample:
        excess = (sample.image - 1).clamp_min(0) * (_blur(sample.tumor, 1) * 2).clamp(max=1)
        # Uneven, so that a faint part is learned as belonging to a bright one.
        change = self.random.uniform(-0.55, 0.3) + self._field(
            excess, 7, self.random.uniform(0, 0.4)
        )
        return replace(sample, image=sample.image + excess * change.clamp(-0.7, 0.7))

    def _reshape(self, sample: Sample) -> Sample:
        """Flip, turn, stretch and bend the head, and fit it to one common shape."""
        shape = sample.image.shape
        angle = math.radians(self._normal(2))
        zoom = math.exp(self._normal(0.1))
        across = zoom * math.exp(self._normal(0.05))
        along = zoom * math.exp(self._normal(0.05))
        matrix = torch.tensor(
            [
                [across * MIN_SHAPE[2] / shape[2], -math.sin(angle), self._normal(0.01)],
                [math.sin(angle), along * MIN_SHAPE[1] / shape[1], self._normal(0.04)],
            ]
        )
        if self._chance(0.5):
            matrix[:, 0] *= -1
        grid = _plane_grid(matrix, MIN_SHAPE)
        bend = functional.interpolate(torch.randn(1, 2, 5, 5), MIN_SHAPE[1:], mode="bicubic")
        grid = grid + bend.movedim(1, -1) * self.random.uniform(0, 0.035)
        volumes = _warp(torch.stack([sample.image, sample.depth, sample.tumor]), grid)
        if self._chance(0.4):
            volumes = _nod(volumes, self._normal(0.15))
        volumes = _restack(volumes, MIN_SHAPE[0], math.exp(self._normal(0.12)), self._normal(2))
        if self._chance(0.15):  # a scan that stops short
            cut = int(self.random.integers(6, 16))
            volumes[:, slice(None, cut) if self._chance(0.6) else slice(-cut, None)] = 0
        if self._chance(0.1):  # or that is cropped at the front or back
            cut = int(self.random.integers(12, 28))
            volumes[:, :, slice(None, cut) if self._chance(0.5) else slice(-cut, None)] = 0
        image, depth, tumor = volumes
        return Sample(image, depth * math.exp(self._normal(0.08)), tumor)

    def _rescan(self, sample: Sample) -> Sample:
        """Vary what differs between scanners: coil, contrast, fat signal, sharpness and noise."""
        image = sample.image
        if self._chance(0.7):
            image = image * self._field(image, 3, self.random.uniform(0, 0.15)).exp()
        if self._chance(0.15):  # slices that differ in brightness, and ghosts of a moving head
            image = image * torch.randn(len(image), 1, 1).mul(0.03).exp()
            ghost = image.roll(int(self.random.integers(-20, 20)), int(self.random.integers(1, 3)))
            image = image.lerp(ghost, self.random.uniform(0, 0.12))
        if self._chance(0.3):
            scalp = ((CORE_DEPTH_MM - 8 - sample.depth) / 4).clamp(0, 1) * (1 - sample.tumor)
            image = image * (1 + scalp * self.random.uniform(-0.6, 0.5))
        if self._chance(0.6):
            image = (image.clamp_min(1e-4).log() * math.exp(self._normal(0.25))).exp()
        # Mostly sharpening, to undo the warps' blur: without it, real scans come out too small.
        image = image.lerp(_blur(image, 1), self.random.triangular(-1.1, -0.6, 0.6))
        if self._chance(0.25):
            image = (image + torch.randn_like(image) * self.random.uniform(0, 0.09)).abs()
        return replace(sample, image=image)

    def _field(self, like: Tensor, knots: int, deviation: float) -> Tensor:
        """Smooth noise."""
        field = torch.randn(1, 1, knots, knots, knots) * deviation
        field = functional.interpolate(field, (len(like), 8, 8), mode="trilinear")
        return functional.interpolate(field[0], like.shape[1:], mode="bilinear")[0]

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _normal(self, deviation: float) -> float:
        return self.random.normal(0, deviation)


# Warps are built from 2D passes, which run many times faster on a CPU than one 3D pass.


def _plane_grid(matrix: Tensor, shape: Sequence[int]) -> Tensor:
    return functional.affine_grid(matrix[None], [1, 1, *shape[-2:]], align_corners=False)


def _warp(volumes: Tensor, grid: Tensor) -> Tensor:
    """Apply one in-plane warp to every slice of (volume, slice, row, column)."""
    planes = functional.grid_sample(volumes.flatten(0, 1)[None], grid, align_corners=False)
    return torch.unflatten(planes[0], 0, volumes.shape[:2])


def _nod(volumes: Tensor, radians: float) -> Tensor:
    """Turn about the left-right axis."""
    cos, sin = math.cos(radians), math.sin(radians)
    sagittal = volumes.permute(0, 3, 1, 2)
    matrix = torch.tensor([[cos, -0.75 * sin, 0], [sin / 0.75, cos, 0]])
    return _warp(sagittal, _plane_grid(matrix, sagittal.shape)).permute(0, 2, 3, 1)


def _restack(volumes: Tensor, slices: int, zoom: float, shift: float) -> Tensor:
    """Interpolate `slices` slices, `zoom` old ones apart, about the middle."""
    old = volumes.shape[1]
    where = (torch.arange(slices) - (slices - 1) / 2) * zoom + (old - 1) / 2 + shift
    weights = (1 - (where[:, None] - torch.arange(old)).abs()).clamp_min(0)
    return torch.unflatten(weights @ volumes.flatten(2), 2, volumes.shape[2:])


def _blur(volume: Tensor, passes: int) -> Tensor:
    for axis in [0, 1, 2] * passes:
        volume = (volume + volume.roll(1, axis) + volume.roll(-1, axis)) / 3
    return volume
