"""Microscopy of the breast: a microscope's pictures, and one level of each whole slide."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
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
    series_name,
    side_of,
)
from pillion.config import Settings
from pillion.dicom.instances import Instance, coded, numbers, text
from pillion.dicom.mosaics import Mosaic
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.slides import OVERVIEW, Slide
from pillion.dicom.sources import Source
from pillion.dicom.volume import IncompleteSeriesError

# Micrometers to a pixel.
MODEL_UM, FINEST_UM, COARSEST_UM = 0.5, 0.2, 1.2
PLAUSIBLE_UM = (0.02, 20)  # cameras write 72 dots an inch, and converters 1 mm for "unknown"
PICTURE_PIXELS = 1500  # without a scale, the worker gets at least this many along the longer side
NUCLEI_ALONE = "nuclei-alone"  # the classifier has seen no smear

_NOT_BREAST = re.compile(r"lymph.?(no|kn)|\bnodes?\b|sentinel|ganglio[ns]?\b|\bskin\b", re.I)
_CYTOLOGY = re.compile(
    r"[cz][yi]tol[oó]g|smear|aspira|\bFNA[BC]?\b|papanicol|giemsa|diff.?qui", re.I
)
_CELL_BLOCK = re.compile(r"cell.?block", re.I)
_OTHER_STAIN = re.compile(
    r"immun|\bIHC\b|\bDAB\b|\bF?ISH\b|ki.?67|her.?2"
    r"|\b(ER|PR|CK ?\d+|CD ?\d+|p63|PAS)\b|trichrom|congo",
    re.I,
)
_EOSIN = re.compile(r"eosin|\bH ?[&+/-]? ?E\b", re.I)
_NOT_TISSUE = re.compile("LABEL|OVERVIEW|THUMBNAIL|LOCALIZER")  # a label names the patient


def why_not(header: Dataset) -> str | None:
    """Nuclei look alike in any organ, so the headers must say breast. The most specific decides."""
    anatomy = [
        word
        for one in (header, *_specimens(header))
        for word in coded(one, "PrimaryAnatomicStructureSequence")
    ]
    said = " ".join(anatomy) or body_part(header) or f"{_of_slide(header)} {descriptions(header)}"
    if BREAST.search(said) and not _NOT_BREAST.search(f"{said} {_of_slide(header)}"):
        return None
    return "is not known to show breast tissue"


def route(meant: Sequence[Series], study: Sequence[Series], settings: Settings) -> Route:
    slides = {
        levels[0]: levels
        for series in meant
        for levels in _pyramids([one for one in series if _is_tiled(one.header)])
    }
    pictures = [one for series in meant for one in series if not _is_tiled(one.header)]
    cytology = all(_is_cytology(one.header) for one in (*slides, *pictures))
    # They share the limit, so that a study of many slides ends within a job's time.
    most_fields = max(1, settings.slide_fields // (len(slides) + len(pictures)))

    def sources(instance: Instance) -> list[Source]:
        header = instance.header
        if text(header, "PhotometricInterpretation").startswith("MONOCHROME"):
            raise UnusableSeriesError("it has no color")
        if _is_cytology(header) and not cytology:
            raise UnusableSeriesError("it is cytology, and the study's sections are read instead")
        if _OTHER_STAIN.search(said := _of_slide(header)) and not _EOSIN.search(said):
            raise UnusableSeriesError("its stain is not hematoxylin and eosin")
        if instance in slides:
            return [_of_pyramid(slides[instance], most_fields)]
        return [_of_picture(instance, most_fields)]

    routed = route_pictures("histology", [[*slides], pictures], sources, (IncompleteSeriesError,))
    model, rules = (NUCLEI_ALONE, "cytology") if cytology else (None, "histology")
    return replace(routed, model=model, rule_base=rules)


def _specimens(header: Dataset) -> list[Dataset]:
    return list(header.get("SpecimenDescriptionSequence") or [])


def _of_slide(header: Dataset) -> str:
    """What is written of this one slide, and not of the whole study."""
    said = [text(header, "SeriesDescription")]
    for specimen in _specimens(header):
        said += [text(specimen, f"Specimen{kind}Description") for kind in ("Short", "Detailed")]
        for step in specimen.get("SpecimenPreparationSequence") or []:
            for item in step.get("SpecimenPreparationStepContentItemSequence") or []:
                said += [text(item, "TextValue"), *coded(item, "ConceptCodeSequence")]
    return " ".join(said).replace("_", " ")


def _is_cytology(header: Dataset) -> bool:
    said = f"{_of_slide(header)} {descriptions(header)}"
    return bool(_CYTOLOGY.search(said)) and not _CELL_BLOCK.search(said)


def _is_tiled(header: Dataset) -> bool:
    return "TotalPixelMatrixRows" in header


def _micrometers(instance: Instance) -> float | None:
    """The side of a pixel, if it is square."""
    spacing = numbers(Plane(instance, 0).item("PixelMeasuresSequence"), "PixelSpacing")
    if len(spacing) != 2 or min(spacing) <= 0 or max(spacing) > 1.02 * min(spacing):
        return None
    return 1000 * math.sqrt(math.prod(spacing))


def _pyramids(series: Series) -> list[Series]:
    """A series may hold several scans of its slide, each with its levels."""
    levels = defaultdict(list)
    for one in series:
        if not _NOT_TISSUE.search(text(one.header, "ImageType")):
            levels[text(one.header, "PyramidUID")].append(one)
    return list(levels.values()) or ([series] if series else [])


def _of_picture(instance: Instance, most_fields: int) -> Source:
    mosaic, side = Mosaic.of([instance]), _micrometers(instance)
    factor = max(1, max(mosaic.shape) // PICTURE_PIXELS)
    if side and PLAUSIBLE_UM[0] < side < PLAUSIBLE_UM[1]:
        _check_scale(side, UnusableSeriesError)
        factor = math.ceil(FINEST_UM / side)
    else:
        side = None
    slide = Slide(mosaic, mosaic, factor, most_fields)
    return _source(picture_name(instance), [instance], slide, side)


def _of_pyramid(instances: Series, most_fields: int) -> Source:
    parts = defaultdict(list)
    for one in instances:
        if not _NOT_TISSUE.search(text(one.header, "ImageType")):
            parts[text(one.header, "ConcatenationUID") or one.sop_uid].append(one)
    if not parts:
        raise IncompleteSeriesError("only its label or a thumbnail has come")
    levels = [(side, own) for own in parts.values() if (side := _micrometers(own[0]))]
    if not levels:
        raise UnusableSeriesError("it has no usable Pixel Spacing, so its magnification is unknown")
    side, chosen = min(
        levels, key=lambda one: (one[0] > COARSEST_UM, abs(math.log(one[0] / MODEL_UM)))
    )
    _check_scale(side, IncompleteSeriesError)
    level = Mosaic.of(chosen)
    factor = max(1, round(MODEL_UM / side))

    def shows_all(other: float, own: Series) -> bool:
        size = [number_of(own[0].header, f"TotalPixelMatrix{n}") for n in ("Rows", "Columns")]
        same = np.allclose(np.multiply(size, other), np.multiply(level.shape, side), rtol=0.02)
        return same and max(size) >= OVERVIEW / 2

    smaller = [one for one in levels if one[0] > side and shows_all(*one)]
    coarse = Mosaic.of(max(smaller, key=lambda one: one[0])[1]) if smaller else level
    slide = Slide(level, coarse, factor, most_fields)
    return _source(f"the slide in {series_name(chosen)}", chosen, slide, side)


def _check_scale(micrometers: float, error: type[UnusableSeriesError]) -> None:
    if micrometers > COARSEST_UM:
        raise error(
            f"its pixels are {micrometers:.1f} micrometers wide; nuclei need {COARSEST_UM} or less"
        )


def _source(title: str, parts: Series, slide: Slide, micrometers: float | None) -> Source:
    return Source(
        title,
        [Plane(one, 0) for one in parts],
        spacing=(micrometers / 1000, micrometers / 1000) if micrometers else None,
        factor=slide.factor,
        side=side_of(parts[0].header),
        view=title,
        color=True,
        slide=slide,
    )


ROUTER = Router("histology", why_not, route)
