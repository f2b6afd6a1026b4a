"""The structured result of one analysis, from which every text and object is composed."""

from collections.abc import Mapping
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
    length_mm: float | None  # unknown without a pixel spacing


@dataclass(frozen=True)
class Finding:
    """Sizes are rounded once, here, so that every text and object shows the same number."""

    number: int  # from 1, over all pictures
    label: str
    score: float
    side: Side | None
    view: str | None  # which of several pictures it is in
    volume_ml: float | None  # only in a volume
    parts_ml: Mapping[str, float]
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
    examined: tuple[str, ...] = ()  # the series or pictures
    notes: tuple[str, ...] = ()  # what was left out, and why
