"""A network that proposes where masses are in one picture. An automaton then outlines each."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDE = 8  # pixels to a cell of the output
WIDTH = 64
TYPICAL_REACH = 16.0  # pixels from a mass's centre to its edge
SAME_MASS_OVERLAP = 0.4  # of the smaller box


@dataclass(frozen=True)
class Candidate:
    score: float
    box: Tensor  # top, left, bottom, right; the picture's corner is at 0, 0


class _Residual(nn.Module):
    """ResNet's basic block, under the names that published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = unit(inputs, outputs, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        total: Tensor = change + self.downsample(maps)
        return total.relu_()


class Encoder(nn.Module):
    """The first three stages of ResNet-18, for one gray channel."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Residual(64, 64), _Residual(64, 64))
        self.layer2 = nn.Sequential(_Residual(64, 128), _Residual(128, 128))
        self.layer3 = nn.Sequential(_Residual(128, 256), _Residual(256, 256))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():  # its edge filters need no change, and would cost a third of a step
            stem = self.conv1(pictures).contiguous(memory_format=torch.channels_last)
            stem = functional.max_pool2d(self.bn1(stem), 3, 2, 1).relu_()
        fine = self.layer2(self.layer1(stem))
        return fine, self.layer3(fine)

    def load_resnet(self, weights: dict[str, Tensor]) -> None:
        gray = weights | {"conv1.weight": weights["conv1.weight"].sum(dim=1, keepdim=True)}
        self.load_state_dict({name: gray[name] for name in self.state_dict()})


class Detector(nn.Module):
    """Maps (batch, 1, row, column) to six maps, `STRIDE` times smaller.

    They are the logit of a mass's centre, the logit of lying inside the nearest mass, and the
    log distances to its top, left, bottom and right.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.context = nn.Sequential(unit(256, 96, 3, 2), unit(96, 96, 3), unit(96, WIDTH, 3))
        self.from_coarse = unit(256, WIDTH, 1)
        self.from_fine = unit(128, WIDTH, 1)
        self.merge = nn.Sequential(unit(WIDTH, WIDTH, 3), unit(WIDTH, WIDTH, 3))
        self.head = nn.Conv2d(WIDTH, 6, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0, 0, 0, 0, 0]))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pictures: Tensor) -> Tensor:
        fine, coarse = self.encoder(pictures)
        maps = self.from_coarse(coarse) + _enlarge(self.context(coarse), coarse)
        output: Tensor = self.head(self.merge(self.from_fine(fine) + _enlarge(maps, fine)))
        return output.float()

    @torch.inference_mode()
    def survey(self, picture: Tensor, *, upright: bool) -> Tensor:
        """The maps of a picture and of its mirror images, averaged. Sides are multiples of 8."""
        own, mirrored = self(torch.stack([picture, picture.flip(-1)])[:, None])
        maps: Tensor = (own + mirrored.flip(-1)[[0, 1, 2, 5, 4, 3]]) / 2
        if upright:
            return maps
        return (maps + self.survey(picture.flip(0), upright=True).flip(1)[[0, 1, 4, 3, 2, 5]]) / 2

    @torch.inference_mode()
    def describe(self, picture: Tensor, tissue: Tensor) -> Tensor:
        """The tissue's texture: the encoder's mean features over it."""
        fine, _ = self.encoder(picture[None, None])
        return torch.sqrt(fine[0][:, tissue[::STRIDE, ::STRIDE]].mean(dim=1)).cpu()


def boxes(maps: Tensor) -> Tensor:
    """The box that each cell of (..., map, row, column) points to."""
    reach = TYPICAL_REACH * maps[..., 2:, :, :].clamp(-3, 3).exp()
    centres = cell_centres(maps)
    return torch.cat([centres - reach[..., :2, :, :], centres + reach[..., 2:, :, :]], dim=-3)


def cell_centres(maps: Tensor) -> Tensor:
    sides = [(torch.arange(size).to(maps) + 0.5) * STRIDE for size in maps.shape[-2:]]
    return torch.stack(torch.meshgrid(*sides, indexing="ij"))


def candidates(maps: Tensor, within: Tensor, min_score: float) -> list[Candidate]:
    """One candidate for each mass whose centre lies `within` a mask of pixels, best first."""
    heat = maps[0].sigmoid() * within[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE]
    peaks = (heat == functional.max_pool2d(heat[None], 3, 1, 1)[0]) & (heat >= min_score)
    # A peak's neighbors point to the same mass, and their mean is steadier.
    votes = functional.avg_pool2d(
        torch.cat([boxes(maps), torch.ones_like(maps[:1])]) * heat, 3, 1, 1
    )
    corners = (votes[:4] / votes[4])[:, peaks].T
    kept: list[Candidate] = []
    for index in heat[peaks].argsort(descending=True, stable=True):
        if all(_overlap(corners[index], other.box) < SAME_MASS_OVERLAP for other in kept):
            kept.append(Candidate(float(heat[peaks][index]), corners[index]))
    return kept


def _overlap(one: Tensor, other: Tensor) -> float:
    shared = (one[2:].minimum(other[2:]) - one[:2].maximum(other[:2])).clamp_min(0).prod()
    return float(shared / min((box[2:] - box[:2]).prod() for box in (one, other)))


def unit(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarge(maps: Tensor, like: Tensor) -> Tensor:
    doubled = functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
    return doubled[..., : like.shape[-2], : like.shape[-1]]
