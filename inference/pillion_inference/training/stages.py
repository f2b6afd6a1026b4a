"""A recipe as the networks that it trains, in order, and what is fitted after them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import yaml
from torch import nn

from pillion_inference.analyses.views import VIEWERS
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.models import (
    DETECTOR,
    FLAIR_CHECK,
    RECIPE,
    RESEMBLANCE,
    WEIGHTS,
    build_automaton,
)
from pillion_inference.models.recipe import Recipe
from pillion_inference.resemblance import Resemblance
from pillion_inference.training.detection import DetectionTask
from pillion_inference.training.flair import FlairTask
from pillion_inference.training.flair_checking import FlairCheckTask
from pillion_inference.training.outlining import OutliningTask
from pillion_inference.training.parts import PartsTask
from pillion_inference.training.trainer import Trainer


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    data: Path
    out: Path
    device: torch.device
    start: Path | None = None  # a model folder whose weights to begin with

    def stages(self) -> Iterator[tuple[str, Trainer]]:
        """Each trainer must have run before the next is asked for."""
        recipe = self.recipe
        self._claim_folder()
        torch.manual_seed(recipe.training.seed)
        automaton = build_automaton(recipe)
        self._begin(automaton, WEIGHTS)
        task: FlairTask | PartsTask | OutliningTask
        if recipe.detector:
            assert isinstance(automaton, MultiLevelAutomaton)
            settings = recipe.detector.model_copy(update={"encoder": None} if self.start else {})
            detection = DetectionTask(settings, VIEWERS[recipe.kind], self.data, self.device)
            self._begin(detection.network, DETECTOR)
            yield "detector", Trainer(detection, recipe.detector.training, self.out / DETECTOR)
            detector = detection.network.eval()
            detector.load_state_dict(safetensors.torch.load_file(self.out / DETECTOR))
            fitted = Resemblance.fit(
                torch.stack([*detection.descriptors(np.random.default_rng(0))])
            )
            safetensors.torch.save_file({"parameters": fitted.parameters}, self.out / RESEMBLANCE)
            task = OutliningTask(automaton, detector, recipe, self.data, self.device)
        elif recipe.kind == "brain-parts":
            assert isinstance(automaton, MultiLevelAutomaton)
            task = PartsTask(automaton, recipe.training, self.data, self.device)
        else:
            if recipe.flair_check:
                check = FlairCheckTask(recipe.flair_check, self.data, self.device)
                if self.start and (self.start / FLAIR_CHECK).exists():
                    self._begin(check.network, FLAIR_CHECK)
                yield "check", Trainer(check, recipe.flair_check, self.out / FLAIR_CHECK)
            task = FlairTask(automaton, recipe, self.data, self.device)
        yield "automaton", Trainer(task, recipe.training, self.out / WEIGHTS)

    def _claim_folder(self) -> None:
        recipe, written = self.recipe, self.out / RECIPE
        if (self.out / WEIGHTS).exists() and not any(self.out.glob("*.checkpoint")):
            raise ValueError(
                f"{self.out} holds a model but no checkpoint; train into another folder, "
                "with --from to begin with these weights"
            )
        if any(self.out.glob("*.checkpoint")):
            before = Recipe.read(written)
            if (before.kind, before.architecture) != (recipe.kind, recipe.architecture):
                raise ValueError(f"{self.out} holds a run of another architecture")
        self.out.mkdir(parents=True, exist_ok=True)
        written.write_text(yaml.safe_dump(recipe.model_dump(mode="json", exclude_none=True)))

    def _begin(self, network: nn.Module, file: str) -> None:
        """Blocks that the earlier model lacked begin by changing nothing."""
        if self.start:
            weights = safetensors.torch.load_file(self.start / file)
            own = network.state_dict()
            shared = weights.keys() & own.keys()
            if not shared or any(weights[name].shape != own[name].shape for name in shared):
                raise ValueError(f"the weights in {self.start} do not fit this recipe")
            network.load_state_dict(weights, strict=False)
