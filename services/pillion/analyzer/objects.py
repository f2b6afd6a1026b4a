"""The DICOM objects of one result."""

from collections.abc import Sequence

import numpy as np
from pydicom import Dataset

from pillion.analyzer.findings import Examined
from pillion.dicom.documents import build_key_image, build_summary
from pillion.dicom.identity import printed_names, read_date
from pillion.dicom.instances import text
from pillion.dicom.provenance import Provenance, Written
from pillion.dicom.segmentation import build_segmentation
from pillion.dicom.structured_report import build_report
from pillion.reports.key_image import key_image
from pillion.reports.knowledge import knowledge_of
from pillion.reports.picture import Picture, draw_heat, draw_slice, draw_view
from pillion.reports.result import Finding, Result
from pillion.reports.summary import AREAS_NAMED, Summary
from pillion.reports.summary_pdf import Addressee, render_summary

KINDS = ("seg", "report", "key-image", "summary")  # in the order of delivery
USUAL_ORIENTATION = ("L", "F")


def build_objects(
    provenance: Provenance,
    evidence: list[Dataset],
    examined: Sequence[Examined],
    summary: Summary | None,
) -> list[tuple[str, Written]]:
    """Each with its kind."""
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
    if summary:
        first, patient = shown[0][0] if shown else examined[0], provenance.identity
        picture = pictures[0] if outlined else _draw(result, first, first.findings[:AREAS_NAMED])
        addressee = Addressee(
            printed_names(patient), text(patient, "PatientID"), read_date(patient, "StudyDate")
        )
        pdf = render_summary(summary, picture, addressee, provenance.revision)
        objects.append(("summary", build_summary(provenance, summary.page.title, pdf)))
    return objects


def _draw(result: Result, one: Examined, findings: Sequence[Finding]) -> Picture:
    knowledge, source, found = knowledge_of(result), one.loaded.source, one.found
    voxels, affine = one.loaded.image.voxels, one.loaded.image.affine
    if knowledge.upright:
        return draw_slice(voxels, found.labels, affine, findings)
    if not knowledge.classes:
        return Picture(draw_view(voxels, found.labels, affine, findings), side=source.side)
    heat = np.max([found.labels[0], *(found.heat[str(each.kind)] for each in findings)], axis=0)
    image = draw_heat(voxels[0], heat, affine)
    return Picture(image, source.orientation or USUAL_ORIENTATION, assumed=not source.orientation)
