"""One module per kind of study. Each turns a volume into a `Segmentation`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


class UnusableImageError(ValueError):
    """The picture is not what this analysis is for. The message is the reason."""


@dataclass(frozen=True)
class Lesion:
    score: float
    left_share: float  # of its volume, on the patient's left of the midline


@dataclass(frozen=True)
class Segmentation:
    labels: NDArray[np.uint8]  # on the source grid; lesion n has the value n, largest first
    lesions: list[Lesion]
    quality: float | None  # agreement between runs; it means nothing for an empty mask
    doubt: str | None  # why it should not be trusted
