"""Whole tumor on a FLAIR volume, and its parts where the other sequences come too."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from pillion_inference.analyses import (
    DISAGREED,
    NEAR_MISS,
    Lesion,
    Scan,
    Segmentation,
    UnusableImageError,
)
from pillion_inference.analyses.flair_check import has_blank_slices, middle_slices
from pillion_inference.analyses.head import check_anatomy, features, find_head
from pillion_inference.analyses.parts import Regions, divide, find_regions
from pillion_inference.automata.ensemble import CONSIDERED, agreement, ensemble, spread
from pillion_inference.automata.fuzzy import FuzzySegmenter
from pillion_inference.automata.multilevel import bounding_box
from pillion_inference.models.outliners import Model
from pillion_inference.models.recipe import Decision
from pillion_inference.resampling import Grid, resample

TOUCHING = np.ones((3, 3, 3))
STRANGE = "the images do not resemble the FLAIR scans that the model learned from"


def analyze(model: Model, scan: Scan, parts: Model | None = None) -> Segmentation:
    image = scan.image.to(model.device)
    head = find_head(image, scan.grid)
    check_anatomy(head)
    seen = features(head.image, head.depth)
    runs = ensemble(model.automaton, seen, model.decision.runs)[:, 0]
    mean = runs.mean(dim=0)
    if model.refiner:
        mean = model.refiner(mean, seen[0])
    # The fuzzy method has no chance in it, so its runs always agree.
    quality = None if isinstance(model.automaton, FuzzySegmenter) else agreement(runs)
    found = decide(mean, quality, head.grid, scan.grid, model.decision)
    found = replace(found, uncertainty=_uncertainty(runs, mean, head.grid, scan.grid))
    if has_blank_slices(image):
        return replace(found, doubt="some slices in the middle of the head are blank")
    if model.flair_check and model.is_too_strange(
        model.flair_check.strangeness(middle_slices(head))
    ):
        return replace(found, doubt=STRANGE)
    if not (parts and found.lesions) or found.doubt:
        return found
    try:
        regions = find_regions(parts, scan, head, mean.cpu())
    except UnusableImageError as error:
        return replace(found, notes=(f"the tumor's parts, because {error}",))
    return _with_parts(found, regions, head.grid, scan.grid, model.decision)


def _uncertainty(runs: Tensor, mean: Tensor, head: Grid, source: Grid) -> NDArray[np.uint8]:
    values = np.zeros(source.shape, np.uint8)
    if (mean > CONSIDERED).any():
        near = bounding_box(mean > CONSIDERED)
        box = head.crop(near).box_in(source)
        values[box] = (
            resample(spread(runs[:, *near]), head.crop(near), source.crop(box)).byte().cpu()
        )
    return values


def decide(
    mean: Tensor, quality: float | None, head: Grid, source: Grid, decision: Decision
) -> Segmentation:
    labels, lesions = lesions_of(mean, head, source, decision)
    doubt = None
    if lesions:
        if quality is not None and quality < decision.min_quality:
            doubt = DISAGREED
        elif len(lesions) > decision.max_lesions:
            doubt = f"the model marked more than {decision.max_lesions} areas"
        elif _exceeds(np.count_nonzero(labels) * source.voxel_ml, decision.max_volume_ml):
            doubt = "the model marked an implausibly large part of the head"
    # Calling a missed tumor "nothing found" is the worst error, so a near miss is not called that.
    elif _exceeds(
        int((mean > decision.threshold / 2).sum()) * head.voxel_ml, decision.max_unmarked_ml
    ):
        doubt = NEAR_MISS
    return Segmentation(labels, lesions, quality if lesions else None, doubt)


def _exceeds(millilitres: float, limit: float | None) -> bool:
    return limit is not None and millilitres > limit


def _with_parts(
    found: Segmentation, regions: Regions, head: Grid, source: Grid, decision: Decision
) -> Segmentation:
    labels, lesions = lesions_of(regions.whole, regions.grid, source, decision, head)
    # What FLAIR alone would report is never dropped: the other model knows only gliomas.
    if lost := set(range(1, len(found.lesions) + 1)) - set(np.unique(found.labels[labels > 0])):
        kept = resample(
            torch.from_numpy(np.isin(found.labels, [*lost])).float(), source, regions.grid
        )
        labels, lesions = lesions_of(
            regions.whole.maximum((kept > 0) * regions.by_flair),
            regions.grid,
            source,
            decision,
            head,
        )
    if not 0 < len(lesions) <= decision.max_lesions:
        return replace(found, notes=("the tumor's parts, because the sequences disagree",))
    return replace(found, labels=labels, lesions=lesions, parts=divide(labels > 0, regions, source))


def lesions_of(
    mean: Tensor, grid: Grid, source: Grid, decision: Decision, head: Grid | None = None
) -> tuple[NDArray[np.uint8], list[Lesion]]:
    """The outline's large and sure parts, largest first. `head`, if not `grid`, has the midline."""
    labels = np.zeros(source.shape, np.uint8)
    if not (mean > decision.threshold).any():
        return labels, []
    box = grid.crop(bounding_box(mean > decision.threshold)).box_in(source, 2)
    region = source.crop(box)
    probability = resample(mean, grid, region)
    above = probability > decision.threshold
    # The rest is done on the marked voxels alone, which are few.
    places, values = above.nonzero().cpu().numpy(), probability[above].cpu().numpy()
    parts = ndimage.label(above.cpu().numpy(), TOUCHING)[0][*places.T]
    sizes = np.bincount(parts, minlength=1)
    scores = np.bincount(parts, values, 1) / np.maximum(sizes, 1)
    keep = (sizes * source.voxel_ml >= decision.min_volume_ml) & (scores >= decision.min_score)
    largest_first = [part for part in np.argsort(-sizes, kind="stable") if part and keep[part]]
    kept, numbers = largest_first[: decision.max_lesions + 1], np.zeros(len(sizes), np.uint8)
    numbers[kept] = np.arange(len(kept)) + 1
    labels[box][*places.T] = numbers[parts]
    left = np.bincount(parts, _is_left(places, region, head or grid), 1) / np.maximum(sizes, 1)
    return labels, [Lesion(float(scores[part]), float(left[part])) for part in kept]


def _is_left(places: NDArray[np.intp], grid: Grid, head: Grid) -> NDArray[np.bool_]:
    *to_column, offset = (np.linalg.inv(head.affine) @ grid.affine)[2]
    columns = sum(places[:, axis] * factor for axis, factor in enumerate(to_column)) + offset
    return np.asarray(columns > (head.shape[2] - 1) / 2)
