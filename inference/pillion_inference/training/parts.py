"""Teaching an automaton a tumor's nested regions: whole, core and enhancing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from monai.transforms.utils import create_rotate
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses import CORE, EDEMA, ENHANCING, sequences
from pillion_inference.analyses.head import find_head
from pillion_inference.automata.ensemble import ensemble
from pillion_inference.automata.multilevel import MultiLevelAutomaton, bounding_box
from pillion_inference.cases.case import Case
from pillion_inference.evaluation.overlap import dice
from pillion_inference.models.recipe import Schedule
from pillion_inference.resampling import resample
from pillion_inference.training import objective
from pillion_inference.training.pools import Pools

CROP = 48
MARGIN = 24


@dataclass(frozen=True)
class Tumor:
    """A tumor with its surroundings."""

    volumes: Tensor  # four sequences, where the head is, and the three regions
    spreads: Tensor
    voxels: Tensor  # the indices of those in the tumor

    @classmethod
    def of(cls, case: Case) -> list["Tumor"]:
        case.require(planar=False)
        scan = case.scan
        # A label without a core may just not tell the parts apart.
        if not (scan.companions and case.labels.max() >= CORE):
            return []
        head = find_head(scan.image, scan.grid)
        tumor = resample(torch.from_numpy(case.mask).float(), case.grid, head.grid)
        stack = sequences.stack({"flair": scan, **scan.companions}, head, tumor)
        regions = [
            resample(torch.from_numpy(case.labels >= part).float(), case.grid, stack.grid)
            for part in (EDEMA, CORE, ENHANCING)
        ]
        whole = torch.cat([stack.images, stack.depth[None] > 0, torch.stack(regions)])
        whole = functional.pad(whole, [MARGIN] * 6)
        near = [slice(s.start - MARGIN, s.stop + MARGIN) for s in bounding_box(whole[5] > 0)]
        kept = whole[:, *near].contiguous()
        return [cls(kept, stack.spreads, (kept[5] > 0).nonzero())]


class PartsTask:
    def __init__(
        self, network: MultiLevelAutomaton, schedule: Schedule, data: Path, device: torch.device
    ) -> None:
        self.network, self.schedule, self.device = network.to(device), schedule, device
        self.pools = Pools(data, schedule.data, Tumor.of)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        criterion = objective.CRITERIA[self.schedule.loss]
        while True:
            pairs = [_variant(self.pools.draw(random), random) for _ in range(self.schedule.batch)]
            seen, truth = (torch.stack(one).to(self.device) for one in zip(*pairs, strict=True))
            yield objective.loss(self.network, seen, truth, criterion)

    def validate(self) -> dict[str, float]:
        def score(tumor: Tumor) -> float:
            volumes = tumor.volumes[
                :, *(slice(12, n // 4 * 4 - 12) for n in tumor.volumes.shape[1:])
            ]
            seen = sequences.features(volumes[:4], volumes[4], tumor.spreads).to(self.device)
            found = ensemble(self.network, seen, 2).mean(dim=0).cpu() > 0.5
            return float(np.mean([*map(dice, found.numpy(), (volumes[5:] > 0.5).numpy())]))

        return self.pools.mean_over_val(score)


def _variant(tumor: Tumor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    volumes = _crop(tumor, random)
    order = (1 + random.permutation(3)).tolist() if random.random() < 0.3 else [1, 2, 3]
    volumes = volumes.permute(0, *order).flip([a for a in (1, 2, 3) if random.random() < 0.5])
    volumes = volumes.contiguous()
    images, inside, regions = volumes[:4], volumes[4], volumes[5:]
    if random.random() < 0.4:  # fainter or brighter edema, and weaker or stronger uptake
        images[0] += (images[0] - 1).clamp_min(0) * regions[0] * random.uniform(-0.5, 0.3)
        images[1] += (images[1] - images[3]).clamp_min(0) * regions[1] * random.uniform(-0.5, 0.3)
    field = functional.interpolate(torch.randn(1, 4, 3, 3, 3), CROP, mode="trilinear")[0]
    gamma = torch.randn(4, 1, 1, 1).mul(0.2).exp()
    images = (images.clamp_min(1e-4).log() * gamma + field * random.uniform(0, 0.1)).exp()
    for image in images:
        axis = int(random.integers(3))
        if random.random() < 0.25:  # thick slices
            image.lerp_((image.roll(1, axis) + image.roll(-1, axis)) / 2, random.uniform(0, 0.6))
        if random.random() < 0.15:  # imperfect alignment
            image.lerp_(image.roll(1, axis), random.uniform(0, 0.6))
        if random.random() < 0.2:
            image += torch.randn_like(image) * random.uniform(0, 0.06)
    spreads = tumor.spreads * gamma.flatten() * torch.randn(4).mul(0.2).exp()
    return sequences.features(images, inside, spreads), regions


def _crop(tumor: Tumor, random: np.random.Generator) -> Tensor:
    """A cube on the tumor: as it is, or turned, stretched and bent."""
    shape = torch.tensor(tumor.volumes.shape[1:])
    centre = tumor.voxels[random.integers(len(tumor.voxels))] + torch.randint(-6, 7, (3,))
    if random.random() < 0.35:
        first = (centre - CROP // 2).clamp(torch.zeros_like(shape), shape - CROP).tolist()
        return tumor.volumes[:, *(slice(start, start + CROP) for start in first)]
    turn = np.asarray(create_rotate(3, random.normal(0, 0.35, 3).tolist()))[:3, :3]
    zoom = math.exp(random.normal(0.03, 0.17)) * np.exp(random.normal(0, 0.08, 3))
    knots = (torch.from_numpy(np.indices((4, 4, 4))).movedim(0, -1) / 3 - 0.5) * (CROP - 1)
    knots = (knots + torch.randn_like(knots) * 1.5) @ torch.from_numpy(
        turn * zoom
    ).float().T + centre
    unit = (knots * 2 / (shape - 1) - 1).flip(-1).movedim(-1, 0)[None]
    points = functional.interpolate(unit, CROP, mode="trilinear", align_corners=True)
    volumes = functional.grid_sample(
        tumor.volumes[None], points.movedim(1, -1), align_corners=True
    )[0]
    # Undo the interpolation's blur, as real scans have none.
    blurred, volumes = volumes, volumes * 1.8
    for axis in (1, 2, 3):
        for start in (0, 1):
            neighbors = blurred.narrow(axis, 1 - start, CROP - 1)
            volumes.narrow(axis, start, CROP - 1).sub_(neighbors, alpha=0.8 / 6)
    volumes[4:].clamp_(0, 1)
    return volumes
