"""The A, B and C of a skin lesion. None of them depends on the picture's scale."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.measure import perimeter_crofton

RADIUS = 60  # pixels: every lesion is measured at one size, since a border's length grows with it


def measure(
    mask: NDArray[np.bool_], colors: NDArray[np.float32], spacing: NDArray[np.float64]
) -> dict[str, float]:
    """`colors` run from 0 to 255."""
    shape = _along_its_axes(mask, spacing)
    area = shape.sum()
    lab = rgb2lab(colors[:, mask][:, :: 1 + mask.sum() // 20_000].T / 255)
    return {
        # The share that its mirror images about its two axes do not cover.
        "asymmetry": float(np.mean([(shape & ~np.flip(shape, a)).sum() / area for a in (0, 1)])),
        # 1 for a circle.
        "border_irregularity": float(perimeter_crofton(shape) ** 2 / (4 * np.pi * area)),
        # The root mean square distance from its mean color, in CIELAB.
        "color_variation": float(np.sqrt(lab.var(axis=0).sum())),
    }


def _along_its_axes(mask: NDArray[np.bool_], spacing: NDArray[np.float64]) -> NDArray[np.bool_]:
    points = np.argwhere(mask) * spacing
    centre = points.mean(axis=0)
    _, axes = np.linalg.eigh(np.cov(points.T))
    step = np.sqrt(len(points) * spacing.prod() / np.pi) / RADIUS
    reach = int(np.linalg.norm(points - centre, axis=1).max() / step) + 3
    matrix = axes * step / spacing[:, None]
    offset = centre / spacing - matrix @ [reach, reach]
    smooth = ndimage.gaussian_filter(mask.astype(np.float32), 1)
    turned = ndimage.affine_transform(smooth, matrix, offset, (2 * reach + 1,) * 2, order=1)
    return np.asarray(turned > turned.max() / 2)
