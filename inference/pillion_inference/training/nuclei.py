"""Teaching an automaton the nuclei of stained sections, at any magnification that it will meet."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import nuclei
from pillion_inference.analyses.stains import Section
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.cases.case import Case
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.classifiers import Variation
from pillion_inference.models.recipe import Schedule
from pillion_inference.training import objective
from pillion_inference.training.pools import Pools
from pillion_inference.training.square_augment import random_frames, retoned
from pillion_inference.windows import resized, window

VARIATION = Variation(turn=180, zoom=0.05, color=0.1)
CONTEXT, PATCH = 160, 80  # pixels: the stain is normalized over more than the automaton learns from
REDUCTIONS = (0.8, 2.8)  # of a training picture, which is taken at 40 times


class NucleiTask:
    def __init__(
        self, network: MultiLevelAutomaton, schedule: Schedule, data: Path, device: torch.device
    ) -> None:
        self.network, self.schedule = network.to(device), schedule

        def layers(case: Case) -> list[Tensor]:
            case.require(planar=True)
            if len(case.scan.picture) != 3:
                raise ValueError(f"{case.name} has no color")
            return [torch.cat([case.scan.picture / 255, torch.from_numpy(case.mask)]).to(device)]

        self.pools = Pools(data, schedule.data, layers)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        criterion = objective.CRITERIA[self.schedule.loss]
        middle = (slice((CONTEXT - PATCH) // 2, (CONTEXT + PATCH) // 2),) * 2
        while True:
            drawn = torch.cat([self._piece(random) for _ in range(self.schedule.batch)])
            frames = random_frames(drawn[:, 3], VARIATION, closer_look=False)
            colors, mask = window(drawn, frames, CONTEXT, "reflection").split([3, 1], dim=1)
            seen = torch.stack([Section.of(one).features for one in retoned(colors, VARIATION)])
            truth = mask[:, None]
            yield objective.loss(self.network, seen[..., *middle], truth[..., *middle], criterion)

    def validate(self) -> dict[str, float]:
        """At the picture's own magnification and at half of it."""

        def score(one: Tensor, reduction: int) -> float:
            section = Section.of(functional.avg_pool2d(one[:3], reduction))
            mean = nuclei.runs_on(self.network, section, 2).mean(dim=0)
            mean = functional.interpolate(mean[None, None], one.shape[1:], mode="bilinear")[0, 0]
            return dice(mean.cpu().numpy() > 0.5, one[3].cpu().numpy() > 0)

        return self.pools.mean_over_val(lambda one: (score(one, 1) + score(one, 2)) / 2)

    def _piece(self, random: np.random.Generator) -> Tensor:
        whole = self.pools.draw(random)
        side = round(CONTEXT * math.exp(random.uniform(*np.log(REDUCTIONS))))
        # The patch must reach a picture's edges too, so the context is mirrored there.
        places = []
        for size in whole.shape[1:]:
            start = int(random.integers(size)) - side // 2
            reach = np.arange(start, start + side) % (2 * size)
            places.append(np.minimum(reach, 2 * size - 1 - reach))
        return resized(whole[:, places[0]][:, :, places[1]][None], CONTEXT)
