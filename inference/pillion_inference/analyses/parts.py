"""A brain tumor's edema, core and enhancing part, around what the FLAIR model found."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import (
    CORE,
    DISAGREED,
    EDEMA,
    ENHANCING,
    Scan,
    UnusableImageError,
    sequences,
)
from pillion_inference.analyses.head import RIM_MM, Head
from pillion_inference.automata.ensemble import agreement, ensemble
from pillion_inference.automata.multilevel import bounding_box, dilate
from pillion_inference.models.outliners import Model
from pillion_inference.registration import align
from pillion_inference.resampling import Grid, resample

CANDIDATE = 0.2  # the FLAIR model's probability
CONTEXT = 12  # voxels around the candidates that the automaton sees
REACH = 6  # voxels by which it may add to them
FLAIR_SHARE = 0.5  # of the whole tumor's probability
RIM_FLAIR_SHARE = 0.6
BRAIN_MM = RIM_MM + 12  # shallower than this may be scalp
LEAST_COVERED = 0.95


@dataclass(frozen=True)
class Regions:
    """Probabilities of the nested regions."""

    grid: Grid
    by_flair: Tensor
    whole: Tensor
    core: Tensor
    enhancing: Tensor
    threshold: float


def find_regions(model: Model, scan: Scan, head: Head, by_flair: Tensor) -> Regions:
    volumes = {"flair": scan}
    for name, other in scan.companions.items():
        if not (grid := align(other.image, other.grid, scan.image, scan.grid)):
            raise UnusableImageError(f"the {name.upper()} could not be aligned with the FLAIR")
        covered = resample(by_flair.new_ones(grid.shape), grid, head.grid)[by_flair > CANDIDATE]
        if covered.mean() < LEAST_COVERED:
            raise UnusableImageError(f"the {name.upper()} does not cover the whole lesion")
        volumes[name] = replace(other, grid=grid)
    stack = sequences.stack(volumes, head, by_flair)
    prior = resample(by_flair, head.grid, stack.grid)
    box = tuple(
        slice(max(side.start - CONTEXT, 0), min(side.stop + CONTEXT, size))
        for side, size in zip(bounding_box(prior > CANDIDATE), prior.shape, strict=True)
    )
    prior = prior[box]
    seen = sequences.features(stack.images[:, *box], stack.depth[box] > 0, stack.spreads)
    seen = functional.pad(seen, [n for size in prior.shape[::-1] for n in (0, -size % 4)])
    runs = ensemble(model.automaton, seen.to(model.device), model.decision.runs).cpu()
    runs = runs[:, :, *(slice(size) for size in prior.shape)] * dilate(
        prior[None] > CANDIDATE, REACH
    )
    if agreement(runs[:, 0]) < model.decision.min_quality:
        raise UnusableImageError(DISAGREED)
    whole, core, enhancing = runs.mean(dim=0)
    # This model has seen no skull, so near the surface the FLAIR model has the larger say.
    whole = whole.lerp(
        prior, torch.where(stack.depth[box] > BRAIN_MM, FLAIR_SHARE, RIM_FLAIR_SHARE)
    )
    return Regions(stack.grid.crop(box), prior, whole, core, enhancing, model.decision.threshold)


def divide(tumor: NDArray[np.bool_], regions: Regions, source: Grid) -> NDArray[np.uint8]:
    """Give every voxel of the tumor one part."""
    parts = tumor * np.uint8(EDEMA)
    box = regions.grid.box_in(source)
    for part, probability in ((CORE, regions.core), (ENHANCING, regions.enhancing)):
        inside = resample(probability, regions.grid, source.crop(box)) > regions.threshold
        parts[box][inside.numpy() & tumor[box]] = part
    return parts
