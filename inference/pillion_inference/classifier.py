"""What a picture shows, and where: a small CNN on the shared encoder's patches."""

import math
from dataclasses import dataclass

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from pillion_inference.encoder import PATCH, WIDTH, Adapter, Encoder
from pillion_inference.windows import closer_frames, inverted, resized, window

HIDDEN = 64
RARE = -2.6  # a logit


class Network(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: int = Field(gt=0, multiple_of=PATCH)  # pixels
    rank: PositiveInt  # of each adapter
    members: PositiveInt  # trained apart and averaged
    closer_look: bool = False  # a second pass, on a window about the lesion


@dataclass(frozen=True)
class Reading:
    """Logits for a batch. The last of the maps is of lying in the lesion, whatever its class."""

    whole: Tensor  # batch, class
    maps: Tensor  # batch, class + 1, row, column

    @property
    def pooled(self) -> Tensor:
        """A soft maximum, so that a class's map has to show where its evidence lies."""
        cells = self.maps[:, :-1].flatten(2)
        return cells.logsumexp(dim=2) - math.log(cells.shape[2])

    @property
    def logits(self) -> Tensor:
        return (self.whole + self.pooled) / 2


class Member(nn.Module):
    def __init__(self, classes: int, rank: int) -> None:
        super().__init__()
        self.adapter = Adapter(rank)
        # All pictures of a kind are alike to the encoder, so what they share is taken out.
        self.centred = nn.BatchNorm1d(WIDTH, affine=False)
        self.whole = nn.Linear(WIDTH, classes)
        self.local = nn.Sequential(
            nn.BatchNorm2d(WIDTH, affine=False),
            nn.Conv2d(WIDTH, HIDDEN, 1),
            nn.GELU(),
            nn.Conv2d(HIDDEN, HIDDEN, 3, padding=1),
            nn.GELU(),
            nn.Conv2d(HIDDEN, classes + 1, 1),
        )
        nn.init.zeros_(self.whole.weight)
        for bias in (self.whole.bias, self.local.get_parameter("5.bias")):
            nn.init.constant_(bias, RARE)

    def forward(self, encoder: Encoder, pictures: Tensor) -> Reading:
        whole, patches = encoder(pictures, self.adapter)
        return Reading(self.whole(self.centred(whole) / 2).float(), self.local(patches).float())


class Classifier(nn.Module):
    def __init__(self, network: Network, classes: int) -> None:
        super().__init__()
        self.side, self.closer_look = network.side, network.closer_look
        self.members = nn.ModuleList(Member(classes, network.rank) for _ in range(network.members))

    @torch.inference_mode()
    def read(self, encoder: Encoder, squares: Tensor) -> tuple[Tensor, Tensor]:
        """Logits for (batch, channel, row, column), and the maps at the squares' own size."""
        size = squares.shape[2:]
        logits, maps = self._average(encoder, resized(squares, self.side))
        maps = functional.interpolate(maps, size, mode="bilinear")
        if not self.closer_look:
            return logits, maps
        frames = closer_frames(maps[:, -1].sigmoid())
        close, detail = self._average(encoder, window(squares, frames, self.side))
        both = torch.cat([detail, torch.ones_like(detail[:, :1])], dim=1)
        detail, covered = window(both, inverted(frames), size[0]).split(detail.shape[1], dim=1)
        return (logits + close) / 2, (maps + detail) / (1 + covered)

    def _average(self, encoder: Encoder, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Every other member sees the mirror image."""
        logits, maps = [], []
        for number, member in enumerate(self.members):
            mirror = [-1] * (number % 2)
            reading = member(encoder, levelled(pictures.flip(mirror)))
            logits.append(reading.logits)
            maps.append(reading.maps.flip(mirror))
        return torch.stack(logits).mean(dim=0), torch.stack(maps).mean(dim=0)


@torch.inference_mode()
def describe(encoder: Encoder, squares: Tensor) -> Tensor:
    """What kind of picture each is. An adapted encoder would have forgotten what a dog is."""
    return encoder(levelled(resized(squares, 16 * PATCH)))[0].float()


def levelled(pictures: Tensor) -> Tensor:
    """A gray picture's brightness and contrast are its maker's choice. Color is the lesion's."""
    if pictures.shape[1] > 1:
        return pictures
    spread, mean = torch.std_mean(pictures, dim=(2, 3), keepdim=True)
    return 0.45 + 0.225 * (pictures - mean) / spread.clamp_min(0.02)
