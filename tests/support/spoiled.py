"""What goes wrong in a scanner, done to a clean volume of (slice, row, column)."""

import numpy as np


def noisy(voxels, level, random):
    """Rician, with a deviation of `level` times the tissue's median."""
    deviation = level * np.median(voxels[voxels > voxels.mean()])
    return np.hypot(
        voxels + random.normal(0, deviation, voxels.shape),
        random.normal(0, deviation, voxels.shape),
    )


def moved(voxels, level, random):
    """For half of the phase-encoding lines, the head is elsewhere by `level` of the picture."""
    rows, columns = voxels.shape[1:]
    shifts = random.normal(0, level * rows, (2, len(voxels), 1, columns)) * (
        random.random(columns) < 0.5
    )
    phase = shifts[0] * np.fft.fftfreq(rows)[:, None] + shifts[1] * np.fft.fftfreq(columns)
    return np.abs(np.fft.ifft2(np.fft.fft2(voxels) * np.exp(2j * np.pi * phase)))


def blanked(voxels, mask, share):
    """A slab of `share` of the slices is black, about the tumor's middle."""
    middle, half = np.nonzero(mask)[0].mean(), share * len(voxels) / 2
    return voxels * (np.abs(np.arange(len(voxels)) - middle) > half)[:, None, None]
