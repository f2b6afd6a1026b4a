"""Teaching a classifier's adapters and heads."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.squares import FRAMERS
from pillion_inference.cases.classified import LESION, Classified, read_classified, truth_of
from pillion_inference.classifier import Classifier, Network, Reading, describe, levelled
from pillion_inference.encoder import Encoder
from pillion_inference.evaluation.ranking import auc
from pillion_inference.models.classifiers import ClassifierRecipe
from pillion_inference.training.pools import Pools
from pillion_inference.training.square_augment import random_frames, retoned
from pillion_inference.training.trainer import mixed_precision
from pillion_inference.windows import resized, window

REGION_SIDE = 64
SMOOTHING = 0.1
DESCRIBED = 3000


@dataclass(frozen=True)
class Example:
    """Bytes, so that a large set fits on the device."""

    patient: str
    squares: Tensor  # square, channel, row, column
    truth: Tensor  # 0 or 1 for each class
    regions: Tensor  # of the first square: each class, then the lesion; all 0 where not known


def examples(case: Classified, recipe: ClassifierRecipe, device: torch.device) -> list[Example]:
    truth = truth_of(case, recipe)
    if truth is None:
        return []
    squares = FRAMERS[recipe.pictures](case.picture)
    regions = torch.zeros(len(recipe.classes) + 1, REGION_SIDE, REGION_SIDE)
    for index, name in enumerate([*recipe.classes, LESION]):
        if name in case.regions:
            mask = case.regions[name][None, None, *squares[0].box]
            regions[index] = resized(mask.float(), REGION_SIDE)[0, 0]
    images, regions = (
        (255 * values).round().byte().to(device)
        for values in (torch.stack([square.image for square in squares]), regions)
    )
    return [Example(case.patient, images, truth.to(device), regions)]


def read_pools(recipe: ClassifierRecipe, data: Path, device: torch.device) -> Pools[Example]:
    return Pools(
        data,
        recipe.training.data,
        lambda case: examples(case, recipe, device),
        lambda folder, split: read_classified(folder, split, color=recipe.pictures != "gray"),
    )


class ClassifyingTask:
    def __init__(
        self,
        recipe: ClassifierRecipe,
        pools: Pools[Example],
        encoder: Encoder,
        device: torch.device,
    ) -> None:
        self.recipe, self.pools, self.encoder, self.device = recipe, pools, encoder, device
        assert isinstance(recipe.network, Network)
        self.network = Classifier(recipe.network, len(recipe.classes)).to(device)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        """Each member learns from a batch of its own."""
        while True:
            losses = []
            for member in self.network.members:
                pictures, truth, regions = self._batch(random, self.network.closer_look)
                with mixed_precision(self.device):
                    reading = member(self.encoder, levelled(pictures))
                losses.append(self._loss(reading, truth, regions))
            yield torch.stack(losses).mean()

    def validate(self) -> dict[str, float]:
        """The mean AUC of the classes that val has enough of."""
        scores = {}
        for name, pool in self.pools.val.items():
            logits, truth = self.logits(pool)
            logits = logits.log_softmax(dim=1) if self.recipe.exclusive else logits
            counts = truth.sum(dim=0)
            common = counts >= counts.max().clamp_max(self.recipe.decision.min_cases)
            areas = [auc(*pair) for pair in zip(logits.T[common], truth.T[common], strict=True)]
            scores[name] = float(np.mean([area or 0 for area in areas]))
        return scores

    def logits(self, pool: list[Example]) -> tuple[Tensor, Tensor]:
        """Each example's logits, and its truth."""
        squares = torch.cat([one.squares for one in pool]).split(self.recipe.schedule.batch)
        logits = torch.cat([self.network.read(self.encoder, one / 255)[0] for one in squares])
        means = [own.mean(dim=0) for own in logits.split([len(one.squares) for one in pool])]
        return torch.stack(means).cpu(), torch.stack([one.truth for one in pool]).cpu()

    def descriptors(self, random: np.random.Generator) -> Tensor:
        """Of varied pictures, so that another maker's do not count as strange."""
        count = min(DESCRIBED, 8 * sum(map(len, self.pools.train.values())))
        batches = range(-(-count // self.recipe.schedule.batch))
        pictures = (self._batch(random, False)[0] for _ in batches)
        return torch.cat([describe(self.encoder, one) for one in pictures]).cpu()

    def _batch(self, random: np.random.Generator, close: bool) -> tuple[Tensor, Tensor, Tensor]:
        recipe = self.recipe
        drawn = [self.pools.draw(random) for _ in range(recipe.schedule.batch)]
        squares = torch.stack([one.squares[random.integers(len(one.squares))] for one in drawn])
        regions = torch.stack([one.regions for one in drawn]) / 255
        frames = random_frames(regions[:, -1], recipe.variation, closer_look=close)
        # Skin goes on past a picture's edge. A chest or a head does not.
        padding = "zeros" if recipe.pictures == "gray" else "reflection"
        pictures = window(squares / 255, frames, recipe.network.side, padding)
        return (
            retoned(pictures, recipe.variation),
            torch.stack([one.truth for one in drawn]),
            window(regions, frames, REGION_SIDE, padding),
        )

    def _loss(self, reading: Reading, truth: Tensor, regions: Tensor) -> Tensor:
        entropy = functional.binary_cross_entropy_with_logits
        both, truth = torch.cat([reading.whole, reading.pooled]), truth.repeat(2, 1)
        if self.recipe.exclusive:
            named = functional.cross_entropy(both, truth, label_smoothing=SMOOTHING)
        else:
            named = entropy(both, truth) * truth.shape[1] ** 0.5
        maps = functional.interpolate(reading.maps, regions.shape[2:], mode="bilinear")
        areas, guess = regions.sum(dim=(2, 3)), maps.sigmoid()
        dice = 2 * (guess * regions).sum(dim=(2, 3)) / (guess.sum(dim=(2, 3)) + areas + 1)
        placed = 1 - dice + entropy(maps, regions, reduction="none").mean(dim=(2, 3))
        return named + self.recipe.place_weight * (placed * (areas > 0)).sum() / len(areas)
