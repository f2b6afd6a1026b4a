"""Dermoscopy, and photographs that turn out to be close pictures of a spot on the skin."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydicom import Dataset, uid

from pillion.analyzer.routing.routes import (
    Route,
    Router,
    Series,
    body_part,
    descriptions,
    picture_name,
    route_pictures,
    side_of,
)
from pillion.config import Settings
from pillion.dicom.attributes import frame_count, numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.sources import Source

PICTURE_PIXELS = 600  # the worker gets at least this many along the longer side
PLAUSIBLE_SIDE_MM = (3, 100)  # cameras write 72 dots an inch, which makes a mole a metre wide

_SKIN = re.compile(r"skin|derm|n[ae]+vus|\bmole|melanom|\bhaut\b|\bpeau\b|\bpiel\b|39937001", re.I)


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    return replace(
        route_pictures("skin", meant, _sources),
        model=None if settings.skin_model == "skin" else settings.skin_model,
        tentative=not any(_claims_skin(series[0].header) for series in meant),
    )


def _claims_skin(header: Dataset) -> bool:
    return (
        text(header, "Modality") == "DMS"
        or header.SOPClassUID == uid.DermoscopicPhotographyImageStorage
        or bool(_SKIN.search(f"{body_part(header)} {descriptions(header)}"))
    )


def _sources(instance: Instance) -> list[Source]:
    header, plane, name = instance.header, Plane(instance, 0), picture_name(instance)
    if frame_count(header) > 1:
        raise UnusableSeriesError("it is a video")
    if text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
        raise UnusableSeriesError("it has no color")
    spacing = numbers(header, "PixelSpacing")
    sides = [step * size for step, size in zip(spacing, plane.shape, strict=False)]
    known = len(spacing) == 2 and all(
        PLAUSIBLE_SIDE_MM[0] < s < PLAUSIBLE_SIDE_MM[1] for s in sides
    )
    source = Source(
        name,
        [plane],
        spacing=(spacing[0], spacing[1]) if known else None,
        factor=max(1, max(plane.shape) // PICTURE_PIXELS),
        side=side_of(header),
        view=name,
        color=True,
    )
    return [source]


ROUTER = Router("skin", lambda _: None, route)
