"""The automaton's outline of one candidate, drawn in a square window around it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from pillion_inference.analyses.views import View, pixel_grid, standardize
from pillion_inference.automata.ensemble import agreement, ensemble, spread
from pillion_inference.automata.multilevel import Box
from pillion_inference.detector import STRIDE
from pillion_inference.masks import largest_part
from pillion_inference.models.outliners import Model
from pillion_inference.resampling import Grid, resample, scaling

WINDOW = 64  # pixels, whatever the mass's size
CONTEXT = 1.5  # the window's side, over the box's longer side
SMALLEST_BOX = 12.0  # pixels of the view


@dataclass(frozen=True)
class Outline:
    box: Box  # rows and columns of the source
    mask: NDArray[np.bool_]  # within the box
    quality: float
    uncertainty: NDArray[np.uint8]  # within the box


def window_side(box: Tensor) -> float:
    return CONTEXT * max(float((box[2:] - box[:2]).max()), SMALLEST_BOX)


def window(view: View, box: Tensor, side: float, pixels: int) -> Grid:
    """A square about a box of the view, in the source's pixel indices."""
    step = side / pixels
    first = (box[:2] + box[2:]) / 2 - side / 2 + (step - 1) / 2
    return Grid(
        (1, pixels, pixels), view.grid.affine @ scaling([1, step, step], [0, *first.tolist()])
    )


def layers(picture: Tensor, view: View, maps: Tensor, grid: Grid) -> Tensor:
    """On a window: the picture from 0 to 1, the detector's rough mask, and the picture's extent."""
    source = pixel_grid(picture.shape)
    cells = scaling([1, STRIDE, STRIDE], [0, (STRIDE - 1) / 2, (STRIDE - 1) / 2])
    rough = resample(maps[1:2], Grid((1, *maps.shape[1:]), view.grid.affine @ cells), grid)
    whole = Grid((1, 1, 1), scaling([1, *picture.shape], [0, *(np.array(picture.shape) - 1) / 2]))
    inside = resample(picture.new_ones(1, 1, 1), whole, grid)
    image = resample(picture[None], source, grid)
    dark, bright = image[inside > 0].aminmax()
    image = (image - dark) / (bright - dark).clamp_min(1e-6)
    return torch.cat([image, rough.sigmoid() * (rough != 0), inside]) * inside


def features(standardized: Tensor, rough: Tensor, inside: Tensor) -> Tensor:
    return torch.stack([standardized * inside, 2 * rough - 1, inside])[:, None]


def outline(model: Model, picture: Tensor, view: View, maps: Tensor, box: Tensor) -> Outline | None:
    grid = window(view, box, window_side(box), WINDOW)
    image, rough, inside = layers(picture, view, maps, grid)
    seen = features(standardize(image, image[inside > 0]), rough, inside)
    runs = ensemble(model.automaton, seen, model.decision.runs)[:, 0].cpu()
    mean = runs.mean(dim=0)
    if model.refiner:
        mean = model.refiner(mean.to(seen), seen[0] / 2).cpu()
    source = pixel_grid(picture.shape)
    region = grid.box_in(source)
    probability = resample(mean, grid, source.crop(region))[0].numpy()
    largest = largest_part(probability > model.decision.threshold)
    if not largest.any():
        return None
    uncertainty = resample(spread(runs), grid, source.crop(region))[0].byte().numpy()
    return Outline(region[1:], ndimage.binary_fill_holes(largest), agreement(runs), uncertainty)
