"""One module per kind of study. Each turns a `Scan` into a `Segmentation`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from pillion_inference.resampling import Grid

EDEMA, CORE, ENHANCING = 1, 2, 3  # the parts of a brain tumor, from the outside in
DISAGREED = "repeated runs of the model disagreed"
NEAR_MISS = "the model saw a possible abnormality that it could not outline"


class UnusableImageError(ValueError):
    """The picture is not what this analysis is for. The message is the reason."""


@dataclass(frozen=True)
class Scan:
    image: Tensor  # slice, row, column; a picture has one slice
    grid: Grid
    calibrated: bool = True
    companions: Mapping[str, "Scan"] = field(default_factory=dict)
    colors: Tensor | None = None  # a color picture's red, green and blue; `image` is their mean

    @property
    def picture(self) -> Tensor:
        """Channel, row, column."""
        return self.image if self.colors is None else self.colors

    @property
    def pixel_spacing(self) -> NDArray[np.float64] | None:
        return self.grid.spacing[1:] if self.calibrated else None


@dataclass(frozen=True)
class Lesion:
    score: float
    left_share: float | None = None  # of its volume, on the patient's left of a brain's midline
    kind: str | None = None  # a classifier's finding, which has no outline
    measures: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Segmentation:
    labels: NDArray[np.uint8]  # on the source grid; lesion n has the value n
    lesions: list[Lesion]
    quality: float | None  # agreement between runs; it means nothing for an empty mask
    doubt: str | None  # why it should not be trusted
    parts: NDArray[np.uint8] | None = None
    notes: tuple[str, ...] = ()
    scores: Mapping[str, float] = field(default_factory=dict)  # of every class
    assessed: tuple[str, ...] = ()  # the classes that could have been reported
    likely: str | None = None  # one of several exclusive classes, unless the model abstains
    heat: NDArray[np.uint8] | None = None  # lesion, row, column
    drafts: Mapping[str, list[list[str]]] = field(default_factory=dict)  # sentences, by section
    uncertainty: NDArray[np.uint8] | None = None  # on the source grid
    table: NDArray[np.float32] | None = None  # a row for each nucleus
    columns: tuple[str, ...] = ()
