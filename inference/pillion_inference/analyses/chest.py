"""A frontal chest radiograph: a score for each finding, heat maps, and drafts of a report."""

import numpy as np
from numpy.typing import NDArray
from torch.nn import functional

from pillion_inference.analyses import Lesion, Scan, Segmentation, UnusableImageError
from pillion_inference.captioning.words import SECTIONS, written
from pillion_inference.models.captioners import Captioner, regions_of
from pillion_inference.models.classifiers import ClassifierModel, Opinion

STRANGE = "it does not look like an upright picture of a human chest from the front"
HEAT_RANGE = 2.5  # logits below a map's peak at which it is cold


def analyze(classifier: ClassifierModel, captioner: Captioner, scan: Scan) -> Segmentation:
    """Findings come likeliest first. Whoever uses the drafts must check them."""
    (square,) = classifier.frame(scan.image)
    if not classifier.knows(square):
        raise UnusableImageError(STRANGE)
    opinion = classifier.read([square])
    scores, limits = opinion.scores, classifier.calibration.classes
    found = [name for name in classifier.reportable if scores[name] >= limits[name].threshold]
    found.sort(key=lambda name: -scores[name])
    regions = regions_of(classifier.encoder, square) if captioner.decoder.regions else None
    prompts = [captioner.prompt(captioner.plain_terms(found), regions)]
    beam = captioner.recipe.search.beam
    return Segmentation(
        np.zeros(scan.grid.shape, np.uint8),
        [Lesion(scores[name], kind=name) for name in found],
        None,
        None,
        scores=scores,
        assessed=tuple(classifier.reportable),
        heat=_heat(opinion, found, scan.grid.shape[1:]) if found else None,
        drafts={one: [*map(written, captioner.write(prompts, one, beam)[0])] for one in SECTIONS},
    )


def _heat(opinion: Opinion, names: list[str], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    maps = opinion.maps[:, [list(opinion.scores).index(name) for name in names]]
    warmth = (1 + (maps - maps.amax(dim=(2, 3), keepdim=True)) / HEAT_RANGE).clamp_min(0)
    heat = np.zeros((len(names), *shape), np.uint8)
    inside = heat[:, *opinion.squares[0].box]
    inside[:] = functional.interpolate(255 * warmth, inside.shape[1:], mode="bilinear")[0].cpu()
    return heat
