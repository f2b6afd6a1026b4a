"""Whole tumor on a FLAIR volume."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from pillion_inference.analyses import Lesion, Segmentation
from pillion_inference.analyses.head import Head, check_anatomy, features, find_head
from pillion_inference.automata.multilevel import bounding_box
from pillion_inference.models import Decision, Model
from pillion_inference.resampling import Grid, resample, transform

TOUCHING = np.ones((3, 3, 3))


def analyze(model: Model, flair: Tensor, source: Grid) -> Segmentation:
    head = find_head(flair.to(model.device), source)
    check_anatomy(head)
    return decide(ensemble(model, head), head, source, model.decision)


def ensemble(model: Model, head: Head) -> Tensor:
    """Probabilities from several runs. Seeds are fixed, and every other run is mirrored."""
    seen = features(head.image, head.depth)
    runs = []
    for seed in range(model.decision.runs):
        mirror = [-1] * (seed % 2)
        generator = torch.Generator().manual_seed(seed)
        runs.append(model.automaton.segment(seen.flip(mirror), generator).flip(mirror))
    return torch.stack(runs).cpu()


def decide(runs: Tensor, head: Head, source: Grid, decision: Decision) -> Segmentation:
    mean = runs.mean(dim=0)
    labels, lesions = _lesions(mean, head.grid, source, decision)
    quality = doubt = None
    if lesions:
        marked = runs[:, mean > 0.1]
        nqm = float(marked.std(dim=0).sum() / marked.mean(dim=0).sum())
        quality = max(0.0, 1 - nqm)
        if quality < decision.min_quality:
            doubt = "repeated runs of the model disagreed"
        elif len(lesions) > decision.max_lesions:
            doubt = f"the model marked more than {decision.max_lesions} areas"
        elif np.count_nonzero(labels) * source.voxel_ml > decision.max_volume_ml:
            doubt = "the model marked an implausibly large part of the head"
    # Calling a missed tumor "nothing found" is the worst error, so a near miss is not called that.
    elif (mean > decision.threshold / 2).sum() * head.grid.voxel_ml > decision.max_unmarked_ml:
        doubt = "the model saw a possible abnormality that it could not outline"
    return Segmentation(labels, lesions, quality, doubt)


def _lesions(
    mean: Tensor, grid: Grid, source: Grid, decision: Decision
) -> tuple[NDArray[np.uint8], list[Lesion]]:
    """The parts of the outline that are large and sure enough, on the source's grid."""
    labels = np.zeros(source.shape, np.uint8)
    if not (mean > decision.threshold).any():
        return labels, []
    box = _source_box(grid.crop(bounding_box(mean > decision.threshold)), source)
    region = source.crop(box)
    probability = resample(mean, grid, region).numpy()
    parts, _ = ndimage.label(probability > decision.threshold, TOUCHING)
    sizes = np.bincount(parts.ravel())
    scores = np.bincount(parts.ravel(), probability.ravel()) / np.maximum(sizes, 1)
    keep = (sizes * source.voxel_ml >= decision.min_volume_ml) & (scores >= decision.min_score)
    largest_first = [part for part in np.argsort(-sizes, kind="stable") if part and keep[part]]
    lesions = []
    for number, part in enumerate(largest_first[: decision.max_lesions + 1], start=1):
        mask = parts == part
        labels[box][mask] = number
        lesions.append(Lesion(float(scores[part]), _left_share(mask, region, grid)))
    return labels, lesions


def _source_box(region: Grid, source: Grid) -> tuple[slice, ...]:
    corners = region.corners_in(source)
    first = np.clip(np.floor(corners.min(axis=0)) - 2, 0, np.array(source.shape) - 1)
    last = np.clip(np.ceil(corners.max(axis=0)) + 3, first + 1, source.shape)
    return tuple(slice(int(low), int(high)) for low, high in zip(first, last, strict=True))


def _left_share(mask: NDArray[np.bool_], grid: Grid, head: Grid) -> float:
    to_head = np.linalg.inv(head.affine) @ grid.affine
    columns = transform(to_head, np.argwhere(mask).astype(float))[:, 2]
    return float((columns > (head.shape[2] - 1) / 2).mean())
