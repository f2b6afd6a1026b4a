"""The FLAIR of a head, and the three sequences that tell a tumor's parts apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from pydicom import Dataset

from pillion.analyzer.routing import mr_sequences
from pillion.analyzer.routing.routes import Route, Router, Series, number_of, series_name, unusable
from pillion.config import Settings
from pillion.dicom.attributes import text
from pillion.dicom.identity import is_one_patient
from pillion.dicom.planes import UnusableSeriesError
from pillion.dicom.sources import Source
from pillion.dicom.volume import GapError, IncompleteSeriesError, Stack, stack_series

MIN_COVERAGE_MM = 90
WHOLE_HEAD_MM = 115
MAX_STEP_MM = 10
MAX_PIXEL_MM = 3
COMPANIONS = {"t1": "T1", "t1c": "T1 with contrast", "t2": "T2"}

T = TypeVar("T")


@dataclass(frozen=True)
class _Attempt:
    title: str
    series: Series
    stack: Stack | None
    error: UnusableSeriesError | None = None

    @classmethod
    def on(cls, kind: str, series: Series) -> "_Attempt":
        title = f"{kind} {series_name(series)}"
        try:
            stack = stack_series(series)
            _check_coverage(stack)
        except UnusableSeriesError as error:
            return cls(title, series, None, error)
        return cls(title, series, stack)

    def preference(self) -> tuple[bool, bool, bool, int]:
        """A whole head, acquired before reformatted, plain before contrast, then the latest."""
        header = self.series[0].header
        slab = self.stack is not None and self.stack.coverage_mm < WHOLE_HEAD_MM
        derived, contrast = (
            "DERIVED" in text(header, "ImageType"),
            mr_sequences.has_contrast(header),
        )
        return slab, derived, contrast, -number_of(header, "SeriesNumber")


@dataclass(frozen=True)
class _Choice:
    usable: list[Source]  # the best first
    best: _Attempt
    incomplete: bool

    @classmethod
    def among(cls, kind: str, candidates: Sequence[Series]) -> "_Choice":
        tried = sorted((_Attempt.on(kind, one) for one in candidates), key=_Attempt.preference)
        usable = [Source.of_stack(one.title, one.stack) for one in tried if one.stack]
        better = tried[: next((n for n, one in enumerate(tried) if one.stack), len(tried))]
        # A thin slab may well be complete, but a gap in a better series is worth waiting for.
        awaited = GapError if usable else IncompleteSeriesError
        return cls(usable, tried[0], any(isinstance(one.error, awaited) for one in better))

    @property
    def reason(self) -> str:
        return unusable(self.best.title, self.best.error)


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    flair = _Choice.among("FLAIR", meant)
    if not flair.usable:
        return Route("brain", flair.best.series, reason=flair.reason, incomplete=flair.incomplete)
    model = None if settings.brain_model == "brain-flair" else settings.brain_model
    others = {} if model else _companions(study, meant[0][0].header)
    notes = [choice.reason for choice in others.values() if not choice.usable]
    companions = all_or_t1c({kind: one.usable[0] for kind, one in others.items() if one.usable})
    gap = any(isinstance(choice.best.error, GapError) for choice in others.values())
    sources = [replace(source, companions=companions) for source in flair.usable]
    best, *rest = (
        Route("brain", one.instances, [one], notes=notes, model=model) for one in sources
    )
    return replace(best, incomplete=flair.incomplete or gap, fallbacks=rest)


def _companions(study: Sequence[Series], patient: Dataset) -> dict[str, _Choice]:
    candidates = defaultdict(list)
    for series in study:
        header = series[len(series) // 2].header
        if text(header, "Modality") == "MR" and "Rows" in header:
            same_patient = is_one_patient([patient, *(one.header for one in series)])
            candidates[same_patient and mr_sequences.companion_kind(header)].append(series)
    present = all_or_t1c({kind: name for kind, name in COMPANIONS.items() if kind in candidates})
    return {kind: _Choice.among(name, candidates[kind]) for kind, name in present.items()}


def all_or_t1c(companions: dict[str, T]) -> dict[str, T]:
    """Parts need all three. The type needs only the T1 with contrast."""
    whole = len(companions) == len(COMPANIONS)
    return {kind: one for kind, one in companions.items() if whole or kind == "t1c"}


def _check_coverage(stack: Stack) -> None:
    # The model compares the two sides, so sagittal slices must reach across both.
    sagittal = np.abs(stack.affine[:3, 0]).argmax() == 0
    needed = WHOLE_HEAD_MM if sagittal else MIN_COVERAGE_MM
    if stack.coverage_mm < needed:
        raise IncompleteSeriesError(
            f"its {len(stack.frames)} slices cover {stack.coverage_mm:.0f} mm, "
            f"and the model needs at least {needed} mm of the head"
        )
    if stack.step_mm > MAX_STEP_MM:
        raise IncompleteSeriesError(f"its slices are more than {MAX_STEP_MM} mm apart")
    if stack.frames[0].spacing.max() > MAX_PIXEL_MM:
        raise UnusableSeriesError(f"its pixels are larger than {MAX_PIXEL_MM} mm")


ROUTER = Router("brain", mr_sequences.why_not_flair, route)
