"""A lesion's side, volume and axes, from its mask."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import ConvexHull, distance

from pillion.reports.result import Axis, Side

ONE_SIDED_SHARE = 0.85
_PIXEL_EDGES = np.array([[-0.5, 0], [0.5, 0], [0, -0.5], [0, 0.5]])

Points = NDArray[np.float64]


def measure(
    mask: NDArray[np.bool_], affine: NDArray[np.float64], calibrated: bool
) -> tuple[int, Axis, Axis]:
    """The slice with the longest axis, that axis, and the short one square to it."""
    spacing = np.linalg.norm(affine[:3, 1:3], axis=0)
    box = ndimage.find_objects(mask.view(np.uint8))[0]
    corner = np.array([box[1].start, box[2].start])
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = True
    islands, _ = ndimage.label(mask[box], in_plane)

    candidates = []
    for voxels in ndimage.value_indices(islands, ignore_value=0).values():
        pixels = np.column_stack(voxels[1:]) + corner
        candidates.append((_long_axis(pixels, spacing), pixels, box[0].start + int(voxels[0][0])))
    long_ends, pixels, slice_index = max(
        candidates, key=lambda candidate: (round(_length(candidate[0]), 3), len(candidate[1]))
    )
    short_ends = _short_axis(pixels * spacing, long_ends, spacing)
    return (
        slice_index,
        _axis(long_ends, spacing, calibrated),
        _axis(short_ends, spacing, calibrated),
    )


def volume_ml(mask: NDArray[np.bool_], affine: NDArray[np.float64]) -> float:
    return round(int(np.count_nonzero(mask)) * abs(float(np.linalg.det(affine))) / 1000, 1)


def side_of(left_share: float) -> Side:
    if left_share >= ONE_SIDED_SHARE:
        return Side.LEFT
    return Side.RIGHT if left_share <= 1 - ONE_SIDED_SHARE else Side.BILATERAL


def _long_axis(pixels: NDArray[np.intp], spacing: Points) -> Points:
    # Pixels come row by row, and only the ends of a row can lie on the hull.
    new_row = np.flatnonzero(np.diff(pixels[:, 0]))
    ends = pixels[np.r_[0, new_row, new_row + 1, -1]]
    edges = (ends[:, None] + _PIXEL_EDGES).reshape(-1, 2) * spacing
    hull = edges[ConvexHull(edges).vertices]
    distances = distance.cdist(hull, hull)
    return np.asarray(hull[list(divmod(distances.argmax(), len(hull)))])


def _short_axis(centres: Points, long_ends: Points, spacing: Points) -> Points:
    """The widest extent across the long axis, in strips one pixel wide."""
    along = (long_ends[1] - long_ends[0]) / _length(long_ends)
    across = np.array([-along[1], along[0]])
    width, half_pixel = np.abs(along) @ spacing, np.abs(across * spacing).max() / 2
    _, strips = np.unique(np.round((centres - centres[0]) @ along / width), return_inverse=True)
    offsets, index = centres @ across, np.arange(strips.max() + 1)
    low = ndimage.minimum(offsets, strips, index) - half_pixel
    high = ndimage.maximum(offsets, strips, index) + half_pixel
    widest = np.argmax(high - low)
    position = (centres[strips == widest] @ along).mean()
    high = min(high[widest], low[widest] + _length(long_ends))
    return np.asarray(position * along + np.outer([low[widest], high], across))


def _length(ends: Points) -> float:
    return float(np.linalg.norm(ends[1] - ends[0]))


def _axis(ends_mm: Points, spacing: Points, calibrated: bool) -> Axis:
    first, last = (ends_mm / spacing).tolist()
    length = float(round(_length(ends_mm))) if calibrated else None
    return Axis(((first[0], first[1]), (last[0], last[1])), length)
