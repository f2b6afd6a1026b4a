"""Whole mammograms as radiologists see them, and tomosynthesis where a site has enabled it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydicom import Dataset, uid

from pillion.analyzer.routing.routes import (
    Route,
    Router,
    Series,
    is_raw,
    picture_name,
    route_pictures,
    side_of,
)
from pillion.config import Settings
from pillion.dicom.attributes import coded, frame_count, numbers, text
from pillion.dicom.instances import Instance
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.sources import Source
from pillion.dicom.volume import stack_series

# The worker gets at least this many pixels along the longer side, which is all that it uses.
PICTURE_PIXELS = 800
SLICE_PIXELS = 600
MAX_TOMOSYNTHESIS_VOXELS = 2**30
PLAUSIBLE_SIDE_MM = (120, 450)
MAX_MAGNIFICATION = 1.3

_VIEWS = {  # by SNOMED code, new and old
    "CC": ("399162004", "R-10242"),
    "MLO": ("399368009", "R-10226"),
    "ML": ("399260004", "R-10224"),
    "LM": ("399352003", "R-10228"),
    "LMO": ("399099002", "R-10230"),
    "XCCL": ("399192008", "R-1024A"),
    "XCCM": ("399101009", "R-1024B"),
}
_PARTIAL_VIEW = re.compile(r"magnif|spot|specimen|399163009|399055006|R-102D[67]", re.IGNORECASE)
_OTHER_IMAGE_TYPES = re.compile(r"TOMO_PROJ|STEREO|PREFIRE|POSTFIRE|BIOPSY|SUBTRACTION|RECOMBINED")
_SLICE = re.compile(r"TOMOSYNTHESIS(?!.*GENERATED_2D)")


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    presented = [[one for one in series if not _is_extra(one.header)] for series in meant]
    chosen = presented if any(presented) else meant
    routed = route_pictures("mammography", chosen, lambda one: [_source(one, settings)])
    return replace(routed, min_score=settings.mammography_min_score)


def _source(instance: Instance, settings: Settings) -> Source:
    header = instance.header
    _check(header)
    side, view = side_of(header), _view(header)
    title = picture_name(instance)
    if named := " ".join(filter(None, (side, view))):
        title = f"{named} ({title})"
    plane = Plane(instance, 0)
    if frame_count(header) == 1:
        source, pixels = Source(title, [plane], spacing=_spacing(plane)), PICTURE_PIXELS
    elif settings.tomosynthesis:
        stack = stack_series([instance], MAX_TOMOSYNTHESIS_VOXELS)
        if len(stack.frames) < frame_count(header):
            raise UnusableSeriesError("its slices are not all on one grid")
        source, pixels = Source.of_stack(title, stack), SLICE_PIXELS
        view = f"{view or ''} tomosynthesis".strip()
    else:
        raise UnusableSeriesError("it is tomosynthesis, which this site has not enabled")
    return replace(source, factor=max(1, max(plane.shape) // pixels), side=side, view=view)


def _is_extra(header: Dataset) -> bool:
    """Raw twins and other programs' pages count only where they come alone."""
    captured = header.SOPClassUID.startswith(f"{uid.SecondaryCaptureImageStorage}")
    return is_raw(header) or (captured and not (side_of(header) or _view(header)))


def _check(header: Dataset) -> None:
    if is_raw(header):
        raise UnusableSeriesError("it is a raw image, FOR PROCESSING")
    if not text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
        raise UnusableSeriesError("it is not grayscale")
    if _OTHER_IMAGE_TYPES.search(text(header, "ImageType")):
        raise UnusableSeriesError("it is a projection, biopsy or subtracted image")
    if frame_count(header) == 1 and _SLICE.search(text(header, "ImageType")):
        raise UnusableSeriesError("it is a single slice of a tomosynthesis")
    views = header.get("ViewCodeSequence") or []
    words = [text(header, "ViewPosition"), *coded(header, "ViewCodeSequence")]
    words += [word for view in views for word in coded(view, "ViewModifierCodeSequence")]
    if _PARTIAL_VIEW.search(" ".join(words)) or _magnification(header) > MAX_MAGNIFICATION:
        raise UnusableSeriesError("it is a magnification, spot or specimen view")


def _view(header: Dataset) -> str | None:
    stated = {text(header, "ViewPosition").upper(), *coded(header, "ViewCodeSequence")}
    return next((name for name, codes in _VIEWS.items() if stated & {name, *codes}), None)


def _magnification(header: Dataset) -> float:
    return max([1, *numbers(header, "EstimatedRadiographicMagnificationFactor")])


def _spacing(plane: Plane) -> tuple[float, float] | None:
    """In the breast, and only if it gives the picture a size that a mammogram can have."""
    header = plane.instance.header
    for spacing in (
        numbers(plane.item("PixelMeasuresSequence"), "PixelSpacing"),
        [value / _magnification(header) for value in numbers(header, "ImagerPixelSpacing")],
        numbers(header, "NominalScannedPixelSpacing"),
    ):
        if len(spacing) == 2 and min(spacing) > 0:
            side = max(spacing[0] * plane.shape[0], spacing[1] * plane.shape[1])
            if PLAUSIBLE_SIDE_MM[0] < side < PLAUSIBLE_SIDE_MM[1]:
                return spacing[0], spacing[1]
    return None


ROUTER = Router("mammography", lambda _: None, route)
