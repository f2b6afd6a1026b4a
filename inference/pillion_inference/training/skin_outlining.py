"""Teaching an automaton to turn the classifier's rough mask of a skin lesion into an outline."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import skin
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.cases.case import Case
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.classifiers import ClassifierModel, Variation
from pillion_inference.models.recipe import Schedule
from pillion_inference.training import objective
from pillion_inference.training.pools import Pools
from pillion_inference.training.square_augment import random_frames, retoned
from pillion_inference.windows import resized, window

VARIATION = Variation(turn=180, zoom=0.12, color=0.06)
ROUGH_ERROR = 0.05  # of the window's half side


class SkinTask:
    def __init__(
        self, network: MultiLevelAutomaton, guide: ClassifierModel, schedule: Schedule, data: Path
    ) -> None:
        self.network, self.schedule = network.to(guide.device), schedule

        def close_up(case: Case) -> list[Tensor]:
            """`skin.layers` and then the true mask, on the automaton's window."""
            if not case.mask.any():
                return []
            layers = skin.layers(guide.read(guide.frame(case.scan.picture)))
            mask = resized(torch.from_numpy(case.mask)[None].to(layers), layers.shape[-1])[0]
            return [skin.close_up(torch.cat([layers, mask]))[0][0]]

        self.pools = Pools(data, schedule.data, close_up)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        criterion = objective.CRITERIA[self.schedule.loss]
        while True:
            drawn = torch.stack([self.pools.draw(random) for _ in range(self.schedule.batch)])
            frames = random_frames(drawn[:, 3], VARIATION, closer_look=False)
            colors, rough, inside, mask = window(drawn, frames, skin.WINDOW, "reflection").split(
                [3, 1, 1, 1], dim=1
            )
            layers = torch.cat([retoned(colors, VARIATION), _worsened(rough), inside], dim=1)
            yield objective.loss(self.network, skin.features(layers), mask[:, None], criterion)

    def validate(self) -> dict[str, float]:
        def score(one: Tensor) -> float:
            found = ensemble(self.network, skin.features(one[None, :-1])[0], 2).mean(dim=0)[0, 0]
            return dice(found.cpu().numpy() > 0.5, one[-1].cpu().numpy() > 0.5)

        return self.pools.mean_over_val(score)


def _worsened(rough: Tensor) -> Tensor:
    """The classifier knows its training lesions too well."""
    error = ROUGH_ERROR * torch.rand(len(rough), 1, 1, 1, device=rough.device)
    knots = torch.randn(len(rough), 2, 5, 5, device=rough.device) * error
    bend = functional.interpolate(knots, rough.shape[2:], mode="bilinear").movedim(1, -1)
    same = torch.eye(2, 3, device=rough.device).expand(len(rough), -1, -1)
    points = functional.affine_grid(same, list(rough.shape), align_corners=False)
    points = points * (1 + torch.randn_like(error) * error) + bend
    return functional.grid_sample(rough, points, padding_mode="border", align_corners=False)
