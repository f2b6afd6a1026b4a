"""Frontal chest radiographs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydicom import Dataset

from pillion.analyzer.routing.routes import (
    Route,
    Router,
    Series,
    body_part,
    descriptions,
    is_raw,
    picture_name,
    route_pictures,
)
from pillion.config import Settings
from pillion.dicom.attributes import coded, frame_count, numbers, text, values
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.sources import Source

PICTURE_PIXELS = 672  # the worker gets at least this many along the longer side

_CHEST = re.compile(
    r"chest|t(h?)[oó]ra[xc]|lung|pulmo|poumon|heart|brustkorb|\bcxr\b|51185008|816094009|T-D3000",
    re.I,
)
_NOT_LUNGS = re.compile(r"spine|vertebr|\b[tb]ws\b|wirbel|rachis|columna", re.I)
_NOT_FRONTAL = re.compile(r"LL|RL|LAT\w*|[LR]LD|[LR][LAP]O|.*(lateral|decubitus|oblique).*", re.I)


def why_not(header: Dataset) -> str | None:
    """Where the headers name no body part, the picture itself decides."""
    return None if _claims_chest(header) or not body_part(header) else "shows another body part"


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    presented = [[one for one in series if not is_raw(one.header)] for series in meant]
    routed = route_pictures("chest", presented if any(presented) else meant, _sources)
    return replace(routed, tentative=not any(_claims_chest(series[0].header) for series in meant))


def _claims_chest(header: Dataset) -> bool:
    said = body_part(header) or descriptions(header)
    return bool(_CHEST.search(said)) and not _NOT_LUNGS.search(said)


def _sources(instance: Instance) -> list[Source]:
    header, plane = instance.header, Plane(instance, 0)
    if is_raw(header):
        raise UnusableSeriesError("it is a raw image, FOR PROCESSING")
    if frame_count(header) > 1:
        raise UnusableSeriesError("it has several frames")
    if any(
        map(
            _NOT_FRONTAL.fullmatch,
            [text(header, "ViewPosition"), *coded(header, "ViewCodeSequence")],
        )
    ):
        raise UnusableSeriesError("it is not a frontal view")
    stated = "".join(str(value)[:1] for value in values(header, "PatientOrientation"))
    # No size is reported, so this only keeps the picture's shape.
    spacing = numbers(header, "PixelSpacing") or numbers(header, "ImagerPixelSpacing")
    source = Source(
        picture_name(instance),
        [plane],
        spacing=(spacing[0], spacing[1]) if len(spacing) == 2 and min(spacing) > 0 else None,
        factor=max(1, max(plane.shape) // PICTURE_PIXELS),
        orientation=(stated[0], stated[1]) if stated in ("LF", "RF") else None,
    )
    return [source]


ROUTER = Router("chest", why_not, route)
