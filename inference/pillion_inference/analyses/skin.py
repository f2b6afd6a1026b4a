"""A skin lesion: the classifier scores it and finds it roughly, and an automaton outlines it."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import DISAGREED, Lesion, Scan, Segmentation, UnusableImageError
from pillion_inference.analyses.skin_measures import measure
from pillion_inference.automata import threshold
from pillion_inference.automata.ensemble import agreement, ensemble, spread
from pillion_inference.masks import largest_part
from pillion_inference.models.classifiers import ClassifierModel, Opinion
from pillion_inference.models.outliners import Model
from pillion_inference.windows import closer_frames, inverted, resized, window

CLASSIFIER = "skin-melanoma"
THRESHOLD_METHOD = "threshold"
WINDOW = 96  # pixels, whatever the lesion's size
SMALLEST_SHARE = 0.001  # of the picture
STRANGE = "it does not look like a close picture of a spot on the skin"


def analyze(model: Model | None, classifier: ClassifierModel, scan: Scan) -> Segmentation:
    """Without a model, the threshold automaton draws the outline."""
    (square,) = classifier.frame(scan.picture)
    if not classifier.knows(square):
        raise UnusableImageError(STRANGE)
    opinion = classifier.read([square])
    found = _outline(model, opinion, scan) if model else by_threshold(scan)
    # Melanoma is the one malignancy that the classifier has seen.
    scores = opinion.scores | {"melanoma": opinion.scores["malignant"]}
    if not found.lesions:  # someone aimed a camera at something, so this is not "nothing found"
        return replace(found, doubt="the model could not outline a lesion", scores=scores)
    measures = measure(found.labels[0] > 0, scan.picture.numpy(), scan.grid.spacing[1:])
    lesion = replace(found.lesions[0], measures=measures | {"melanoma": scores["melanoma"]})
    return replace(found, lesions=[lesion], scores=scores)


def by_threshold(scan: Scan) -> Segmentation:
    return _one_lesion(threshold.segment(scan.image[0].numpy()), 1, None)


def layers(opinion: Opinion) -> Tensor:
    """The square's colors, the classifier's rough mask, and the square's extent."""
    image, rough = opinion.squares[0].image, opinion.maps[0, -1:].sigmoid()
    return torch.cat([image, rough, torch.ones_like(rough)])


def features(windows: Tensor) -> Tensor:
    """From a batch of `layers`: darkness and two hues against the skin around, and the masks."""
    density = -windows[:, :3].clamp_min(0.02).log()
    rough, inside = windows[:, 3:4], (windows[:, 4:] > 0.99).float()
    skin = inside * (1.01 - rough) * (density.mean(dim=1, keepdim=True) < 2)
    usual = (density * skin).sum(dim=(2, 3)) / skin.sum(dim=(2, 3)).clamp_min(1e-3)
    red, green, blue = (density - usual[..., None, None]).split(1, dim=1)
    darkness = (red + green + blue) / 3
    depth = (darkness * rough * inside).sum(dim=(2, 3)) / (rough * inside + 1e-6).sum(dim=(2, 3))
    seen = torch.cat([darkness, blue - red, 2 * green - red - blue], dim=1)
    seen = (seen / (depth.abs() + 0.15)[..., None, None]).clamp(-3, 3)
    return torch.cat([seen * inside, 2 * rough - 1, inside], dim=1)[:, :, None]


def close_up(whole: Tensor) -> tuple[Tensor, Tensor]:
    """The automaton's window on `layers`, and its frame."""
    frames = closer_frames(whole[None, 3])
    return resized(window(whole[None], frames, 2 * WINDOW), WINDOW), frames


def _outline(model: Model, opinion: Opinion, scan: Scan) -> Segmentation:
    seen, frames = close_up(layers(opinion))
    runs = ensemble(model.automaton, features(seen)[0], model.decision.runs)[:, 0].cpu()
    both = torch.cat([runs.mean(dim=0), spread(runs)])[None]
    square = window(both, inverted(frames).cpu(), max(scan.grid.shape))
    square = functional.interpolate(square, scan.grid.shape[1:], mode="bilinear")
    probability, uncertainty = square[0].numpy()
    mask = ndimage.binary_fill_holes(largest_part(probability > model.decision.threshold))
    quality = agreement(runs)
    found = _one_lesion(mask, float(probability[mask].sum() / max(mask.sum(), 1)), quality)
    doubt = DISAGREED if quality < model.decision.min_quality else None
    return replace(found, doubt=doubt, uncertainty=uncertainty[None].astype(np.uint8))


def _one_lesion(mask: NDArray[np.bool_], score: float, quality: float | None) -> Segmentation:
    if mask.mean() < SMALLEST_SHARE:
        return Segmentation(np.zeros((1, *mask.shape), np.uint8), [], None, None)
    return Segmentation(mask[None].astype(np.uint8), [Lesion(score)], quality, None)
