"""The DICOM objects of one result."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from pillion.analyzer.census import Census
from pillion.analyzer.findings import Examined
from pillion.dicom.documents import build_key_image, build_summary
from pillion.dicom.provenance import Provenance, Written
from pillion.dicom.segmentation import build_segmentation
from pillion.dicom.slide_segmentation import build_slide_segmentation
from pillion.dicom.slides import within
from pillion.dicom.structured_report import build_report
from pillion.reports.key_image import key_image
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import Picture, draw_field, draw_heat, draw_slice, draw_view
from pillion.reports.preview import UNCERTAINTY, View
from pillion.reports.result import Finding, Result
from pillion.reports.summary import AREAS_NAMED, Summary

USUAL_ORIENTATION = ("L", "F")


def build_objects(
    provenance: Provenance,
    evidence: list[Dataset],
    examined: Sequence[Examined],
    summary: Summary | None,
) -> tuple[list[tuple[str, Written]], Picture | None]:
    """Each with its kind, and then the summary's picture."""
    result = provenance.result
    outlined = [one for one in examined if any(not finding.kind for finding in one.findings)]
    segs = [_segmentation(provenance, number, one) for number, one in enumerate(outlined, start=1)]
    located = [(finding, one.loaded.source) for one in outlined for finding in one.findings]
    objects = [("seg", seg) for seg in segs]
    objects.append(
        ("report", build_report(provenance, [*evidence, *(seg.dataset for seg in segs)], located))
    )
    # Outlines share a key image. Heat maps would blur into each other.
    shown = [(one, one.findings) for one in outlined]
    shown += [(one, [finding]) for one in examined for finding in one.findings if finding.kind]
    pictures = [_draw(result, *pair) for pair in shown]
    for number, ((one, findings), picture) in enumerate(zip(shown, pictures, strict=True), start=1):
        header = one.loaded.source.instances[0].header
        image = key_image(picture, result, findings)
        orientation = None if picture.assumed else picture.orientation
        objects.append(
            ("key-image", build_key_image(provenance, number, header, image, orientation))
        )
    if not summary:
        return objects, None
    first = shown[0][0] if shown else examined[0]
    picture = pictures[0] if outlined else _draw(result, first, first.findings[:AREAS_NAMED])
    return [*objects, ("summary", build_summary(provenance, summary, picture))], picture


def _segmentation(provenance: Provenance, number: int, one: Examined) -> Written:
    source, found = one.loaded.source, one.found
    if one.census:
        return build_slide_segmentation(
            provenance, number, source, one.findings[0], one.census.marks
        )
    return build_segmentation(provenance, number, source, one.findings, found.labels, found.parts)


def _draw(result: Result, one: Examined, findings: Sequence[Finding]) -> Picture:
    knowledge, source, found = knowledge_of(result), one.loaded.source, one.found
    voxels, affine = one.loaded.image.voxels, one.loaded.image.affine
    if one.census:
        field = one.census.shown[0]
        return Picture(draw_field(field.colors, field.labels[0]), side=source.side)
    if knowledge.upright:
        return draw_slice(voxels, found.labels, affine, findings)
    if not knowledge.classes:
        return Picture(draw_view(voxels, found.labels, affine, findings), side=source.side)
    image = draw_heat(voxels[0], _heat(one, findings), affine)
    return Picture(image, source.orientation or USUAL_ORIENTATION, assumed=not source.orientation)


def _heat(one: Examined, findings: Sequence[Finding]) -> NDArray[np.uint8]:
    maps = [one.found.labels[0], *(one.found.heat[str(each.kind)] for each in findings)]
    return np.asarray(np.max(maps, axis=0))


def console_views(result: Result, one: Examined) -> list[View]:
    knowledge, image, found = knowledge_of(result), one.loaded.image, one.found
    heat = _heat(one, one.findings)[None] if knowledge.classes else None
    view = View(
        one.loaded.source.title,
        image.voxels,
        image.affine,
        found.labels,
        found.uncertainty if heat is None else heat,
        UNCERTAINTY if heat is None else "Heat map",
        one.findings,
        knowledge.upright,
        one.loaded.source.orientation,
    )
    return _slide_views(view, one.census) if one.census else [view]


def _slide_views(whole: View, census: Census) -> list[View]:
    """Some of its fields, and where they lie."""
    alone, views = len(census.survey.boxes) == 1, []
    frames = np.zeros_like(whole.voxels[:1], np.uint8)
    for one in census.shown:
        place = f", from row {one.box[0].start:,} and column {one.box[1].start:,}"
        view = replace(whole, voxels=one.colors, labels=one.labels, tint=one.uncertainty)
        views.append(view if alone else replace(view, title=whole.title + place))
        frames[0][within(one.box, census.survey.slide.level.shape, frames[0])][1:-1, 1:-1] = 1
    title = f"{whole.title}, with those fields framed"
    return views if alone else [*views, replace(whole, title=title, labels=frames, tint=None)]
