"""Microscopy of the breast: a microscope's pictures, and one level of each whole slide."""

import math
import re
from collections import Counter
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
    picture_name,
    route_pictures,
    series_name,
    side_of,
)
from pillion.config import Settings
from pillion.dicom import pyramids
from pillion.dicom.attributes import coded, text
from pillion.dicom.instances import Instance
from pillion.dicom.mosaics import Mosaic
from pillion.dicom.planes import Plane, UnusableSeriesError
from pillion.dicom.slides import OVERVIEW, Slide
from pillion.dicom.sources import Source
from pillion.dicom.volume import IncompleteSeriesError
from pillion.reports.result import Side

# Micrometers to a pixel.
MODEL_UM, FINEST_UM, COARSEST_UM = 0.5, 0.2, 1.2
PLAUSIBLE_UM = (0.02, 20)  # cameras write 72 dots an inch, and converters 1 mm for "unknown"
PICTURE_PIXELS = 1500  # without a scale, the worker gets at least this many along the longer side
NUCLEI_ALONE = "nuclei-alone"  # the classifier has seen no smear

_NOT_BREAST = re.compile(
    r"lymph.?(no|kn)|\bnodes?\b|sentinel|ganglio[ns]?\b|met[aá]sta[st]"
    r"|\b(skin|axilla|liver|lung|pleural?|bone|brain|ovary)\b",
    re.I,
)
_CYTOLOGY = re.compile(
    r"[cz][yi]tol[oó]g|smear|aspira|\bFNA[BC]?\b|papanicol|giemsa|diff.?qui", re.I
)
_SECTION = re.compile(r"histol|section|\bcores?\b|paraffin|FFPE|excis|vacuum", re.I)
_CELL_BLOCK = re.compile(r"cell.?block", re.I)
_OTHER_STAIN = re.compile(
    r"immun|\bIHC\b|\bDAB\b|\bF?ISH\b|ki.?67|her.?2"
    r"|\b(ER|PR|CK ?\d+|CD ?\d+|p63|PAS)\b|trichrom|congo",
    re.I,
)
_EOSIN = re.compile(r"eosin|\bH ?[&+/-]? ?E\b", re.I)
_SIDES = {  # the side's SNOMED codes, and that breast's
    Side.LEFT: {"7771000", "G-A101", "80248007", "T-04030"},
    Side.RIGHT: {"24028007", "G-A100", "73056007", "T-04020"},
}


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
    images = [one for series in meant for one in series]
    tissue = [one for one in images if pyramids.shows_tissue(one)]
    labels = pyramids.lone_labels((one for one in images if not pyramids.shows_tissue(one)), tissue)
    slides = {}
    for scan in pyramids.pyramids(one for one in tissue if _is_tiled(one.header)):
        colored = [one for one in scan if not _is_gray(one.header)] or scan
        slides[colored[0]] = colored
    pictures = [one for one in tissue if not _is_tiled(one.header)]
    cytology = all(_is_cytology(one.header) for one in [*slides, *pictures] or labels)

    def sources(instance: Instance) -> list[Source]:
        header = instance.header
        if instance in labels:
            raise IncompleteSeriesError("only its label or a thumbnail has come")
        if text(header, "SpecimenLabelInImage") == "YES":
            raise UnusableSeriesError("it shows the slide's label, which may name the patient")
        if _is_gray(header):
            raise UnusableSeriesError("it has no color")
        if _is_cytology(header) and not cytology:
            raise UnusableSeriesError("it is cytology, and the study's sections are read instead")
        if _OTHER_STAIN.search(said := _of_slide(header)) and not _EOSIN.search(said):
            raise UnusableSeriesError("its stain is not hematoxylin and eosin")
        return _of_pyramid(slides[instance]) if instance in slides else [_of_picture(instance)]

    routed = route_pictures(
        "histology", [[*slides], pictures, labels], sources, (IncompleteSeriesError,)
    )
    model, rules = (NUCLEI_ALONE, "cytology") if cytology else (None, "histology")
    together = _together(routed.sources, settings.slide_fields)
    return replace(routed, sources=together, model=model, rule_base=rules)


def _together(sources: Sequence[Source], most_fields: int) -> list[Source]:
    """They share the limit, so that a study ends within a job's time. No two share a title."""
    titles, seen, found = Counter(one.title for one in sources), Counter[str](), []
    for one in sources:
        assert one.slide
        seen[one.title] += 1
        title = one.title + f" (scan {seen[one.title]})" * (titles[one.title] > 1)
        slide = replace(one.slide, most_fields=max(1, most_fields // len(sources)))
        found.append(replace(one, title=title, view=title, slide=slide))
    return found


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
    """A study may hold both kinds, so the slide's own words come first."""
    own = _of_slide(header)
    said = f"{own} {descriptions(header)}"
    smear = _CYTOLOGY.search(own) or (_CYTOLOGY.search(said) and not _SECTION.search(said))
    return bool(smear) and not _CELL_BLOCK.search(said)


def _is_tiled(header: Dataset) -> bool:
    return "TotalPixelMatrixRows" in header


def _is_gray(header: Dataset) -> bool:
    return text(header, "PhotometricInterpretation").startswith("MONOCHROME")


def _side(header: Dataset) -> Side | None:
    """A slide states it with its specimen's anatomy. None where they disagree."""
    codes = set()
    for one in (header, *_specimens(header)):
        codes.update(coded(one, "PrimaryAnatomicStructureSequence"))
        for structure in one.get("PrimaryAnatomicStructureSequence") or []:
            codes.update(coded(structure, "PrimaryAnatomicStructureModifierSequence"))
    sides = ({side for side, own in _SIDES.items() if own & codes} | {side_of(header)}) - {None}
    return sides.pop() if len(sides) == 1 else None


def _scale(instance: Instance) -> float | None:
    side = pyramids.micrometers(instance)
    return side if side and PLAUSIBLE_UM[0] < side < PLAUSIBLE_UM[1] else None


def _of_picture(instance: Instance) -> Source:
    mosaic, side = Mosaic.of([instance]), _scale(instance)
    factor = max(1, max(mosaic.shape) // PICTURE_PIXELS)
    if side:
        _check_scale(side, UnusableSeriesError)
        factor = math.ceil(FINEST_UM / side)
    return _source(picture_name(instance), [instance], Slide(mosaic, mosaic, factor), side)


def _of_pyramid(instances: Series) -> list[Source]:
    """One source for each region that was scanned."""
    levels = [
        (side, own)
        for own in pyramids.levels_of(instances)
        if (side := pyramids.micrometers(own[0]) or 0) > PLAUSIBLE_UM[0]
    ]
    if not levels:
        raise UnusableSeriesError("it has no usable Pixel Spacing, so its magnification is unknown")
    side, _ = min(levels, key=lambda one: (one[0] > COARSEST_UM, abs(math.log(one[0] / MODEL_UM))))
    _check_scale(side, IncompleteSeriesError)

    def source(chosen: pyramids.Level) -> Source:
        level = Mosaic.of(chosen)
        smaller = [
            (other, own)
            for other, own in levels
            if other > 1.1 * side
            and pyramids.same_area(chosen, own)
            and max(pyramids.size_of(own)) >= OVERVIEW / 2
        ]
        coarse = Mosaic.of(max(smaller, key=lambda one: one[0])[1]) if smaller else level
        slide = Slide(level, coarse, max(1, round(MODEL_UM / side)))
        return _source(f"the slide in {series_name(chosen)}", chosen, slide, _scale(chosen[0]))

    alike = (own for other, own in levels if math.isclose(other, side, rel_tol=0.02))
    return [source(one) for one in pyramids.regions(alike)]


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
        side=_side(parts[0].header),
        color=True,
        slide=slide,
    )


ROUTER = Router("histology", why_not, route)
