"""One case's figures. A withheld or declined result has marked nothing."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from pillion_inference.analyses import CORE, ENHANCING, Segmentation
from pillion_inference.cases.case import Case
from pillion_inference.evaluation.overlap import dice, overlap_metrics

FALSE_MARKS = (0.25, 0.5, 1, 2)  # per case
SMALLEST_LESION = 16  # voxels; less is a speck of the label


@dataclass(frozen=True)
class Marks:
    """What FROC needs of one case."""

    found: list[float]  # for each true lesion, the best score on it, or 0
    false: list[float]  # the scores of the other marks


@dataclass(frozen=True)
class Scored:
    name: str
    patient: str
    outcome: str
    quality: float | None
    metrics: dict[str, float]  # none for a case without a lesion
    marks: Marks  # at the model's own threshold
    all_marks: Marks  # down to a very low one
    planes: NDArray[np.float32]  # image, truth and outline, in the slice with most error


def score(
    case: Case,
    found: Segmentation | None,
    eager: Segmentation | None,
    *,
    parts: bool,
    lesions: bool = True,
) -> Scored:
    """`found` is None for a decline. `eager` is the same at a very low threshold.

    With `parts`, a tumor that was not divided scores 0 for each. Nuclei are no `lesions`: they
    are not counted as found or false.
    """
    if found is None or found.doubt:
        outcome, mask = "unreliable" if found else "declined", np.zeros_like(case.mask)
    else:
        outcome, mask = "findings" if found.lesions else "nothing-found", found.labels > 0
    metrics = {}
    if case.mask.any() and case.outlined:
        metrics = overlap_metrics(mask, case.mask, case.grid.spacing.tolist())
        if parts and case.labels.max() >= CORE:
            given = mask * found.parts if found and found.parts is not None else 0 * case.labels
            for name, part in (("Dice, core", CORE), ("Dice, enhancing", ENHANCING)):
                metrics[name] = dice(given >= part, case.labels >= part)
    worst = int((mask ^ case.mask).sum(axis=(1, 2)).argmax())
    planes = np.stack([one[worst] for one in (case.scan.image.numpy(), case.mask, mask)])
    step = max(1, max(planes.shape) // 400)
    return Scored(
        case.name,
        case.patient,
        outcome,
        found.quality if found else None,
        metrics,
        marks_of(found, case.mask) if lesions else Marks([], []),
        marks_of(eager, case.mask) if lesions else Marks([], []),
        planes[:, ::step, ::step].copy(),
    )


def marks_of(found: Segmentation | None, truth: NDArray[np.bool_]) -> Marks:
    """A mark is on a lesion when its centre lies in the lesion's box."""
    numbered, _ = ndimage.label(truth, np.ones((3, 3, 3)))
    sizes = np.bincount(numbered.ravel())[1:]
    every = zip(ndimage.find_objects(numbered), sizes, strict=True)
    boxes = [box for box, size in every if size >= SMALLEST_LESION]
    marks = Marks([0.0] * len(boxes), [])
    if found is None or found.doubt:
        return marks
    for number, lesion in enumerate(found.lesions, start=1):
        centre = np.argwhere(found.labels == number).mean(axis=0) + 0.5
        hits = [
            index
            for index, box in enumerate(boxes)
            if all(side.start <= at <= side.stop for side, at in zip(box, centre, strict=True))
        ]
        for index in hits:
            marks.found[index] = max(marks.found[index], lesion.score)
        if not hits:
            marks.false.append(lesion.score)
    return marks


def threshold_at(false: list[float], cases: int, false_per_case: float) -> float:
    """Marks above this score include at most that many of the `false` ones."""
    allowed = int(false_per_case * cases)
    return sorted(false, reverse=True)[allowed] if allowed < len(false) else 0.0
