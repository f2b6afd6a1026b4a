"""An outlining model's folder: its automaton, and the networks that stand before it."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from pillion_inference.analyses.flair_check import FlairCheck
from pillion_inference.automata.fuzzy import FuzzyAutomaton, FuzzySegmenter
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.detector import Detector
from pillion_inference.models.folders import RECIPE, RESEMBLANCE, SHIPPED, WEIGHTS, Folder
from pillion_inference.models.recipe import Decision, Recipe
from pillion_inference.resemblance import Resemblance

DETECTOR = "detector.safetensors"
FLAIR_CHECK = "flair-check.safetensors"
REFINER = SHIPPED / "brain-fuzzy" / WEIGHTS


@dataclass(frozen=True)
class Model:
    name: str  # recipe name @ hash
    recipe: Recipe
    automaton: MultiLevelAutomaton | FuzzySegmenter
    device: torch.device
    detector: Detector | None = None
    resemblance: Resemblance | None = None
    flair_check: FlairCheck | None = None
    refiner: FuzzyAutomaton | None = None

    @property
    def decision(self) -> Decision:
        return self.recipe.decision

    def marking_from(self, min_score: float) -> "Model":
        """With this score as the only bar for a lesion."""
        decision = self.decision.model_copy(update={"min_score": min_score, "min_share_of_best": 0})
        return replace(self, recipe=self.recipe.model_copy(update={"decision": decision}))

    def is_too_strange(self, strangeness: float) -> bool:
        return not strangeness <= (self.decision.max_strangeness or math.inf)  # true for NaN


def build_automaton(recipe: Recipe) -> MultiLevelAutomaton | FuzzySegmenter:
    return MultiLevelAutomaton(recipe.architecture) if recipe.architecture else FuzzySegmenter()


def load_model(path: Path, device: torch.device) -> Model:
    recipe, folder = Recipe.read(path / RECIPE), Folder(path, device)
    folder.count(recipe.model_dump_json(exclude={"training", "detector", "flair_check"}))
    automaton = folder.load(build_automaton(recipe), WEIGHTS)
    detector = folder.load(Detector(), DETECTOR) if recipe.detector else None
    flair_check = folder.load(FlairCheck(), FLAIR_CHECK) if recipe.flair_check else None
    resemblance = refiner = None
    if recipe.detector and recipe.decision.max_strangeness:
        resemblance = Resemblance(folder.read(RESEMBLANCE)["parameters"])
    if recipe.decision.fuzzy_refinement:
        refiner = folder.load(FuzzySegmenter(), REFINER).automaton
    name = folder.name(recipe.name)
    return Model(name, recipe, automaton, device, detector, resemblance, flair_check, refiner)
