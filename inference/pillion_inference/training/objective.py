"""The loss of a multi-level automaton: Dice plus cross-entropy at every level."""

import torch
from monai.losses.dice import DiceLoss
from torch import Tensor
from torch.nn import functional

from pillion_inference.automata.multilevel import (
    Box,
    MultiLevelAutomaton,
    pool_levels,
    scale,
    shift,
)

_dice = DiceLoss(sigmoid=True, smooth_nr=4.0, smooth_dr=4.0, soft_label=True, reduction="none")
CROSS_ENTROPY_WEIGHT = 3.0
# Dice punishes the least mark on an empty patch so hard that the model learns to miss tumors.
EMPTY_DICE_WEIGHT = 0.15
OWN_MISTAKE_SHARE = 0.3


def loss(
    automaton: MultiLevelAutomaton,
    features: Tensor,
    target: Tensor,
    generator: torch.Generator,
    precision: torch.dtype,
) -> Tensor:
    """Coarse levels see whole volumes. Each fine level sees a patch of the level above."""
    images = automaton.pyramid(features)
    targets = pool_levels(target[:, None], automaton.levels)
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
        image = _crop(images[index], boxes).to(precision)
        with torch.autocast(image.device.type, precision, enabled=precision != torch.float32):
            state = automaton.evolve(index, image, state, generator)
            logits = automaton.logits(state)
        truth = _crop(targets[index][:, 0], boxes)
        cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth)
        dice = _dice(logits[:, None], truth[:, None]).flatten()
        dice = dice * torch.where(truth.flatten(1).sum(dim=1) > 1, 1, EMPTY_DICE_WEIGHT)
        losses.append(dice.mean() + CROSS_ENTROPY_WEIGHT * cross_entropy)
    return torch.stack(losses).mean()


def _crop(batch: Tensor, boxes: list[Box]) -> Tensor:
    return torch.stack([one[box] for one, box in zip(batch.unbind(), boxes, strict=True)])


def _draw_patch(logits: Tensor, truth: Tensor, size: list[int]) -> Box:
    """A box on the tumor, or on where the model wrongly sees one."""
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
