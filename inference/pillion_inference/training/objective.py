"""The loss of a multi-level automaton, summed over its levels."""

from collections.abc import Callable

import torch
from monai.losses.dice import DiceLoss
from monai.losses.focal_loss import FocalLoss
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.multilevel import (
    Box,
    MultiLevelAutomaton,
    pool_levels,
    scale,
    shift,
)
from pillion_inference.training.trainer import mixed_precision

Criterion = Callable[[Tensor, Tensor], Tensor]  # of logits and truth: (batch, region, ...)

CROSS_ENTROPY_WEIGHT = 3.0
# Dice punishes the least mark on an empty patch so hard that the model learns to miss tumors.
EMPTY_WEIGHT = 0.15
UNPOOLED_WEIGHT = 0.25
OWN_MISTAKE_SHARE = 0.3


def _overlap_loss(logits: Tensor, truth: Tensor, *, jaccard: bool) -> Tensor:
    overlap = DiceLoss(
        sigmoid=True, jaccard=jaccard, smooth_nr=4, smooth_dr=4, soft_label=True, reduction="none"
    )
    weights = torch.where(truth.flatten(2).sum(dim=2) > 1, 1, EMPTY_WEIGHT)
    losses: Tensor = overlap(logits, truth).flatten(1)
    return (losses * weights).mean()


def _dice_bce(logits: Tensor, truth: Tensor) -> Tensor:
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth)
    return _overlap_loss(logits, truth, jaccard=False) + CROSS_ENTROPY_WEIGHT * cross_entropy


CRITERIA: dict[str, Criterion] = {
    "dice-bce": _dice_bce,
    "focal": FocalLoss(gamma=2),
    "iou": lambda logits, truth: _overlap_loss(logits, truth, jaccard=True),
}


def loss(
    automaton: MultiLevelAutomaton, features: Tensor, target: Tensor, criterion: Criterion
) -> Tensor:
    """Coarse levels see whole volumes. Each fine level sees a patch of the level above."""
    images = automaton.pyramid(features)
    targets = [one.movedim(1, -1) for one in pool_levels(target, automaton.levels)]
    boxes: list[Box] = [tuple(slice(0, size) for size in images[0].shape[1:4])] * len(features)
    state, logits, truth = None, torch.empty(0), torch.empty(0)
    losses = []
    for index, level in enumerate(automaton.levels):
        if state is not None:
            factor = automaton.factor(index)
            if level.patch:
                size = [cells // f for cells, f in zip(level.patch, factor, strict=True)]
                inner = [_draw_patch(*pair, size) for pair in zip(logits, truth, strict=True)]
                state = _crop(state, inner)
                boxes = [shift(*pair) for pair in zip(inner, boxes, strict=True)]
            boxes = [scale(box, factor) for box in boxes]
        image, truth = _crop(images[index], boxes), _crop(targets[index], boxes).movedim(-1, 1)
        with mixed_precision(image.device):
            if torch.is_autocast_enabled(image.device.type):
                image = image.bfloat16()
            state, shaped = automaton.evolve(index, image, state)
            logits = automaton.logits(state, image)
            unpooled = None if shaped is None else automaton.logits(shaped, image)
        losses.append(criterion(logits, truth))
        if unpooled is not None:
            losses.append(UNPOOLED_WEIGHT * criterion(unpooled, truth))
    return torch.stack(losses).sum() / len(automaton.levels)


def _crop(batch: Tensor, boxes: list[Box]) -> Tensor:
    return torch.stack([one[box] for one, box in zip(batch.unbind(), boxes, strict=True)])


def _draw_patch(logits: Tensor, truth: Tensor, size: list[int]) -> Box:
    """A box on one of the regions, or on where the model wrongly sees it."""
    region = int(torch.randint(len(truth), ()))
    logits, truth = logits[region], truth[region]
    weights = truth
    if not truth.any() or torch.rand(()) < OWN_MISTAKE_SHARE:
        weights = (logits.detach().sigmoid() * (1 - truth)).square() + 1e-12
    centre = torch.unravel_index(torch.multinomial(weights.flatten(), 1)[0], weights.shape)
    box = []
    for middle, length, limit in zip(centre, size, weights.shape, strict=True):
        jitter = int(torch.randint(-(length // 4), length // 4 + 1, ()))
        start = min(max(int(middle) - length // 2 + jitter, 0), limit - length)
        box.append(slice(start, start + length))
    return tuple(box)
