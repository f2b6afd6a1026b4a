"""The neighbor-count threshold automaton. It has no weights, and finds what is dark."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_otsu

SMOOTHING = 0.012  # of the picture's shorter side
FRAME = 0.25  # darker than this share of the median is the instrument's frame, not skin
MOORE = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)

Mask = NDArray[np.bool_]


def step(live: Mask) -> Mask:
    """Cells inside a region have too many neighbors and specks too few, so its edge survives."""
    counts = ndimage.convolve(live.view(np.uint8), MOORE, mode="constant")
    present = np.unique(counts)
    low = np.median(present)
    high = np.median(present[present >= low])  # 4 and 6 when all nine counts occur
    return np.asarray(live & (counts >= low) & (counts <= high))


def segment(gray: NDArray[np.float32]) -> Mask:
    """Of the regions that surviving edges enclose, the largest, with a bias to the middle."""
    smooth = ndimage.gaussian_filter(gray, SMOOTHING * min(gray.shape))
    black, _ = ndimage.label(smooth < FRAME * np.median(smooth))
    corners = black[[0, 0, -1, -1], [0, -1, 0, -1]]
    frame = np.isin(black, corners[corners > 0])
    field = ~ndimage.binary_dilation(frame, iterations=min(gray.shape) // 20 + 1)
    if not field.any():
        return np.zeros(gray.shape, bool)
    edges = step(field & (smooth < threshold_otsu(smooth[field])))
    closed = ndimage.binary_dilation(np.pad(edges, 2), np.ones((3, 3)))
    filled = ndimage.binary_erosion(ndimage.binary_fill_holes(closed), np.ones((3, 3)))
    regions, _ = ndimage.label(ndimage.binary_opening(filled[2:-2, 2:-2], iterations=2))
    middle = np.outer(*(np.hanning(size) for size in gray.shape)) ** 2
    return np.asarray(regions == np.bincount(regions.ravel(), middle.ravel(), 2)[1:].argmax() + 1)
