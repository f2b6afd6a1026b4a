"""M3D-NCA: automata at several resolutions, each starting from the one above."""

from collections.abc import Sequence
from functools import reduce
from typing import Annotated

import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn
from torch.nn import functional

from pillion_inference.automata.nca import Automaton
from pillion_inference.automata.shape_guidance import ShapeGuidance, Shapes

Triple = tuple[int, int, int]
Box = tuple[slice, ...]

BACKGROUND_LOGIT = -12.0


class Level(BaseModel):
    model_config = ConfigDict(extra="forbid")

    stride: Triple  # voxels to a cell
    steps: Annotated[int, Field(gt=0, multiple_of=2)]
    # A finer level with fewer channels inherits the first ones.
    channels: Annotated[int, Field(gt=0, multiple_of=8)]
    hidden: int
    # A level with a patch trains on that many cells, and runs only around candidates.
    patch: Triple | None = None
    shapes: Shapes | None = None  # shape guidance, after the last step


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid")

    features: int
    regions: int = 1  # nested, the outermost first
    planar: bool = False  # for pictures, which are volumes of one slice
    levels: list[Level]  # coarse to fine


class MultiLevelAutomaton(nn.Module):
    """Maps features (batch, feature, slice, row, column) to one logit per voxel and region.

    The first feature is the picture. The last is positive inside the body: only cells there live.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.levels = architecture.levels
        self.features = architecture.features
        self.automata = nn.ModuleList(
            Automaton(
                channels=level.channels,
                inputs=self.features + 1,
                hidden=level.hidden,
                steps=level.steps,
                planar=architecture.planar,
            )
            for level in self.levels
        )
        self.guidance = nn.ModuleDict(
            {
                str(index): ShapeGuidance(
                    level.shapes,
                    channels=level.channels,
                    inputs=self.features + 1,
                    hidden=level.hidden,
                )
                for index, level in enumerate(self.levels)
                if level.shapes
            }
        )
        # One classifier reads every level, from the channels that they all have.
        self.classifier = nn.Linear(self.levels[-1].channels, architecture.regions)
        nn.init.constant_(self.classifier.bias, -3.0)

    def pyramid(self, features: Tensor) -> list[Tensor]:
        """Each level's image, channels last: the features' means, and the picture's spread."""
        moments = torch.cat([features, features[:, :1].square()], dim=1)
        images = []
        for means in pool_levels(moments, self.levels):
            spread = (means[:, -1:] - means[:, :1].square()).clamp_min(0).sqrt()
            images.append(torch.cat([means[:, :-1], spread], dim=1).movedim(1, -1))
        return images

    def factor(self, index: int) -> Triple:
        """How many cells of this level span one cell of the level above."""
        above, own = self.levels[index - 1].stride, self.levels[index].stride
        return above[0] // own[0], above[1] // own[1], above[2] // own[2]

    def begin(self, index: int, image: Tensor, above: Tensor | None) -> Tensor:
        """A level's first state: its image, and what it inherits from the level above."""
        inputs, channels = image.shape[-1], self.levels[index].channels
        if above is None:
            return functional.pad(image, (0, channels - inputs))
        return torch.cat([image, enlarge(above[..., inputs:channels], self.factor(index))], dim=-1)

    def is_body(self, image: Tensor) -> Tensor:
        return image[..., self.features - 1] > 0

    def evolve(
        self, index: int, image: Tensor, above: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """Run one level, for training. Gives its state and, with SGS, the unpooled one."""
        alive = self.is_body(image)
        state = self.automata[index](self.begin(index, image, above), alive)
        if str(index) not in self.guidance:
            return state, None
        state, shaped = self.guidance[str(index)](state, alive)
        return state, shaped

    def logits(self, state: Tensor, image: Tensor) -> Tensor:
        """(batch, region, slice, row, column), by the one classifier that all states share."""
        logits: Tensor = self.classifier(state[..., : self.classifier.in_features]).float()
        dead = ~self.is_body(image)[..., None]
        return logits.masked_fill(dead, BACKGROUND_LOGIT).movedim(-1, 1)


def pool_levels(volumes: Tensor, levels: Sequence[Level]) -> list[Tensor]:
    """Average (batch, channel, slice, row, column) over each level's cells, coarse to fine."""
    pooled = []
    done: Triple = (1, 1, 1)
    for level in reversed(levels):
        for axis, (stride, before) in enumerate(zip(level.stride, done, strict=True), start=2):
            if stride > before:
                # Adding strided views is several times faster than avg_pool3d.
                parts = volumes.unflatten(axis, (-1, stride // before)).unbind(axis + 1)
                volumes = sum(parts[1:], parts[0]) / len(parts)
        done = level.stride
        pooled.append(volumes)
    return pooled[::-1]


def enlarge(cells: Tensor, factor: Triple) -> Tensor:
    """Repeat each cell of (batch, slice, row, column, channel) `factor` times."""
    repeated = cells[:, :, None, :, None, :, None].expand(
        -1, -1, factor[0], -1, factor[1], -1, factor[2], -1
    )
    return repeated.flatten(5, 6).flatten(3, 4).flatten(1, 2)


def bounding_box(mask: Tensor) -> Box:
    where = mask.nonzero()
    first, last = torch.stack(where.aminmax(dim=0)).tolist()
    return tuple(slice(low, high + 1) for low, high in zip(first, last, strict=True))


def shift(inner: Box, outer: Box) -> Box:
    """A box given within `outer`, in the coordinates that `outer` is given in."""
    return tuple(
        slice(i.start + o.start, i.stop + o.start) for i, o in zip(inner, outer, strict=True)
    )


def scale(box: Box, factor: Triple) -> Box:
    return tuple(slice(b.start * f, b.stop * f) for b, f in zip(box, factor, strict=True))


def dilate(mask: Tensor, cells: int) -> Tensor:
    """By a cube, over the last three axes."""
    for axis in (-3, -2, -1):
        wide = functional.pad(mask, [0, 0] * (-1 - axis) + [cells, cells])
        shifted = (wide.narrow(axis, start, mask.shape[axis]) for start in range(2 * cells + 1))
        mask = reduce(torch.logical_or, shifted)
    return mask
