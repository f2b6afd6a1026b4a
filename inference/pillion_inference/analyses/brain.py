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

MAX_LESIONS = 20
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
    labels = np.zeros(source.shape, np.uint8)
    mean = runs.mean(dim=0)
    if not (mean > decision.threshold).any():
        return Segmentation(labels, [], quality=None, reliable=True)

    box = _source_box(head.grid.crop(bounding_box(mean > decision.threshold)), source)
    region = source.crop(box)
    probability = resample(mean, head.grid, region).numpy()
    parts, _ = ndimage.label(probability > decision.threshold, TOUCHING)
    sizes = np.bincount(parts.ravel())
    millilitres = sizes * abs(np.linalg.det(source.affine)) / 1000
    scores = np.bincount(parts.ravel(), probability.ravel()) / np.maximum(sizes, 1)
    kept = [
        part
        for part in np.argsort(-sizes[1:], kind="stable") + 1
        if millilitres[part] >= decision.min_volume_ml and scores[part] >= decision.min_score
    ]
    if not kept:
        return Segmentation(labels, [], quality=None, reliable=True)

    lesions = []
    for number, part in enumerate(kept[:MAX_LESIONS], start=1):
        mask = parts == part
        labels[box][mask] = number
        lesions.append(Lesion(float(scores[part]), _left_share(mask, region, head.grid)))
    marked = runs[:, mean > 0.1]
    quality = max(0.0, 1 - float(marked.std(dim=0).sum() / marked.mean(dim=0).sum()))  # 1 - NQM
    reliable = quality >= decision.min_quality and len(kept) <= MAX_LESIONS
    return Segmentation(labels, lesions, quality, reliable)


def _source_box(region: Grid, source: Grid) -> tuple[slice, ...]:
    corners = region.corners_in(source)
    first = np.clip(np.floor(corners.min(axis=0)) - 2, 0, np.array(source.shape) - 1)
    last = np.clip(np.ceil(corners.max(axis=0)) + 3, first + 1, source.shape)
    return tuple(slice(int(low), int(high)) for low, high in zip(first, last, strict=True))


def _left_share(mask: NDArray[np.bool_], grid: Grid, head: Grid) -> float:
    to_head = np.linalg.inv(head.affine) @ grid.affine
    columns = transform(to_head, np.argwhere(mask).astype(float))[:, 2]
    return float((columns > (head.shape[2] - 1) / 2).mean())
