"""A model is a folder: its recipe, its weights and its card."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import safetensors.torch
import torch
import yaml
from pydantic import BaseModel, ConfigDict, Field

from pillion_inference.automata.multilevel import Architecture, MultiLevelAutomaton

SHIPPED = Path(__file__).parent
RECIPE = "recipe.yaml"
WEIGHTS = "weights.safetensors"


class Schedule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    data: dict[str, float]  # folder -> its share of the samples
    steps: int
    batch: int
    learning_rate: float
    validate_every: int
    seed: int = 0


class Decision(BaseModel):
    """How probabilities become lesions."""

    model_config = ConfigDict(extra="forbid")

    runs: int  # of the pseudo-ensemble
    threshold: float
    min_volume_ml: float
    min_score: float  # a lesion's mean probability
    # Past any of these the result is unreliable.
    min_quality: float
    max_lesions: Annotated[int, Field(lt=255)]
    max_volume_ml: float
    max_unmarked_ml: float  # above half the threshold, when no lesion is kept


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    architecture: Architecture
    training: Schedule
    decision: Decision

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(yaml.safe_load(path.read_bytes()))


@dataclass(frozen=True)
class Model:
    name: str  # recipe name @ hash
    decision: Decision
    automaton: MultiLevelAutomaton
    device: torch.device


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def load_model(folder: Path, device: torch.device) -> Model:
    recipe = Recipe.read(folder / RECIPE)
    weights = (folder / WEIGHTS).read_bytes()
    automaton = MultiLevelAutomaton(recipe.architecture)
    automaton.load_state_dict(safetensors.torch.load(weights))
    # Steps and thresholds change the answer as much as the weights do.
    digest = hashlib.sha256(weights + recipe.model_dump_json(exclude={"training"}).encode())
    name = f"{recipe.name}@{digest.hexdigest()[:12]}"
    return Model(name, recipe.decision, automaton.to(device).eval(), device)
