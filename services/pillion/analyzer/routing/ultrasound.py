"""Still B-mode pictures of a breast, with the scale from their ultrasound regions."""

from collections.abc import Sequence
from dataclasses import replace

from pydicom import Dataset

from pillion.analyzer.routing.routes import (
    BREAST,
    Route,
    Router,
    Series,
    body_part,
    descriptions,
    number_of,
    picture_name,
    route_pictures,
    side_of,
)
from pillion.config import Settings
from pillion.dicom.attributes import frame_count, numbers
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.sources import Source

PLAUSIBLE_SIDE_MM = (10, 300)
NOT_B_MODE = "it shows Doppler or another mode, not only B-mode"
# Values of a region's attributes.
TWO_DIMENSIONAL = 1
TISSUE = (0, 1)  # 0 is "not stated"
CENTIMETRES = 3


def why_not(header: Dataset) -> str | None:
    """Any organ can show a dark spot, so the headers must say breast."""
    said = body_part(header) or descriptions(header)
    return None if BREAST.search(said) else "is not known to show a breast"


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    return route_pictures("breast-ultrasound", meant, _sources)


def _sources(instance: Instance) -> list[Source]:
    """One for each tissue region: a split screen has two."""
    header, plane = instance.header, Plane(instance, 0)
    if frame_count(header) > 1:
        raise UnusableSeriesError("it is a cine loop")
    side = side_of(header)
    whole = Source(
        picture_name(instance), [plane], on_screen=True, side=side, view=picture_name(instance)
    )
    regions = header.get("SequenceOfUltrasoundRegions") or []
    if not regions:
        if number_of(header, "UltrasoundColorDataPresent"):
            raise UnusableSeriesError(NOT_B_MODE)
        return [replace(whole, spacing=_plausible(numbers(header, "PixelSpacing"), plane.shape))]
    flat = [one for one in regions if number_of(one, "RegionSpatialFormat") == TWO_DIMENSIONAL]
    if not flat or any(number_of(one, "RegionDataType") not in TISSUE for one in flat):
        raise UnusableSeriesError(NOT_B_MODE)
    sources = []
    for region in flat:
        rows, columns = (
            slice(
                number_of(region, f"RegionLocationMin{axis}0"),
                number_of(region, f"RegionLocationMax{axis}1") + 1,
            )
            for axis in "YX"
        )
        spans = zip((rows, columns), plane.shape, strict=True)
        # A region past the edge was written for the picture before someone resized it.
        if not all(
            0 <= span.start < min(span.stop - 1, n - 1) and span.stop <= n + 1 for span, n in spans
        ):
            return [whole]
        spacing = [
            10 * abs(delta)
            for axis in "YX"
            for delta in numbers(region, f"PhysicalDelta{axis}")
            if number_of(region, f"PhysicalUnits{axis}Direction") == CENTIMETRES
        ]
        size = (rows.stop - rows.start, columns.stop - columns.start)
        sources.append(
            replace(
                whole, region=(rows, columns), on_screen=False, spacing=_plausible(spacing, size)
            )
        )
    return sources


def _plausible(spacing: Sequence[float], shape: tuple[int, int]) -> tuple[float, float] | None:
    if len(spacing) != 2 or list(spacing) == [1, 1]:  # converters write 1 for "unknown"
        return None
    sides = (spacing[0] * shape[0], spacing[1] * shape[1])
    plausible = all(PLAUSIBLE_SIDE_MM[0] < side < PLAUSIBLE_SIDE_MM[1] for side in sides)
    return (spacing[0], spacing[1]) if plausible else None


ROUTER = Router("breast-ultrasound", why_not, route)
