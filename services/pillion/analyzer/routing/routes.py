"""What routing decides, and what each analysis tells it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydicom import Dataset, uid

from pillion.config import Settings
from pillion.dicom.attributes import coded, frame_item, numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.pixels import MAX_PIXELS
from pillion.dicom.planes import UnusableSeriesError
from pillion.dicom.sources import Source
from pillion.dicom.volume import IncompleteSeriesError
from pillion.reports.result import Side

MAX_PICTURES = 200
REASONS_LISTED = 12
# "Brustkorb" and "Brustwand" are the chest, and the mammary artery runs inside it.
BREAST = re.compile(
    r"breast|mamma(?!ry.art)|\bmamas?\b|\bmamari|\bseins?\b|brust(?!korb|wand)|76752008|T-04000",
    re.I,
)

Series = Sequence[Instance]


@dataclass(frozen=True)
class Route:
    """Either sources to analyze, or the reason why there are none."""

    analysis: str | None  # None when no analysis was meant for this study
    instances: Series
    sources: Sequence[Source] = ()
    reason: str | None = None
    notes: Sequence[str] = ()  # what was left out, and why
    incomplete: bool = False  # images that are still on their way could change this route
    fallbacks: Sequence["Route"] = ()  # for when the pixels turn out to be unusable
    model: str | None = None  # these two stand in for the analysis's own
    min_score: float | None = None
    rule_base: str | None = None
    tentative: bool = False  # no header asked for this analysis, so a decline concerns nobody
    destinations: Sequence[str] = ()


@dataclass(frozen=True)
class Router:
    analysis: str
    why_not: Callable[[Dataset], str | None]  # None for an image that is meant for it
    route: Callable[[Sequence[Series], Sequence[Series], Settings], Route]  # meant, whole study


def route_pictures(
    analysis: str,
    meant: Sequence[Series],
    sources_of: Callable[[Instance], list[Source]],
    awaited: tuple[type[IncompleteSeriesError], ...] = (),
) -> Route:
    """Every usable picture. `sources_of` raises the reason why one is not."""
    pictures = sorted((one for series in meant for one in series), key=_order)
    sources, notes, incomplete = [], [], False
    for picture in pictures:
        try:
            _check_picture(picture.header)
            sources += sources_of(picture)
        except UnusableSeriesError as error:
            notes.append(unusable(picture_name(picture), error))
            incomplete |= isinstance(error, awaited)
    if len(sources) > MAX_PICTURES:
        return Route(analysis, pictures, reason=f"there are more than {MAX_PICTURES} pictures")
    notes = shortened(notes)
    if not sources:
        return Route(analysis, pictures, reason="; ".join(notes), incomplete=incomplete)
    used = dict.fromkeys(instance for source in sources for instance in source.instances)
    return Route(analysis, list(used), sources, notes=notes, incomplete=incomplete)


def unusable(title: str, cause: object) -> str:
    return f"{title} cannot be used: {cause}"


def shortened(reasons: list[str]) -> list[str]:
    more = len(reasons) - REASONS_LISTED
    return [*reasons[:REASONS_LISTED], f"and {more} more"] if more > 0 else reasons


def side_of(header: Dataset) -> Side | None:
    """None where the attributes disagree. A series of both sides says B, or nothing."""
    anatomy = frame_item(header, 0, "FrameAnatomySequence")
    stated = {text(header, "ImageLaterality"), text(anatomy, "FrameLaterality")} - {""}
    stated |= {text(header, "Laterality")} - {"", "B"}
    return {"L": Side.LEFT, "R": Side.RIGHT}.get(stated.pop()) if len(stated) == 1 else None


def body_part(header: Dataset) -> str:
    stated = [text(header, "BodyPartExamined"), *coded(header, "AnatomicRegionSequence")]
    return " ".join(stated).replace("_", " ").strip()


def descriptions(header: Dataset) -> str:
    names = ("SeriesDescription", "StudyDescription", "ProtocolName")
    return " ".join(text(header, keyword) for keyword in names).replace("_", " ")


def is_raw(header: Dataset) -> bool:
    intent = text(header, "PresentationIntentType")
    return intent == "FOR PROCESSING" or uid.UID(header.SOPClassUID).name.endswith("For Processing")


def number_of(header: Dataset, keyword: str) -> int:
    return int((numbers(header, keyword) or [0])[0])


def series_name(series: Series) -> str:
    """By number, because reasons are logged and a description can hold anything."""
    number = number_of(series[0].header, "SeriesNumber")
    return f"series {number}" if number else "series without a number"


def picture_name(picture: Instance) -> str:
    number = number_of(picture.header, "InstanceNumber")
    return f"{f'image {number}' if number else 'an image'} of {series_name([picture])}"


def _order(picture: Instance) -> tuple[int, int]:
    return number_of(picture.header, "SeriesNumber"), number_of(picture.header, "InstanceNumber")


def _check_picture(header: Dataset) -> None:
    if not (text(header, "StudyInstanceUID") and text(header, "SeriesInstanceUID")):
        raise UnusableSeriesError("its Study or Series Instance UID is missing")
    if not 0 < number_of(header, "Rows") * number_of(header, "Columns") <= MAX_PIXELS:
        raise UnusableSeriesError(f"it has no pixels, or more than {MAX_PIXELS:,}")
