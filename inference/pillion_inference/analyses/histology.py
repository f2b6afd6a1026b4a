"""One field of a breast's microscopy: its nuclei, and a classifier's score."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import (
    DISAGREED,
    Lesion,
    Scan,
    Segmentation,
    UnusableImageError,
    nuclei,
)
from pillion_inference.analyses.squares import colored
from pillion_inference.analyses.stains import Section
from pillion_inference.automata.ensemble import agreement, spread
from pillion_inference.models.classifiers import ClassifierModel
from pillion_inference.models.outliners import Model

CLASSIFIER = "breast-tissue"
NUCLEI_ALONE = "nuclei-alone"
STROMA, CYTOPLASM, NUCLEUS = 1, 2, 3
COARSEST_MM = 0.00075  # a coarser picture is enlarged to what the automaton knows
CYTOPLASM_REACH = 2  # from a nucleus's edge, in its typical radii
FAINTEST_NUCLEUS = 0.12  # hematoxylin's density: the automaton takes some gaps for pale nuclei
FEWEST_TO_DOUBT = 20  # nuclei; the agreement on a few says little
STRANGE = "it does not look like tissue that is stained with hematoxylin and eosin"


def analyze(model: Model, classifier: ClassifierModel | None, scan: Scan) -> Segmentation:
    """The score is `assessed` only on a picture like those that the classifier learned from."""
    if not classifier:
        return outline(model, scan)
    (square,) = classifier.frame(scan.picture)
    if not Section.of(square.image).is_purple:
        raise UnusableImageError(STRANGE)
    scores, familiar = classifier.read([square]).scores, classifier.knows(square)
    return replace(outline(model, scan), scores=scores, assessed=tuple(scores) * familiar)


def outline(model: Model, scan: Scan) -> Segmentation:
    colors, spacing = colored(scan.picture).to(model.device), scan.pixel_spacing
    section = Section.of(colors)
    if spacing is not None and spacing.min() > COARSEST_MM:
        enlarged = functional.interpolate(colors[None], scale_factor=2, mode="bicubic")[0]
        runs = nuclei.runs_on(model.automaton, Section.of(enlarged), model.decision.runs)
        runs = functional.avg_pool2d(runs, 2)
    else:
        runs = nuclei.runs_on(model.automaton, section, model.decision.runs)
    mean = runs.mean(dim=0).cpu().numpy()
    numbered = nuclei.separate(mean, model.decision.threshold)
    table = nuclei.measure(numbered, section.hematoxylin.cpu().numpy())
    column = dict(zip(nuclei.COLUMNS, table.T, strict=True))
    sure = np.bincount(numbered.ravel(), mean.ravel())[1:] / column["area"]
    kept = (sure >= model.decision.min_score) & (column["staining"] > FAINTEST_NUCLEUS)
    column["staining"] /= np.log(10)  # an optical density is stated in powers of ten
    mask, table = np.r_[False, kept][numbered], table[kept]
    quality = agreement(runs) if len(table) else None
    unsure = len(table) >= FEWEST_TO_DOUBT and (quality or 0) < model.decision.min_quality
    return Segmentation(
        mask[None].view(np.uint8),
        [Lesion(float(mean[mask].mean()))] if len(table) else [],
        quality,
        DISAGREED if unsure else None,
        _parts(mask, section.tissue, len(table))[None],
        uncertainty=spread(runs)[None].byte().cpu().numpy(),
        table=table,
        columns=nuclei.COLUMNS,
    )


def _parts(mask: NDArray[np.bool_], tissue: Tensor, count: int) -> NDArray[np.uint8]:
    """H&E shows no cell's border, so the tissue near a nucleus stands for its cytoplasm."""
    parts = tissue.cpu().numpy() * np.uint8(STROMA)
    if count:
        reach = CYTOPLASM_REACH * np.sqrt(mask.sum() / count / np.pi)
        near = 2 * ndimage.distance_transform_edt(~mask[::2, ::2]) <= reach
        parts[near.repeat(2, 0).repeat(2, 1)[: len(mask), : mask.shape[1]] & (parts > 0)] = (
            CYTOPLASM
        )
    parts[mask] = NUCLEUS
    return np.asarray(parts)
