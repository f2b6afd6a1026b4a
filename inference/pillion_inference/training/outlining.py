"""Teaching an automaton to turn the detector's rough mask into an outline."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pillion_inference.analyses import outlines
from pillion_inference.analyses.views import VIEWERS, pixel_grid, standardize
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.cases.case import Case
from pillion_inference.detector import Detector
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.recipe import Recipe
from pillion_inference.resampling import resample
from pillion_inference.training import objective
from pillion_inference.training.detection import Labelled
from pillion_inference.training.picture_augment import PictureAugmenter, sample
from pillion_inference.training.pools import Pools

WIDE = 2 * outlines.WINDOW  # room to move and zoom the window


@dataclass(frozen=True)
class Mass:
    """A window twice as wide as the automaton's, about the true box."""

    layers: Tensor
    mask: Tensor

    def as_seen(self) -> tuple[Tensor, Tensor]:
        middle = [slice(WIDE // 4, -WIDE // 4)] * 2
        image, rough, inside = self.layers[:, *middle]
        seen = outlines.features(standardize(image, image[inside > 0]), rough, inside)
        return seen, self.mask[*middle]


class OutliningTask:
    def __init__(
        self,
        network: MultiLevelAutomaton,
        detector: Detector,
        recipe: Recipe,
        data: Path,
        device: torch.device,
    ) -> None:
        self.network, self.recipe, self.device = network.to(device), recipe, device

        def masses(case: Case) -> list[Mass]:
            if not (case.outlined and case.mask.any()):
                return []
            labelled = Labelled.of(case, VIEWERS[recipe.kind])
            view, picture = labelled.view, case.scan.image[0]
            maps = detector.survey(view.standardized.to(device), upright=recipe.upright).cpu()
            mask, source = torch.from_numpy(case.mask).float(), pixel_grid(picture.shape)
            grids = [
                outlines.window(view, box, 2 * outlines.window_side(box), WIDE)
                for box in labelled.boxes
            ]
            return [
                Mass(outlines.layers(picture, view, maps, grid), resample(mask, source, grid)[0])
                for grid in grids
            ]

        self.pools = Pools(data, recipe.training.data, masses)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        criterion = objective.CRITERIA[self.recipe.training.loss]
        for seen, truth in self.batches(random):
            yield objective.loss(self.network, seen, truth, criterion)

    def batches(self, random: np.random.Generator) -> Iterator[tuple[Tensor, Tensor]]:
        augment = PictureAugmenter(random, upright=self.recipe.upright)
        while True:
            drawn = [self.pools.draw(random) for _ in range(self.recipe.training.batch)]
            seen, truth = zip(*(_variant(mass, augment) for mass in drawn), strict=True)
            yield torch.stack(seen).to(self.device), torch.stack(truth).to(self.device)

    def validate(self) -> dict[str, float]:
        def score(mass: Mass) -> float:
            seen, truth = mass.as_seen()
            found = ensemble(self.network, seen.to(self.device), 2).mean(dim=0)[0, 0]
            return dice(found.cpu().numpy() > 0.5, truth.numpy() > 0.5)

        return self.pools.mean_over_val(score)


def _variant(mass: Mass, augment: PictureAugmenter) -> tuple[Tensor, Tensor]:
    """The detector knows its training masses too well, so its box and mask are made worse."""
    random, size = augment.random, outlines.WINDOW
    centre = WIDE / 2 + torch.randn(2) * 0.06 * size
    points = augment.points(centre, size * math.exp(random.normal(0, 0.2)), size)
    inside = (sample(mass.layers[2], points) > 0.99).float()
    image = sample(mass.layers[0], points)
    seen = augment.retone(image, image[inside > 0] if inside.sum() > 1 else image)
    error = random.uniform(0, 1)
    zoom = torch.randn(2).mul(0.12 * error).exp()
    astray = WIDE / 2 + (points - WIDE / 2) * zoom + augment.bend(size, 4.5 * error)
    logits = sample(mass.layers[1], astray).logit(1e-3)
    rough = (logits * random.uniform(0.6, 1.1) + random.normal(0, 0.6 * error)).sigmoid()
    return outlines.features(seen, rough * inside, inside), sample(mass.mask, points)[None, None]
