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
    extent: Extent | None = None  # an outlined lesion has this,
    kind: str | None = None  # a classifier's finding has this, and a slide's nuclei neither
    measures: Mapping[str, float] = field(default_factory=dict)

    @property
    def size_mm(self) -> float | None:
        return self.extent.long_axis.length_mm if self.extent else None


@dataclass(frozen=True)
class Degree:
    """How far the rules support one diagnosis, from 0 to 1. It is no probability."""

    name: str
    label: str
    malignant: bool
    degree: float


@dataclass(frozen=True)
class FiredRule:
    name: str
    then: str
    degree: float
    weight: float
    because: tuple[str, ...]


@dataclass(frozen=True)
class Reasoning:
    """What a fuzzy rule base made of a picture's measures and a reader's signs."""

    base: str
    conclusion: str
    diagnoses: tuple[Degree, ...]  # all of them, the best supported first
    fired: tuple[FiredRule, ...]
    severity: float | None  # defuzzified
    signs: Mapping[str, str]
    measured: Mapping[str, float]
    unused: tuple[str, ...]  # signs of another rule base
    classifier: float | None  # its malignancy score, unless that is withheld
    disagrees: bool
    finding: int | None = None  # whose measures these are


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
    rules: Reasoning | None = None
