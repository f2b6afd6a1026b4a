"""Mammograms and ultrasound pictures, brought to the scale and contrast that their models know."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from skimage.morphology import convex_hull_image
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import UnusableImageError
from pillion_inference.detector import STRIDE
from pillion_inference.masks import largest_part
from pillion_inference.resampling import Grid, resample, scaling

MAMMOGRAM_MM = 0.45
FILM_HEIGHT_MM = 240.0  # sets the scale where the spacing is unknown; never used for a measurement
PLAUSIBLE_SIDE_MM = (120.0, 450.0)  # training files often carry a spacing of 1
SURVEY_PIXELS = 4
SKIN_MARGIN = 5  # survey pixels: fat under the skin can be as dark as air
ULTRASOUND_PIXELS = 192  # along the longer side
FRAME = 3 * STRIDE
CLIP_DEVIATIONS = 5.0


@dataclass(frozen=True)
class View:
    """One picture on the detector's grid, whose affine gives the source's pixel indices."""

    grid: Grid
    image: Tensor  # row, column; about 0 to 1
    tissue: Tensor  # where a mass can be
    tones: Tensor  # a sample of the tissue's values

    @property
    def standardized(self) -> Tensor:
        return standardize(self.image, self.tones)


def standardize(image: Tensor, tones: Tensor) -> Tensor:
    deviations = (image - tones.mean()) / tones.std().clamp_min(0.02)
    return deviations.clamp(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)


def pixel_grid(shape: tuple[int, ...]) -> Grid:
    return Grid((1, *shape[-2:]), np.eye(4))


def mammogram(picture: Tensor, spacing: NDArray[np.float64] | None) -> View:
    """The breast, cut out of the picture. `spacing` is between rows, then columns."""
    if (
        spacing is None
        or not PLAUSIBLE_SIDE_MM[0] < max(spacing * picture.shape) < PLAUSIBLE_SIDE_MM[1]
    ):
        spacing = np.full(2, FILM_HEIGHT_MM / max(picture.shape))
    grid, image = _shrink(picture, MAMMOGRAM_MM / spacing)
    survey = image[::SURVEY_PIXELS, ::SURVEY_PIXELS].cpu().numpy()
    breast = _breast_mask(survey)
    inner = ndimage.binary_erosion(breast, iterations=2, border_value=0)
    tissue = ndimage.binary_dilation(convex_hull_image(breast), iterations=SKIN_MARGIN)
    box = [
        slice(
            side.start * SURVEY_PIXELS // STRIDE * STRIDE,
            -(-side.stop * SURVEY_PIXELS // STRIDE) * STRIDE,
        )
        for side in ndimage.find_objects(tissue.astype(np.uint8))[0]
    ]
    whole = torch.from_numpy(np.kron(tissue, np.ones((SURVEY_PIXELS, SURVEY_PIXELS), bool)))
    tones = torch.from_numpy(survey[inner]).to(image)
    return _framed(grid.crop([slice(0, 1), *box]), image[*box], whole[*box].to(image.device), tones)


def ultrasound(picture: Tensor, spacing: NDArray[np.float64] | None) -> View:
    """The whole picture at one size: the training pictures have no known scale."""
    aspect = np.ones(2) if spacing is None else spacing
    grid, image = _shrink(picture, max(aspect * picture.shape) / ULTRASOUND_PIXELS / aspect)
    return _framed(grid, image, torch.ones_like(image, dtype=torch.bool), image[::4, ::4].flatten())


Viewer = Callable[[Tensor, NDArray[np.float64] | None], View]
VIEWERS: dict[str, Viewer] = {"mammography": mammogram, "breast-ultrasound": ultrasound}


def _framed(grid: Grid, image: Tensor, tissue: Tensor, tones: Tensor) -> View:
    """In training, the detector sees black beyond a picture's edge."""
    box = [slice(0, 1), *(slice(-FRAME, size + FRAME) for size in image.shape)]
    image, tissue = (functional.pad(one, [FRAME] * 4) for one in (image, tissue))
    return View(grid.crop(box), image, tissue, tones)


def _shrink(picture: Tensor, step: NDArray[np.float64]) -> tuple[Grid, Tensor]:
    """About `step` source pixels to a pixel, such that both sides are whole cells."""
    shape = np.maximum(np.round(picture.shape / step / STRIDE), 1).astype(int) * STRIDE
    step = picture.shape / shape
    grid = Grid((1, *shape.tolist()), scaling([1, *step], [0, *(step - 1) / 2]))
    image = resample(picture[None], pixel_grid(picture.shape), grid)[0]
    dark, bright = image[::3, ::3].quantile(image.new_tensor([0.02, 0.998]))
    if not bright > dark:
        raise UnusableImageError("the image is blank")
    return grid, ((image - dark) / (bright - dark)).clamp(0, 1.2)


def _breast_mask(image: NDArray[np.float32]) -> NDArray[np.bool_]:
    """The largest thick region that is brighter than air. Labels and film edges are thin."""
    bright = ndimage.uniform_filter(image, 3) > 0.25 * np.median(image[image > image.mean()])
    thick = ndimage.binary_opening(np.pad(bright, 2, "edge"), iterations=5)[2:-2, 2:-2]
    if not thick.any():
        raise UnusableImageError("the image shows nothing of the size and shape of a breast")
    return np.asarray(ndimage.binary_fill_holes(largest_part(thick)))
