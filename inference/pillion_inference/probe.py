"""A classifier for sets of very few patients: one linear layer on the encoder's middle blocks."""

from itertools import islice
from typing import Annotated

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from torch import Tensor, nn
from torch.nn import functional

from pillion_inference.encoder import DEPTH, PATCH, WIDTH, Encoder
from pillion_inference.windows import resized


class Probing(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: int = Field(gt=0, multiple_of=PATCH)  # pixels
    blocks: list[Annotated[int, Field(ge=1, le=DEPTH)]] = Field(min_length=1)
    penalty: PositiveFloat  # of the ridge regression, for each feature


class Probe(nn.Linear):
    def __init__(self, probing: Probing, classes: int) -> None:
        super().__init__(2 * WIDTH * len(probing.blocks), classes)
        self.probing = probing

    @torch.inference_mode()
    def features(self, encoder: Encoder, squares: Tensor) -> Tensor:
        """Of each block, its class token and the mean of its patches."""
        blocks, found = self.probing.blocks, []
        stages = islice(encoder.stages(resized(squares, self.probing.side)), max(blocks))
        for number, tokens in enumerate(stages, start=1):
            if number in blocks:
                normed = functional.layer_norm(tokens.float(), (WIDTH,))
                found += [normed[:, 0], normed[:, 1:].mean(dim=1)]
        return torch.cat(found, dim=1)

    @torch.inference_mode()
    def read(self, encoder: Encoder, squares: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and no maps."""
        return self(self.features(encoder, squares)), squares.new_empty(len(squares), 0, 0, 0)
