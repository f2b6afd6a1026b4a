"""What a model is made of, how it is trained, and how its probabilities become findings."""

from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, model_validator

from pillion_inference.automata.multilevel import Architecture


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate(yaml.safe_load(path.read_bytes()))

    def write(self, path: Path) -> None:
        contents = self.model_dump(mode="json", exclude_defaults=True)
        path.write_text(yaml.safe_dump(contents, sort_keys=False))


class Sets(Section):
    data: dict[str, PositiveFloat]  # folder -> its share of the samples


class Schedule(Sets):
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    validate_every: PositiveInt
    patience: PositiveInt = 20  # validations without a gain, before training stops early
    loss: Literal["dice-bce", "focal", "iou"] = "dice-bce"
    seed: int = 0


class Detection(Section):
    encoder: str | None  # ResNet-18 weights to start from: a Hugging Face name, or a file
    patch: Annotated[int, Field(gt=0, multiple_of=32)]
    upright: bool  # whether up and down differ, as in ultrasound
    training: Schedule


class Decision(Section):
    """How probabilities become lesions, and when they are not to be trusted."""

    runs: Annotated[int, Field(ge=2)]  # of the pseudo-ensemble
    threshold: float
    fuzzy_refinement: bool = False
    min_score: float  # a brain lesion's mean probability; a mass's score from the detector
    min_volume_ml: float = 0
    min_share_of_best: float = 0  # a further mass's score, over the best one's in the picture
    # Past any of these the result is unreliable.
    min_quality: float
    max_lesions: Annotated[int, Field(lt=255)]
    max_strangeness: PositiveFloat | None = None  # by the FLAIR check, or the detector's features
    max_volume_ml: float | None = None
    max_unmarked_ml: float | None = None  # above half the threshold, when no lesion is kept
    max_unmarked_score: float | None = None  # of the best candidate, when no mass is kept


Kind = Literal[
    "brain-flair",
    "brain-fuzzy",
    "brain-parts",
    "mammography",
    "breast-ultrasound",
    "skin",
    "nuclei",
]


class Recipe(Section):
    name: str
    kind: Kind = "brain-flair"
    detector: Detection | None = None
    flair_check: Schedule | None = None
    architecture: Architecture | None = None
    training: Schedule
    decision: Decision

    @model_validator(mode="after")
    def _has_its_parts(self) -> Self:
        if (self.detector is None) == (self.kind in ("mammography", "breast-ultrasound")):
            raise ValueError("the breast kinds need a `detector`, and no other kind takes one")
        if (self.architecture is None) != (self.kind == "brain-fuzzy"):
            raise ValueError("every kind but brain-fuzzy needs an `architecture`")
        return self

    @property
    def upright(self) -> bool:
        return bool(self.detector and self.detector.upright)
