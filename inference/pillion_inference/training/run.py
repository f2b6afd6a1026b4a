"""Where a training reads and writes."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from pillion_inference.models.folders import RECIPE, WEIGHTS
from pillion_inference.models.recipe import Section


@dataclass(frozen=True)
class Run:
    data: Path
    out: Path
    device: torch.device
    start: Path | None = None  # a model folder whose weights to begin with

    def claim_folder(self, recipe: Section, *shape: str) -> None:
        """`shape` names the recipe's fields that a resumed run cannot change."""
        if any(self.out.glob("*.checkpoint")):
            before = type(recipe).read(self.out / RECIPE)
            if any(getattr(before, name) != getattr(recipe, name) for name in ("kind", *shape)):
                raise ValueError(f"{self.out} holds a run of another architecture")
        elif (self.out / WEIGHTS).exists():
            raise ValueError(
                f"{self.out} holds a model but no checkpoint; train into another folder, "
                "with --from to begin with these weights"
            )
        self.out.mkdir(parents=True, exist_ok=True)
        recipe.write(self.out / RECIPE)

    def begin(self, network: nn.Module, file: str) -> None:
        """Blocks that the earlier model lacked begin by changing nothing."""
        if self.start:
            weights = safetensors.torch.load_file(self.start / file)
            own = network.state_dict()
            shared = weights.keys() & own.keys()
            if not shared or any(weights[name].shape != own[name].shape for name in shared):
                raise ValueError(f"the weights in {self.start} do not fit this recipe")
            network.load_state_dict(weights, strict=False)
