"""A drawn head with a drawn lesion on the left. It shows the plumbing, not the model's accuracy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from scipy import ndimage

from pillion.demo.series import flair_series

SHAPE = (36, 232, 200)
SPACING_MM = (4.0, 1.0, 1.0)
WHITE_MATTER, GRAY_MATTER, FLUID, BONE, SCALP, LESION = 300, 355, 45, 25, 520, 540

Field = NDArray[np.float32]


@dataclass(frozen=True)
class SyntheticHead:
    voxels: NDArray[np.uint16]
    lesion: NDArray[np.bool_]
    affine: NDArray[np.float64]

    def series(self, name: str = "SYNTHETIC", **attributes: object) -> list[Dataset]:
        own = {"PatientName": "Head^Synthetic", "StudyDescription": "Synthetic head, not a person"}
        return flair_series(self.voxels, self.affine, name, **own | attributes)


def synthetic_head(*, with_lesion: bool = True) -> SyntheticHead:
    random = np.random.default_rng(7)
    axes = [(np.arange(n) - (n - 1) / 2) * mm for n, mm in zip(SHAPE, SPACING_MM, strict=True)]
    up, back, left = np.meshgrid(*axes, indexing="ij", sparse=True)

    def noise(mm: float) -> Field:
        field = ndimage.gaussian_filter(random.normal(size=SHAPE), mm / np.array(SPACING_MM))
        return np.asarray(field / field.std(), np.float32)

    def ball(centre: tuple[float, ...], radii: tuple[float, ...], across: Field = left) -> Field:
        """Below 1 inside the ellipsoid."""
        parts = zip((up, back, across), centre, radii, strict=True)
        return np.asarray(np.sqrt(sum(((x - c) / r) ** 2 for x, c, r in parts)), np.float32)

    depth = (1 - ball((-8, 0, 0), (78, 98, 76), left / (1 + back / 1100))) * 80
    folds = np.abs(noise(4)) + np.clip(depth - 18 - 3 * noise(8), 0, None) / 22
    # Mirrored, as real cortex nearly is: a clump of gray matter on one side looks like a lesion.
    folds = np.where(left > 0, folds, folds[:, :, ::-1])
    folds = np.minimum(folds, np.abs(left + 0.3 * noise(10)) / 6 + (np.abs(back) < 38) * (up < 25))
    image = np.select([folds < 0.1, folds < 0.62], [FLUID * 3, GRAY_MATTER], WHITE_MATTER)
    image = image * (1 + 0.015 * noise(3))
    horns = np.abs(left) - 6 - (back - 2) ** 2 / 130
    image[ball((2, 4, 0), (13, 40, 5.5), horns) < 1] = FLUID

    reach = ball((10, -24, 35), (21, 26, 19)) + 0.07 * noise(5)
    share = np.clip((1 - reach) / 0.05 + 0.5, 0, 1) * (depth > 15) * with_lesion
    image += share * (LESION * (1 + 0.05 * noise(3)) - image)
    image = np.select([depth < 0, depth < 5.5, depth < 12.5], [0, SCALP, BONE], image)
    image = ndimage.gaussian_filter(image, (0.3, 0.9, 0.9))
    image = np.hypot(image + random.normal(0, 8, SHAPE), random.normal(0, 8, SHAPE))

    affine = np.eye(4)
    affine[:3, :3] = np.diag(SPACING_MM)[::-1]
    affine[:3, 3] = [axis[0] for axis in reversed(axes)]
    return SyntheticHead(image.astype(np.uint16), share > 0.5, affine)
