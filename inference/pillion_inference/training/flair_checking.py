"""Teaching the check to tell FLAIR from the other sequences of the same heads."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.flair_check import SIDE, FlairCheck, middle_slices
from pillion_inference.analyses.head import CORE_DEPTH_MM, find_head
from pillion_inference.cases.case import Case
from pillion_inference.models.recipe import Schedule
from pillion_inference.resampling import resample
from pillion_inference.training.picture_augment import PictureAugmenter, sample
from pillion_inference.training.pools import Pools
from pillion_inference.training.trainer import mixed_precision

WIDE = 88  # room to move and turn

Sequences = tuple[Tensor, list[Tensor]]  # slices of the FLAIR, and of each other sequence


class FlairCheckTask:
    def __init__(self, schedule: Schedule, data: Path, device: torch.device) -> None:
        self.schedule, self.device = schedule, device
        self.network = FlairCheck().to(device)
        self.pools = Pools(data, schedule.data, _sequences)
        if not any(others for pool in self.pools.train.values() for _, others in pool):
            raise ValueError("`flair_check` needs cases with a T1 or T2; leave it out otherwise")

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        augment = PictureAugmenter(random, upright=False)
        while True:
            slices, wrong = [], []
            for _ in range(self.schedule.batch):
                flair, others = self.pools.draw(random)
                wrong.append(bool(others) and random.random() < 0.5)
                stack = others[random.integers(len(others))] if wrong[-1] else flair
                side = SIDE * math.exp(random.normal(0, 0.12))
                points = augment.points(WIDE / 2 + 3 * torch.randn(2), side, SIDE)
                picture = sample(stack[random.integers(len(stack))], points)
                noise = torch.randn_like(picture) * random.exponential(0.02)
                slices.append(augment.retone(picture + noise, picture.clamp_min(0)))
            with mixed_precision(self.device):
                logits = self.network(torch.stack(slices).to(self.device))
            yield functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(wrong))

    def validate(self) -> dict[str, float]:
        def strangeness(slices: Tensor) -> float:
            middle = slice((WIDE - SIDE) // 2, (WIDE + SIDE) // 2)
            return self.network.strangeness(slices[:, middle, middle].to(self.device))

        return self.pools.mean_over_val(
            lambda one: float(np.mean([1 - strangeness(one[0]), *map(strangeness, one[1])]))
        )


def _sequences(case: Case) -> list[Sequences]:
    case.require(planar=False)
    head, others = find_head(case.scan.image, case.grid), []
    for name in sorted(set(case.images) - {"flair"}):
        image = resample(torch.from_numpy(case.images[name]).float(), case.grid, head.grid)
        image /= image[head.depth > CORE_DEPTH_MM].median().clamp_min(1e-6)
        others.append(middle_slices(replace(head, image=image), WIDE))
    return [(middle_slices(head, WIDE), others)]
