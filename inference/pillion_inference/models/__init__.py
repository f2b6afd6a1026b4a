"""A model is a folder: its recipe, its weights and its card."""

import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from torch import nn

from pillion_inference.analyses.flair_check import FlairCheck
from pillion_inference.automata.fuzzy import FuzzyAutomaton, FuzzySegmenter
from pillion_inference.automata.multilevel import MultiLevelAutomaton
from pillion_inference.detector import Detector
from pillion_inference.models.recipe import Decision, Recipe
from pillion_inference.resemblance import Resemblance

SHIPPED = Path(__file__).parent
RECIPE = "recipe.yaml"
WEIGHTS = "weights.safetensors"
DETECTOR = "detector.safetensors"
RESEMBLANCE = "resemblance.safetensors"
FLAIR_CHECK = "flair-check.safetensors"
REFINER = SHIPPED / "brain-fuzzy" / WEIGHTS

Network = TypeVar("Network", bound=nn.Module)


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


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def model_folder(name: str) -> Path:
    """A shipped model by its name, or else any path."""
    return SHIPPED / name if (SHIPPED / name / RECIPE).is_file() else Path(name)


def build_automaton(recipe: Recipe) -> MultiLevelAutomaton | FuzzySegmenter:
    return MultiLevelAutomaton(recipe.architecture) if recipe.architecture else FuzzySegmenter()


def load_model(folder: Path, device: torch.device) -> Model:
    recipe = Recipe.read(folder / RECIPE)
    # Steps and thresholds change the answer as much as the weights do.
    digest = hashlib.sha256(
        recipe.model_dump_json(exclude={"training", "detector", "flair_check"}).encode()
    )

    def read(path: Path) -> dict[str, torch.Tensor]:
        digest.update(data := path.read_bytes())
        return safetensors.torch.load(data)

    def load(network: Network, path: Path) -> Network:
        network.load_state_dict(read(path))
        return network.to(device).eval().requires_grad_(False)

    automaton = load(build_automaton(recipe), folder / WEIGHTS)
    detector = load(Detector(), folder / DETECTOR) if recipe.detector else None
    flair_check = load(FlairCheck(), folder / FLAIR_CHECK) if recipe.flair_check else None
    resemblance = refiner = None
    if recipe.detector and recipe.decision.max_strangeness:
        resemblance = Resemblance(read(folder / RESEMBLANCE)["parameters"])
    if recipe.decision.fuzzy_refinement:
        refiner = load(FuzzySegmenter(), REFINER).automaton
    name = f"{recipe.name}@{digest.hexdigest()[:12]}"
    return Model(name, recipe, automaton, device, detector, resemblance, flair_check, refiner)
