"""A classifier's folder: its recipe, its adapters, and what was fitted after training."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from pillion_inference.analyses.squares import FRAMERS, Square
from pillion_inference.classifier import Classifier, Network, describe
from pillion_inference.encoder import Encoder
from pillion_inference.models.folders import RECIPE, RESEMBLANCE, WEIGHTS, Folder
from pillion_inference.models.recipe import Schedule, Section, Sets
from pillion_inference.probe import Probe, Probing
from pillion_inference.resemblance import Resemblance

MOST_TOWARDS_A_FOIL = 0.28
CALIBRATION = "calibration.yaml"


class Variation(Section):
    """How far training pictures are varied."""

    turn: float = Field(ge=0, le=180)  # degrees
    zoom: float = Field(ge=0)  # the standard deviation of its logarithm
    color: float = Field(0, ge=0)


class Foils(Section):
    """Pictures that must be turned away, though they are much like the right ones."""

    laterals: list[str] = Field([])  # data sets whose lateral views are such
    others: list[str] = Field([])  # data sets whose pictures all are
    misplaced: bool = False  # training pictures upside down, on their side, or as negatives


class Verdict(Section):
    """When a score becomes a finding."""

    specificity: float = Field(0.9, gt=0, lt=1)  # on val: it sets each class's threshold
    min_auc: float = 0.75  # on val; a class below it is scored but never reported
    min_cases: int = 5  # on val; with fewer, the AUC says nothing
    min_score: float = 0  # for exclusive classes: below it, the model abstains
    max_strangeness: PositiveFloat


class ClassifierRecipe(Section):
    name: str
    kind: Literal["classifier"]
    pictures: Literal["gray", "photograph", "field"]
    classes: list[str] = Field(min_length=1)
    ignored: list[str] = Field([])  # labels in the data that stand for none of the classes
    exclusive: bool  # whether a picture has exactly one class
    network: Network | Probing
    variation: Variation = Variation(turn=0, zoom=0)
    place_weight: float = Field(1, ge=0)  # of masks and boxes in the loss
    foils: Foils = Foils()
    training: Schedule | Sets
    decision: Verdict

    @property
    def schedule(self) -> Schedule:
        if not isinstance(self.training, Schedule):
            raise ValueError("only a probe is fitted without `steps`, `batch` and `learning_rate`")
        return self.training


class Calibrated(Section):
    offset: float
    cases: int  # on val, that have this class
    auc: float | None
    threshold: float


class Calibration(Section):
    slope: float
    classes: dict[str, Calibrated]

    def probabilities(self, logits: Tensor, *, exclusive: bool) -> Tensor:
        offsets = logits.new_tensor([one.offset for one in self.classes.values()])
        scaled = self.slope * logits + offsets
        return scaled.softmax(dim=-1) if exclusive else scaled.sigmoid()


@dataclass(frozen=True)
class Opinion:
    squares: list[Square]
    scores: dict[str, float]
    maps: Tensor  # logits: square, class and then lesion, row, column


@dataclass(frozen=True)
class ClassifierModel:
    name: str
    recipe: ClassifierRecipe
    network: Classifier | Probe
    calibration: Calibration
    resemblance: Resemblance
    foils: Tensor  # a mean descriptor for each
    encoder: Encoder
    device: torch.device

    @property
    def reportable(self) -> list[str]:
        """The classes that val showed it can tell."""
        limits = self.recipe.decision
        return [
            name
            for name, one in self.calibration.classes.items()
            if one.cases >= limits.min_cases and (one.auc or 0) >= limits.min_auc
        ]

    def frame(self, picture: Tensor) -> list[Square]:
        return FRAMERS[self.recipe.pictures](picture.to(self.device))

    def knows(self, square: Square) -> bool:
        (descriptor,) = describe(self.encoder, square.image[None])
        familiar = self.resemblance.strangeness(descriptor) <= self.recipe.decision.max_strangeness
        foiled = self.resemblance.towards(self.foils, descriptor) > MOST_TOWARDS_A_FOIL
        return familiar and not foiled.any()

    def read(self, squares: list[Square]) -> Opinion:
        """One opinion on squares that show the same thing."""
        logits, maps = self.network.read(self.encoder, torch.stack([s.image for s in squares]))
        scores = self.calibration.probabilities(logits.mean(dim=0), exclusive=self.recipe.exclusive)
        return Opinion(squares, dict(zip(self.recipe.classes, scores.tolist(), strict=True)), maps)


def load_classifier(path: Path, encoder: Encoder, device: torch.device) -> ClassifierModel:
    recipe = ClassifierRecipe.read(path / RECIPE)
    calibration = Calibration.read(path / CALIBRATION)
    folder = Folder(path, device)
    folder.count(recipe.model_dump_json(exclude={"training", "variation", "place_weight", "foils"}))
    folder.count(calibration.model_dump_json())
    shape, classes = recipe.network, len(recipe.classes)
    network = Probe(shape, classes) if isinstance(shape, Probing) else Classifier(shape, classes)
    folder.load(network, WEIGHTS)
    fitted = folder.read(RESEMBLANCE)
    known = Resemblance(fitted["parameters"].float()), fitted["foils"]
    name = folder.name(recipe.name)
    return ClassifierModel(name, recipe, network, calibration, *known, encoder, device)
