"""Masses in a breast's slices: slabs are read as mammograms, and their outlines linked in depth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph

from pillion_inference.analyses import Lesion, Scan, Segmentation, UnusableImageError, masses
from pillion_inference.models.outliners import Model

STEP_MM = 4.0  # a slab stands for this much, and is three times as thick
SAME_MASS = 0.4  # of the smaller outline


@dataclass(frozen=True)
class Mark:
    slab: int
    score: float
    pixels: NDArray[np.intp]  # flat indices


def analyze(model: Model, scan: Scan) -> Segmentation:
    step = max(1, round(STEP_MM / scan.grid.spacing[0]))
    plane = scan.grid.crop([slice(0, 1), *(slice(0, size) for size in scan.grid.shape[1:])])
    marks, qualities, doubts, errors = [], [], [], []
    starts = range(0, len(scan.image), step)
    for slab, start in enumerate(starts):
        picture = scan.image[max(start - step, 0) : start + 2 * step].mean(dim=0, keepdim=True)
        try:
            found = masses.analyze(model, Scan(picture, plane))
        except UnusableImageError as error:  # the outermost slices may hold only air
            errors.append(error)
            continue
        doubts += [found.doubt] if found.doubt else []
        qualities += [found.quality] if found.quality else []
        for number, lesion in enumerate(found.lesions, start=1):
            marks.append(Mark(slab, lesion.score, np.flatnonzero(found.labels == number)))
    if len(errors) > len(starts) / 2:
        raise errors[0]

    labels = np.zeros(scan.grid.shape, np.uint8)
    lesions: list[Lesion] = []
    pixel_mm2 = float(scan.grid.spacing[1:].prod())
    for chain in link(marks)[: model.decision.max_lesions]:
        best, drawn = chain[0], False
        # The sweep smears a mass far in depth, so it is taken to be no deeper than it is wide.
        radius = np.sqrt(len(best.pixels) * pixel_mm2 / np.pi) / (step * scan.grid.spacing[0])
        for mark in (one for one in chain if abs(one.slab - best.slab) <= radius):
            slices = labels[mark.slab * step : (mark.slab + 1) * step].reshape(-1, labels[0].size)
            free = mark.pixels[slices[0, mark.pixels] == 0]
            slices[:, free] = len(lesions) + 1
            drawn |= bool(free.size)
        lesions += [Lesion(best.score)] if drawn else []
    unsure = doubts and (not lesions or len(doubts) > len(starts) / 2)
    return Segmentation(
        labels, lesions, min(qualities, default=None), doubts[0] if unsure else None
    )


def link(marks: list[Mark]) -> list[list[Mark]]:
    """Chains of marks that overlap in nearby slabs. Chains, and their marks, come best first."""
    marks = sorted(marks, key=lambda mark: -mark.score)
    touching = np.array([[_touch(one, other) for other in marks] for one in marks], bool)
    count, chains = csgraph.connected_components(touching.reshape(len(marks), len(marks)))
    return [[marks[index] for index in np.flatnonzero(chains == n)] for n in range(count)]


def _touch(one: Mark, other: Mark) -> bool:
    if abs(one.slab - other.slab) > 2:  # one slab may have missed it
        return False
    shared = np.intersect1d(one.pixels, other.pixels, assume_unique=True)
    return len(shared) >= SAME_MASS * min(len(one.pixels), len(other.pixels))
