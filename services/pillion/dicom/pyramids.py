"""Which objects are the levels of one scan of a slide, however a converter filed them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from pydicom import Dataset

from pillion.dicom.attributes import numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane

T = TypeVar("T")
Level = Sequence[Instance]  # one object, or the parts of a concatenation

_NOT_TISSUE = re.compile("LABEL|OVERVIEW|THUMBNAIL|LOCALIZER")  # a label names the patient


def shows_tissue(instance: Instance) -> bool:
    return not _NOT_TISSUE.search(text(instance.header, "ImageType"))


def micrometers(instance: Instance) -> float | None:
    """The side of a pixel, if it is square."""
    spacing = numbers(Plane(instance, 0).item("PixelMeasuresSequence"), "PixelSpacing")
    if len(spacing) != 2 or min(spacing) <= 0 or max(spacing) > 1.02 * min(spacing):
        return None
    return 1000 * math.sqrt(math.prod(spacing))


def lone_labels(others: Iterable[Instance], tissue: Sequence[Instance]) -> list[Instance]:
    """One label or thumbnail of each slide whose tissue has not come."""
    series = {_said(one, "SeriesInstanceUID") for one in tissue}
    slides = {name for one in tissue for name in (_said(one, "ContainerIdentifier"), "")}
    lone = (
        one
        for one in others
        if _said(one, "SeriesInstanceUID") not in series
        and _said(one, "ContainerIdentifier") not in slides
    )
    return [own[0] for own in _grouped(lone, lambda one: _said(one, "SeriesInstanceUID"))]


def pyramids(tiled: Iterable[Instance]) -> list[list[Instance]]:
    """A series may hold several scans, and the levels of one may each have a series."""
    filed, found = _grouped(tiled, lambda one: _said(one, "SeriesInstanceUID", "PyramidUID")), []
    for scans in _grouped(filed, lambda own: _glass(own[0])):
        octaves = [n for own in scans for n in {_octave(one) for one in own}]
        one_scan = len(set(octaves)) == len(octaves)
        found += [[one for own in scans for one in own]] if one_scan else scans
    return found


def levels_of(pyramid: Iterable[Instance]) -> list[Level]:
    return [*_grouped(pyramid, lambda one: _said(one, "ConcatenationUID") or one.sop_uid)]


def regions(levels: Iterable[Level]) -> list[Level]:
    """Of levels at one scale, the middle focal plane of each place on the glass."""
    found = []
    for stack in _grouped(levels, lambda own: (*_corner(own), *size_of(own))):
        planes = _grouped(sorted(stack, key=_height), lambda own: str(_height(own)))
        found += planes[len(planes) // 2]  # a converter may give all its pictures one place
    return found


def size_of(level: Level) -> list[float]:
    header = level[0].header
    return [sum(numbers(header, f"TotalPixelMatrix{side}")) for side in ("Rows", "Columns")]


def same_area(level: Level, other: Level) -> bool:
    own, its = (np.multiply(size_of(one), micrometers(one[0]) or 0) for one in (level, other))
    apart = 1000 * math.dist(_corner(level), _corner(other))
    return bool(np.allclose(its, own, rtol=0.02) and apart <= 0.02 * own.max())


def _said(instance: Instance, *keywords: str) -> str:
    return " ".join(text(instance.header, keyword) for keyword in keywords)


def _glass(instance: Instance) -> tuple[str, str]:
    frame = _said(instance, "FrameOfReferenceUID") or _said(instance, "SeriesInstanceUID")
    return frame, _said(instance, "ContainerIdentifier", "PyramidUID")


def _octave(instance: Instance) -> int:
    return round(math.log2(micrometers(instance) or 1))


def _origin(level: Level) -> Dataset:
    items: list[Dataset] = level[0].header.get("TotalPixelMatrixOriginSequence") or [Dataset()]
    return items[0]


def _corner(level: Level) -> list[float]:
    return [sum(numbers(_origin(level), f"{axis}OffsetInSlideCoordinateSystem")) for axis in "XY"]


def _height(level: Level) -> list[list[float]]:
    stated = _origin(level), Plane(level[0], 0).item("PlanePositionSlideSequence")
    return [numbers(one, "ZOffsetInSlideCoordinateSystem") for one in stated]


def _grouped(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for one in things:
        groups[key(one)].append(one)
    return list(groups.values())
