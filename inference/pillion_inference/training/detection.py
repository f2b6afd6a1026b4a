"""Teaching the detector where masses are."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from pillion_inference.analyses.views import View, Viewer, pixel_grid
from pillion_inference.cases.case import Case
from pillion_inference.detector import STRIDE, Detector, boxes, candidates, cell_centres
from pillion_inference.evaluation.scoring import FALSE_MARKS, SMALLEST_LESION, threshold_at
from pillion_inference.models.recipe import Detection
from pillion_inference.resampling import resample
from pillion_inference.training.picture_augment import PictureAugmenter, sample
from pillion_inference.training.pools import Pools
from pillion_inference.training.trainer import mixed_precision

ON_MASS_SHARE = 0.65
OWN_MISTAKE_SHARE = 0.2
DESCRIBED = 600


@dataclass(frozen=True)
class Labelled:
    view: View
    masses: Tensor  # mass n has the value n
    boxes: Tensor
    outlined: bool

    @classmethod
    def of(cls, case: Case, viewer: Viewer) -> "Labelled":
        case.require(planar=True)
        view = viewer(case.scan.image[0], case.scan.pixel_spacing)
        mask = resample(torch.from_numpy(case.mask).float(), pixel_grid(case.grid.shape), view.grid)
        return cls(view, *_masses(ndimage.label(mask[0].numpy() > 0.5)[0]), case.outlined)


class DetectionTask:
    def __init__(self, recipe: Detection, viewer: Viewer, data: Path, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        self.pools = Pools(data, recipe.training.data, lambda case: [Labelled.of(case, viewer)])
        self.network = Detector()
        if recipe.encoder:
            local = Path(recipe.encoder)
            file = (
                local if local.is_file() else hf_hub_download(recipe.encoder, "model.safetensors")
            )
            self.network.encoder.load_resnet(safetensors.torch.load_file(file))
        self.network.to(device)

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        augment = PictureAugmenter(random, upright=self.recipe.upright)
        mistakes: deque[tuple[Labelled, Tensor]] = deque(maxlen=400)
        while True:
            drawn = [self._place(random, mistakes) for _ in range(self.recipe.training.batch)]
            size = self.recipe.patch
            points = [
                augment.points(centre, size * math.exp(random.normal(0, 0.2)), size)
                for _, centre in drawn
            ]
            pictures, targets = [], []
            for (case, _), where in zip(drawn, points, strict=True):
                pictures.append(augment.retone(sample(case.view.image, where), case.view.tones))
                targets.append(_targets(sample(case.masses, where, "nearest"), case.outlined))
            with mixed_precision(self.device):
                maps = self.network(torch.stack(pictures)[:, None].to(self.device))
            wanted = torch.stack(targets).to(self.device)
            wrong = (maps[:, 0].detach().sigmoid() * (wanted[:, 3] == 0)).flatten(1).max(dim=1)
            for index in wrong.values.topk(min(2, len(maps))).indices:
                cells = points[index][STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE].flatten(0, 1)
                mistakes.append((drawn[index][0], cells[int(wrong.indices[index])]))
            yield _loss(maps, wanted)

    def _place(
        self, random: np.random.Generator, mistakes: deque[tuple[Labelled, Tensor]]
    ) -> tuple[Labelled, Tensor]:
        """A patch's centre: near a mass, near a recent false mark, or anywhere in the tissue."""
        case, chance = self.pools.draw(random), random.random()
        jitter = torch.from_numpy(random.uniform(-0.3, 0.3, 2)).float() * self.recipe.patch
        if self.recipe.upright:
            return case, torch.tensor(case.masses.shape) / 2 + jitter / 2
        if chance < OWN_MISTAKE_SHARE and len(mistakes) > 50:
            case, centre = mistakes[random.integers(len(mistakes))]
        elif chance > 1 - ON_MASS_SHARE and len(case.boxes):
            centre = case.boxes[random.integers(len(case.boxes))].view(2, 2).mean(dim=0)
        else:
            inside = case.view.tissue[::STRIDE, ::STRIDE].nonzero()
            centre, jitter = inside[random.integers(len(inside))] * STRIDE, jitter / 3
        return case, centre + jitter

    def descriptors(self, random: np.random.Generator) -> Iterator[Tensor]:
        """Of retoned pictures, so that another maker's mammogram does not count as strange."""
        augment = PictureAugmenter(random, upright=self.recipe.upright)
        for _ in range(min(DESCRIBED, 4 * sum(map(len, self.pools.train.values())))):
            view = self.pools.draw(random).view
            picture = augment.retone(view.image, view.tones)
            yield self.network.describe(picture.to(self.device), view.tissue.to(self.device))

    def validate(self) -> dict[str, float]:
        return {name: self._sensitivity(pool) for name, pool in self.pools.val.items()}

    def _sensitivity(self, cases: list[Labelled]) -> float:
        """The mean at several rates of false marks. A mass counts by how well its box fits."""
        found, fits, false = [], [], []
        for case in cases:
            with mixed_precision(self.device):
                picture = case.view.standardized.to(self.device)
                maps = self.network.survey(picture, upright=self.recipe.upright).cpu()
            best, fit = torch.zeros(2, len(case.boxes))
            for candidate in candidates(maps, case.view.tissue, 0.02):
                centre = candidate.box.view(2, 2).mean(dim=0)
                hit = ((case.boxes[:, :2] <= centre) & (centre <= case.boxes[:, 2:])).all(dim=1)
                first = hit & (best == 0)
                best[first], fit[first] = (
                    candidate.score,
                    _iou(case.boxes[first].T, candidate.box[:, None]),
                )
                if not hit.any():
                    false.append(candidate.score)
            found += best.tolist()
            fits += fit.tolist()
        limits = [threshold_at(false, len(cases), rate) for rate in FALSE_MARKS]
        credit = (np.array(found) > np.array(limits)[:, None]) * np.sqrt(fits)
        return float(credit.mean()) if found else 0.0


def _masses(numbered: NDArray[np.int32]) -> tuple[Tensor, Tensor]:
    """The same map without specks, and each mass's box."""
    kept, corners = np.zeros(numbered.shape, np.uint8), []
    for number, box in enumerate(ndimage.find_objects(numbered), start=1):
        if box and (mass := numbered[box] == number).sum() >= SMALLEST_LESION:
            corners.append([box[0].start, box[1].start, box[0].stop, box[1].stop])
            kept[box][mass] = len(corners)
    return torch.from_numpy(kept), torch.tensor(corners, dtype=torch.float32).view(-1, 4)


def _targets(numbered: Tensor, outlined: bool) -> Tensor:
    """Per cell: heat and its weight, the share inside a mass and its weight, and the box."""
    masses, corners = _masses(numbered.int().numpy())
    inside = functional.avg_pool2d((masses > 0).float()[None], STRIDE)[0]
    heat, near, weight = torch.zeros_like(inside), torch.zeros_like(inside), torch.ones_like(inside)
    box = inside.new_zeros(4, *inside.shape)
    for corner in corners[:, :, None, None]:
        radius = ((corner[2:] - corner[:2]) / 2).clamp_min(STRIDE)
        distance = ((cell_centres(inside) - (corner[2:] + corner[:2]) / 2) / radius).norm(dim=0)
        own = (-2.5 * distance.square()).exp()
        own /= own.max()
        box = torch.where(own > heat, corner, box)
        heat = heat.maximum(own)
        # A small mass counts as much as a large one.
        weight[distance < 1] = 12 / own.sum()
        near[distance < 2] = (1 if outlined else 0.3) / (distance < 2).sum()
    return torch.cat([torch.stack([heat, weight, inside, near]), box])


def _loss(maps: Tensor, wanted: Tensor) -> Tensor:
    heat, weight, inside, near = wanted[:, :4].unbind(1)
    cross_entropy = functional.binary_cross_entropy_with_logits
    # Quality focal loss: cells that are already right weigh nothing.
    focal = (
        cross_entropy(maps[:, 0], heat, reduction="none") * (maps[:, 0].sigmoid() - heat).square()
    )
    extent = cross_entropy(maps[:, 1], inside, near, reduction="sum")
    fit = _iou(boxes(maps).transpose(0, 1), wanted[:, 4:].transpose(0, 1))
    misfit = (1 - fit) * heat * (heat > 0.2) * weight / 12
    return ((focal * weight).sum() / 3 + 2 * extent + 1.5 * misfit.sum()) / len(maps)


def _iou(one: Tensor, other: Tensor) -> Tensor:
    """Of boxes whose corners lie along the first axis."""
    shared = (one[2:].minimum(other[2:]) - one[:2].maximum(other[:2])).clamp_min(0).prod(dim=0)
    return shared / ((one[2:] - one[:2]).prod(dim=0) + (other[2:] - other[:2]).prod(dim=0) - shared)
