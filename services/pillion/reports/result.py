"""The structured result of one analysis, from which every text and object is composed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

Point = tuple[float, float]  # row and column, where whole numbers are pixel centres


class Outcome(StrEnum):
    FINDINGS = "findings"
    NOTHING_FOUND = "nothing-found"
    UNRELIABLE = "unreliable"
    DECLINED = "declined"
    FAILED = "failed"


ANALYZED = (Outcome.FINDINGS, Outcome.NOTHING_FOUND)


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Review:
    verdict: Verdict
    reviewer: str
    at: datetime
    edited: bool = False


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"


@dataclass(frozen=True)
class Axis:
    ends: tuple[Point, Point]
    length_mm: float | None  # unknown without a pixel spacing


@dataclass(frozen=True)
class Extent:
    """What is measured on an outline."""

    slice: int  # where both axes lie
    long_axis: Axis
    short_axis: Axis
    volume_ml: float | None = None  # only in a volume
    parts_ml: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding:
    """Figures are rounded once, here, so that every text and object shows the same number."""

    number: int  # from 1, over all pictures
    label: str
    score: float
    side: Side | None = None
    view: str | None = None  # which of several pictures it is in
    extent: Extent | None = None  # an outlined finding has this,
    kind: str | None = None  # and a classifier's has this
    measures: Mapping[str, float] = field(default_factory=dict)

    @property
    def size_mm(self) -> float | None:
        return self.extent.long_axis.length_mm if self.extent else None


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
    scores: Mapping[str, float] = field(default_factory=dict)  # of every class
    assessed: tuple[str, ...] = ()  # the classes that could have been reported
    likely: str | None = None  # one of exclusive classes, unless the model abstained
    drafts: Mapping[str, list[list[str]]] = field(default_factory=dict)  # unchecked, by section
    review: Review | None = None
