"""Teaching an automaton, neural or fuzzy, the whole tumor on FLAIR."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from monai.losses.dice import DiceLoss
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import brain
from pillion_inference.analyses.head import Head, features, find_head
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.fuzzy import FuzzySegmenter
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.cases.case import Case
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.recipe import Recipe
from pillion_inference.resampling import resample
from pillion_inference.training import objective
from pillion_inference.training.head_augment import Augmenter, Sample
from pillion_inference.training.pools import Pools

VALIDATION_RUNS = 2
FUZZY_SLICES = 3  # on the tumor, and as many anywhere


@dataclass(frozen=True)
class Labelled:
    case: Case
    head: Head
    sample: Sample

    @classmethod
    def of(cls, case: Case) -> list["Labelled"]:
        case.require(planar=False)
        head = find_head(case.scan.image, case.grid)
        tumor = resample(torch.from_numpy(case.mask).float(), case.grid, head.grid)
        return [cls(case, head, Sample(head.image, head.depth, tumor))]


class FlairTask:
    def __init__(
        self,
        network: MultiLevelAutomaton | FuzzySegmenter,
        recipe: Recipe,
        data: Path,
        device: torch.device,
    ) -> None:
        self.network, self.recipe, self.device = network, recipe, device
        network.to(device)
        self.pools = Pools(data, recipe.training.data, Labelled.of)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        criterion = objective.CRITERIA[self.recipe.training.loss]
        for seen, tumor in self.batches(random):
            if isinstance(self.network, FuzzySegmenter):
                yield _fuzzy_loss(self.network, seen, tumor)
            else:
                yield objective.loss(self.network, seen, tumor, criterion)

    def batches(self, random: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        """Augmenting is costly, so each batch comes a second time, mirrored."""
        donors = [one.sample for pool in self.pools.train.values() for one in pool]
        augment = Augmenter(donors, random)
        while True:
            batches = [self._batch(augment) for _ in range(8)]
            yield from batches
            yield from ((seen.flip(-1), tumor.flip(-1)) for seen, tumor in batches)

    def _batch(self, augment: Augmenter) -> tuple[Tensor, Tensor]:
        size = self.recipe.training.batch
        samples = [augment(self.pools.draw(augment.random).sample) for _ in range(size)]
        seen = torch.stack([features(sample.image, sample.depth) for sample in samples])
        tumor = torch.stack([sample.tumor for sample in samples])[:, None]
        return seen.to(self.device), tumor.to(self.device)

    def validate(self) -> dict[str, float]:
        def score(one: Labelled) -> float:
            seen = features(one.head.image, one.head.depth).to(self.device)
            mean = ensemble(self.network, seen, VALIDATION_RUNS).mean(dim=0)[0]
            labels, _ = brain.lesions_of(mean, one.head.grid, one.case.grid, self.recipe.decision)
            return dice(labels > 0, one.case.mask)

        return self.pools.mean_over_val(score)


def _fuzzy_loss(network: FuzzySegmenter, seen: Tensor, tumor: Tensor) -> Tensor:
    """The rule follows the classifier, and also a nearly right mask, so that it suits any."""
    seen, tumor = seen.transpose(0, 1).flatten(1, 2), tumor.flatten(0, 2)
    areas = tumor.sum(dim=(1, 2))
    slices = torch.cat(
        [weights.multinomial(FUZZY_SLICES) for weights in (areas + 1e-3, areas * 0 + 1)]
    )
    seen, tumor = seen[:, slices], tumor[slices]
    labels = network.classify(seen)
    noise = functional.avg_pool2d(torch.randn_like(tumor), 5, 1, 2)
    rough = (12 * (functional.avg_pool2d(tumor, 3, 1, 1) - 0.5) + 6 * noise).sigmoid()
    guesses = torch.stack(
        [labels, *network.automaton(torch.stack([labels, rough]), seen[:1].expand(2, -1, -1, -1))]
    )
    truth = tumor.expand_as(guesses)
    overlap: Tensor = DiceLoss(smooth_nr=4, smooth_dr=4, soft_label=True)(
        guesses[:, None], truth[:, None]
    )
    return overlap + functional.binary_cross_entropy(
        guesses.clamp(1e-5, 1 - 1e-5), truth.clamp(0, 1)
    )
