"""The structured result of one analysis, from which every text and object is composed."""

from dataclasses import dataclass
from enum import StrEnum

Point = tuple[float, float]  # row and column, where whole numbers are pixel centres


class Outcome(StrEnum):
    FINDINGS = "findings"
    NOTHING_FOUND = "nothing-found"
    UNRELIABLE = "unreliable"
    DECLINED = "declined"
    FAILED = "failed"


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


@dataclass(frozen=True)
class Axis:
    ends: tuple[Point, Point]
    length_mm: float


@dataclass(frozen=True)
class Finding:
    """Sizes are rounded once, here, so that every text and object shows the same number."""

    number: int  # 1 is the largest
    label: str
    score: float
    side: Side
    volume_ml: float
    slice: int  # where both axes lie
    long_axis: Axis
    short_axis: Axis


@dataclass(frozen=True)
class Result:
    analysis: str | None
    outcome: Outcome
    series_uids: tuple[str, ...] = ()
    model: str | None = None
    reason: str | None = None
    quality: float | None = None
    findings: tuple[Finding, ...] = ()
