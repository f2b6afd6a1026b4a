"""Moving values between voxel grids. A grid's affine maps (slice, row, column) to millimetres."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

Affine = NDArray[np.float64]


@dataclass(frozen=True)
class Grid:
    shape: tuple[int, ...]
    affine: Affine

    @property
    def spacing(self) -> NDArray[np.float64]:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine))) / 1000

    def crop(self, box: Sequence[slice]) -> "Grid":
        shape = tuple(side.stop - side.start for side in box)
        return Grid(shape, self.affine @ scaling([1, 1, 1], [side.start for side in box]))

    def box_in(self, other: "Grid", margin: int = 0) -> tuple[slice, ...]:
        """The part of `other` that holds this grid; never empty."""
        corners = np.indices((2, 2, 2)).reshape(3, -1).T * self.shape - 0.5
        corners = transform(np.linalg.inv(other.affine) @ self.affine, corners)
        first = np.clip(np.floor(corners.min(axis=0)) - margin, 0, np.array(other.shape) - 1)
        last = np.clip(np.ceil(corners.max(axis=0)) + margin + 1, first + 1, other.shape)
        return tuple(slice(int(low), int(high)) for low, high in zip(first, last, strict=True))


def scaling(factors: Sequence[float], offset: Sequence[float]) -> Affine:
    affine = np.diag([*factors, 1.0])
    affine[:3, 3] = offset
    return affine


def transform(affine: Affine, points: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])


def resample(values: Tensor, source: Grid, target: Grid, beyond: float = 0) -> Tensor:
    """Interpolate linearly, after averaging whole blocks where the source is finer.

    The source's outer voxels reach to their edge; past it the result is `beyond`.
    """
    step = np.abs(np.linalg.inv(source.affine)[:3, :3] @ target.affine[:3, :3]).max(axis=1)
    block = np.clip(np.floor(step + 0.01), 1, source.shape).astype(int)
    volume = values[None, None]
    if block.max() > 1:
        volume = functional.avg_pool3d(volume, block.tolist(), ceil_mode=True)
    # grid_sample wants -1 to 1 across the (pooled) source, in the order column, row, slice.
    extent = np.array(volume.shape[2:]) * block
    to_unit = scaling(2 / extent, 1 / extent - 1) @ np.linalg.inv(source.affine) @ target.affine
    matrix = torch.from_numpy(to_unit[[2, 1, 0]]).to(values)
    slices, rows, columns = (torch.arange(size).to(values) for size in target.shape)
    points = (slices[:, None, None, None] * matrix[:, 0] + matrix[:, 3]) + (
        rows[:, None, None] * matrix[:, 1] + columns[:, None] * matrix[:, 2]
    )
    sampled = functional.grid_sample(
        volume, points[None], padding_mode="border", align_corners=False
    )
    outside = points.abs_() > 1
    return sampled[0, 0].masked_fill_(outside[..., 0] | outside[..., 1] | outside[..., 2], beyond)
