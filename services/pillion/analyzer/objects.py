"""The DICOM objects of one result."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from pillion.analyzer.findings import Examined
from pillion.dicom.documents import build_key_image, build_summary
from pillion.dicom.provenance import Provenance, Written
from pillion.dicom.segmentation import build_segmentation
from pillion.dicom.structured_report import build_report
from pillion.reports.key_image import key_image
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import Picture, draw_heat, draw_slice, draw_view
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
    outlined = [one for one in examined if any(finding.extent for finding in one.findings)]
    segs = [
        build_segmentation(
            provenance, number, one.loaded.source, one.findings, one.found.labels, one.found.parts
        )
        for number, one in enumerate(outlined, start=1)
    ]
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


def _draw(result: Result, one: Examined, findings: Sequence[Finding]) -> Picture:
    knowledge, source, found = knowledge_of(result), one.loaded.source, one.found
    voxels, affine = one.loaded.image.voxels, one.loaded.image.affine
    if knowledge.upright:
        return draw_slice(voxels, found.labels, affine, findings)
    if not knowledge.classes:
        return Picture(draw_view(voxels, found.labels, affine, findings), side=source.side)
    image = draw_heat(voxels[0], _heat(one, findings), affine)
    return Picture(image, source.orientation or USUAL_ORIENTATION, assumed=not source.orientation)


def _heat(one: Examined, findings: Sequence[Finding]) -> NDArray[np.uint8]:
    maps = [one.found.labels[0], *(one.found.heat[str(each.kind)] for each in findings)]
    return np.asarray(np.max(maps, axis=0))


def console_view(result: Result, one: Examined) -> View:
    knowledge, image, found = knowledge_of(result), one.loaded.image, one.found
    heat = _heat(one, one.findings)[None] if knowledge.classes else None
    return View(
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
