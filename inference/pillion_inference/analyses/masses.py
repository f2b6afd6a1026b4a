"""Masses in one mammogram or ultrasound picture: the detector proposes, the automaton outlines."""

import numpy as np

from pillion_inference.analyses import DISAGREED, NEAR_MISS, Lesion, Scan, Segmentation
from pillion_inference.analyses.outlines import outline
from pillion_inference.analyses.views import VIEWERS
from pillion_inference.detector import candidates
from pillion_inference.models.outliners import Model

STRANGE = "the image does not resemble those that the model learned from"
LEAST_NEW = 0.5  # of an outline; with less, it is a likelier mass found again


def analyze(model: Model, scan: Scan) -> Segmentation:
    """Lesions come likeliest first."""
    assert model.detector
    detector, decision, picture = model.detector, model.decision, scan.image[0].to(model.device)
    view = VIEWERS[model.recipe.kind](picture, scan.pixel_spacing)
    standardized, labels = view.standardized, np.zeros(scan.grid.shape, np.uint8)
    if model.resemblance:
        texture = detector.describe(standardized, view.tissue)
        if model.is_too_strange(model.resemblance.strangeness(texture)):
            return Segmentation(labels, [], None, STRANGE)
    maps = detector.survey(standardized, upright=model.recipe.upright)
    proposed = candidates(maps, view.tissue, decision.min_score)[: decision.max_lesions]
    if not proposed and candidates(maps, view.tissue, decision.max_unmarked_score or np.inf):
        return Segmentation(labels, [], None, NEAR_MISS)
    lesions: list[Lesion] = []
    qualities, unsure, uncertainty = [], False, np.zeros_like(labels)
    for candidate in proposed:
        if candidate.score < decision.min_share_of_best * proposed[0].score:
            break
        drawn = outline(model, picture, view, maps, candidate.box)
        if drawn:
            uncertainty[0][drawn.box] = np.maximum(uncertainty[0][drawn.box], drawn.uncertainty)
        if drawn is None or drawn.quality < decision.min_quality:
            unsure |= not lesions
            continue
        region = labels[0][drawn.box]
        new = drawn.mask & (region == 0)
        if new.sum() >= LEAST_NEW * drawn.mask.sum():
            lesions.append(Lesion(candidate.score))
            qualities.append(drawn.quality)
            region[new] = len(lesions)
    # If the likeliest mass has no outline, neither the others nor "nothing found" tell the truth.
    quality, doubt = min(qualities, default=None), DISAGREED if unsure else None
    return Segmentation(labels, lesions, quality, doubt, uncertainty=uncertainty)
