"""Which series of a study goes to which analysis, and why the others do not."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydicom import Dataset

from pillion.dicom.identity import age_in_years, patient_key
from pillion.dicom.instances import Instance, frame_item, numbers, text
from pillion.dicom.volume import (
    GapError,
    IncompleteSeriesError,
    Stack,
    UnusableSeriesError,
    stack_series,
)

ADULT_YEARS = 18
MIN_COVERAGE_MM = 90
WHOLE_HEAD_MM = 115
MAX_STEP_MM = 10
MAX_PIXEL_MM = 3
REASONS_LISTED = 12

# Milliseconds. At these inversion times fluid is nulled, from 0.064 to 7 tesla.
FLAIR_TI = (1300, 3300)
FLAIR_MIN_TR = 3000
FLAIR_MIN_TE = 60

_FLAIR_NAME = re.compile(r"flair|dark.?fluid|da.?fl|fluid.?atten", re.IGNORECASE)
_T1_NAME = re.compile(r"(?<![a-z])s?t1(?!\d)", re.IGNORECASE)
_DOUBLE_INVERSION_NAME = re.compile(r"(?<![a-z])(spc)?dir(?![a-z])", re.IGNORECASE)
_CONTRAST_NAME = re.compile(r"post|gado?(?![a-z])|\+ ?c(?![a-z])|(?<![a-z])(km|gd)(?![a-z])", re.I)
_OTHER_IMAGE_TYPES = re.compile(
    r"\b(LOCALIZER|DIFFUSION|ADC|TRACEW|FMRI|PERFUSION|MOSAIC|P|PHASE|MIP|PROJECTION|SCREEN)\b"
)
# Sites write the head in many ways and languages, so only known other parts are ruled out.
_OTHER_BODY_PARTS = re.compile(
    "SPINE|KNEE|SHOULDER|HIP(?!P)|ANKLE|FOOT|HAND|WRIST|ELBOW|ARM|LEG|THIGH|EXTREMITY|ABDOMEN|PELVIS"
    "|CHEST|THORAX|BREAST|HEART|LIVER|KIDNEY|PROSTATE|UTERUS|FETUS|PHANTOM"
)
_HUMAN = re.compile(r"homo|human|^$", re.IGNORECASE)


@dataclass(frozen=True)
class Route:
    """Either a stack to analyze, or the reason why there is none."""

    analysis: str | None  # None when no analysis was meant for this study
    series: Sequence[Instance]
    stack: Stack | None = None
    reason: str | None = None
    incomplete: bool = False  # images that are still on their way could change this route
    gap: bool = False
    fallbacks: Sequence["Route"] = ()  # for when the pixels turn out to be unusable


def route(instances: Sequence[Instance]) -> Route:
    by_series: dict[str, list[Instance]] = defaultdict(list)
    for instance in sorted(instances, key=lambda instance: instance.sop_uid):
        by_series[text(instance.header, "SeriesInstanceUID")].append(instance)
    candidates, reasons = [], []
    for _, series in sorted(by_series.items()):
        verdicts = [_why_not_head_flair(instance.header) for instance in series]
        if flair := [one for one, why in zip(series, verdicts, strict=True) if why is None]:
            candidates.append(flair)
        else:
            reasons.append(f"{_name(series)} {verdicts[0]}")
    if not candidates:
        if more := len(reasons[REASONS_LISTED:]):
            reasons[REASONS_LISTED:] = [f"and {more} more"]
        return Route(None, instances, reason=f"no FLAIR series of a head ({'; '.join(reasons)})")

    if len({patient_key(one.header) for series in candidates for one in series}) > 1:
        # Also seen halfway through a re-send after the patient's details were corrected.
        reason = "the FLAIR images name more than one patient"
        return Route("brain", candidates[0], reason=reason, incomplete=True)
    tried = sorted(map(_brain_route, candidates), key=_preference)
    if not (usable := [one for one in tried if one.stack]):
        return replace(tried[0], incomplete=any(one.incomplete for one in tried))
    # A thin slab may well be complete, but a gap in a better series is worth waiting for.
    better = tried[: tried.index(usable[0])]
    return replace(usable[0], incomplete=any(one.gap for one in better), fallbacks=usable[1:])


def _brain_route(series: Sequence[Instance]) -> Route:
    header = series[0].header
    age = age_in_years(header)
    if age is not None and age < ADULT_YEARS:
        return Route("brain", series, reason="the model is for adults only")
    species = text(header, "PatientSpeciesDescription")
    if not _HUMAN.search(species) or text(header, "AnatomicalOrientationType") == "QUADRUPED":
        return Route("brain", series, reason="the model is for humans only")
    try:
        stack = stack_series(series)
        _check_coverage(stack)
    except UnusableSeriesError as error:
        incomplete, gap = isinstance(error, IncompleteSeriesError), isinstance(error, GapError)
        return Route("brain", series, None, unusable(series, error), incomplete, gap)
    used = {frame.instance.sop_uid: frame.instance for frame in stack.frames}
    return Route("brain", list(used.values()), stack)


def unusable(series: Sequence[Instance], cause: object) -> str:
    return f"FLAIR {_name(series)} cannot be used: {cause}"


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


def _why_not_head_flair(header: Dataset) -> str | None:
    if text(header, "Modality") != "MR":
        return "is not MR"
    if "Rows" not in header:
        return "is not an image"
    part = text(header, "BodyPartExamined").upper()
    # In a combined exam, every series may carry the body part of the first.
    head = re.search("HEAD|BRAIN", f"{part} {text(header, 'SeriesDescription').upper()}")
    if _OTHER_BODY_PARTS.search(part) and not head:
        return "shows another body part"
    scanning = text(header, "ScanningSequence").split()
    echo_planar = "EP" in scanning or text(header, "EchoPlanarPulseSequence") == "YES"
    if _OTHER_IMAGE_TYPES.search(text(header, "ImageType")) or echo_planar:
        return "is a localizer, functional, diffusion or projection series"

    def milliseconds(sequence: str, *keywords: str) -> float | None:
        places = (frame_item(header, 0, sequence), header)
        values = (v for place in places for keyword in keywords for v in numbers(place, keyword))
        return next((value for value in values if value > 0), None)

    tr = milliseconds("MRTimingAndRelatedParametersSequence", "RepetitionTime")
    te = milliseconds("MREchoSequence", "EffectiveEchoTime", "EchoTime")
    ti = milliseconds("MRModifierSequence", "InversionTimes", "InversionTime")
    names = f"{text(header, 'SeriesDescription')} {text(header, 'SequenceName')}"
    if not text(header, "SeriesDescription"):  # some scanners give every series the exam's name
        names += f" {text(header, 'ProtocolName')}"
    if (
        (tr and tr < FLAIR_MIN_TR)
        or (te and te < FLAIR_MIN_TE)
        or (ti and not FLAIR_TI[0] <= ti <= FLAIR_TI[1])
    ):
        timing = ", ".join(f"{n} {v:g}" for n, v in (("TR", tr), ("TE", te), ("TI", ti)) if v)
        return f"has {timing} ms, which is not T2 FLAIR"
    if _DOUBLE_INVERSION_NAME.search(names) and not _FLAIR_NAME.search(names):
        return "is a double inversion recovery"
    if ti and te:
        return None
    if (_FLAIR_NAME.search(names) or ti) and (te or not _T1_NAME.search(names)):
        return None
    if "IR" in scanning and te and tr and tr >= 2 * FLAIR_MIN_TR:
        return None
    return "has neither the inversion time nor the name of a T2 FLAIR"


def _preference(one: Route) -> tuple[bool, bool, bool, int]:
    """A whole head, acquired before reformatted, plain before contrast, then the latest repeat."""
    header = one.series[0].header
    slab = one.stack is not None and one.stack.coverage_mm < WHOLE_HEAD_MM
    named = _CONTRAST_NAME.search(text(header, "SeriesDescription"))
    contrast = bool(named or text(header, "ContrastBolusAgent"))
    return slab, "DERIVED" in text(header, "ImageType"), contrast, -_number(one.series)


def _number(series: Sequence[Instance]) -> int:
    return int((numbers(series[0].header, "SeriesNumber") or [0])[0])


def _name(series: Sequence[Instance]) -> str:
    """By number, because reasons are logged and a description can hold anything."""
    number = _number(series)
    return f"series {number}" if number else "series without a number"
