"""The result as a TID 1500 measurement report."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code
from pydicom.uid import Comprehensive3DSRStorage

from pillion.dicom.provenance import MANUFACTURER, Predecessor, Provenance, Written
from pillion.dicom.sources import Source
from pillion.reports.knowledge import knowledge_of
from pillion.reports.result import Axis, Extent, Finding, Outcome, Side
from pillion.reports.text import Sections, report_sections

_LATERALITY: dict[Side | None, Code] = {
    Side.LEFT: codes.SCT.Left,
    Side.RIGHT: codes.SCT.Right,
    Side.BILATERAL: codes.SCT.Bilateral,
}
_DESCRIPTIONS = {
    Outcome.FINDINGS: "report",
    Outcome.NOTHING_FOUND: "report: nothing marked",
    Outcome.UNRELIABLE: "report: unreliable",
    Outcome.DECLINED: "report: not analyzed",
}
_SECTIONS = {"Findings": codes.DCM.Finding, "Impression": codes.DCM.Impression}
TEXT_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_MILLILITRE = Code("ml", "UCUM", "ml")
_MILLIMETRE = Code("mm", "UCUM", "mm")
_PIXELS = Code("{pixels}", "UCUM", "pixels")
_CONTAINS = sr.RelationshipTypeValues.CONTAINS


def build_report(
    provenance: Provenance, evidence: Sequence[Dataset], located: Sequence[tuple[Finding, Source]]
) -> Written:
    """`located` has each outlined finding with its source; `evidence` is every object to list."""
    result, replaces = provenance.result, provenance.replaces
    # OHIF draws only coordinates under the usual title, and shows the text under any other.
    drawn = any(finding.extent for finding, _ in located)
    title = codes.DCM.ImagingMeasurementReport if drawn else TEXT_REPORT
    root = sr.ContainerContentItem(title, template_id="1500")
    device = sr.DeviceObserverIdentifyingAttributes(
        provenance.device_uid, MANUFACTURER, MANUFACTURER, result.model
    )
    knowledge = knowledge_of(result)
    content = [
        *sr.LanguageOfContentItemAndDescendants(sr.templates.DEFAULT_LANGUAGE),
        *sr.ObserverContext(codes.DCM.Device, device),
        sr.CodeContentItem(codes.DCM.ProcedureReported, knowledge.procedure, "HAS CONCEPT MOD"),
    ]
    if groups := [_group(provenance, *pair) for pair in located]:
        content.append(_container(codes.DCM.ImagingMeasurements, groups))
    texts = text_items(provenance, report_sections(result))
    coded = [
        sr.CodeContentItem(codes.DCM.Finding, knowledge.classes[finding.kind].code, _CONTAINS)
        for finding in result.findings
        if finding.kind
    ]
    content.append(_container(QUALITATIVE_EVALUATIONS, [*texts, *coded]))
    root.ContentSequence = sr.ContentSequence(content)

    report = sr.Comprehensive3DSR(
        evidence=[_evidence(provenance, dataset) for dataset in evidence],
        content=root,
        is_complete=True,
        previous_versions=_previous(provenance, replaces),
        **provenance.arguments("report", _DESCRIPTIONS[result.outcome]),
    )
    return provenance.sign(report)


def text_items(provenance: Provenance, sections: Sections) -> list[sr.ContentItem]:
    if replaces := provenance.replaces:
        beside = "" if provenance.result.review else " and the results beside it"
        sections = [*sections, ("", f"Replaces the report {replaces.sop_uid}{beside}.")]
    return [
        sr.TextContentItem(_SECTIONS.get(heading, codes.DCM.Comment), text, _CONTAINS)
        for heading, text in sections
    ]


def _group(provenance: Provenance, finding: Finding, source: Source) -> sr.ContentItem:
    knowledge = knowledge_of(provenance.result)
    measurements = _sizes(finding.extent, source) if finding.extent else []
    headers = [] if finding.extent else [one.header for one in source.instances]
    images = [sr.SourceImageForMeasurementGroup(h.SOPClassUID, h.SOPInstanceUID) for h in headers]
    for name, value in finding.measures.items():
        known = knowledge.measures[name]
        measurements.append(sr.Measurement(known.code, value, known.unit))
    # OHIF cannot open a report with a group that lacks coordinates, so the axes carry them.
    group = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(
            provenance.uid(f"lesion {finding.number}"), f"{finding.label} {finding.number}"
        ),
        finding_type=knowledge.finding,
        algorithm_id=sr.AlgorithmIdentification(MANUFACTURER, str(provenance.result.model)),
        finding_sites=[sr.FindingSite(knowledge.anatomy, _LATERALITY.get(finding.side))],
        measurements=measurements,
        source_images=images or None,
    )
    return cast(sr.ContentItem, group[0])


def _sizes(extent: Extent, source: Source) -> list[sr.Measurement]:
    frame = source.planes[extent.slice]
    image = sr.SourceImageForRegion(
        frame.instance.header.SOPClassUID,
        frame.instance.sop_uid,
        [frame.number] if frame.number else None,
    )

    def length(name: Code, axis: Axis) -> sr.Measurement:
        # DICOM counts column then row, from the corner of the first pixel.
        ends = np.array([source.to_plane(end) for end in axis.ends])[:, ::-1] + 0.5
        line = sr.CoordinatesForMeasurement(sr.GraphicTypeValues.POLYLINE, ends, image)
        if axis.length_mm is None:
            pixels = round(float(np.linalg.norm(ends[1] - ends[0])))
            return sr.Measurement(name, pixels, _PIXELS, referenced_coordinates=[line])
        return sr.Measurement(name, axis.length_mm, _MILLIMETRE, referenced_coordinates=[line])

    sizes = [
        length(codes.SCT.LongAxis, extent.long_axis),
        length(codes.SCT.ShortAxis, extent.short_axis),
    ]
    if extent.volume_ml is not None:
        sizes.append(sr.Measurement(codes.SCT.Volume, extent.volume_ml, _MILLILITRE))
    return sizes


def _container(name: Code, items: Sequence[sr.ContentItem]) -> sr.ContentItem:
    container = sr.ContainerContentItem(name, relationship_type=_CONTAINS)
    container.ContentSequence = sr.ContentSequence(items)
    return container


def _evidence(provenance: Provenance, source: Dataset) -> Dataset:
    return _stub(provenance, source.SOPClassUID, source.SeriesInstanceUID, source.SOPInstanceUID)


def _previous(provenance: Provenance, replaced: Predecessor | None) -> list[Dataset] | None:
    if not replaced or not replaced.series_uid:
        return None
    return [_stub(provenance, Comprehensive3DSRStorage, replaced.series_uid, replaced.sop_uid)]


def _stub(provenance: Provenance, sop_class: str, series: str, instance: str) -> Dataset:
    """As much of an object as highdicom needs to refer to it, with the clean identity."""
    stub = Dataset()
    stub.update(provenance.identity)
    stub.SOPClassUID, stub.SeriesInstanceUID, stub.SOPInstanceUID = sop_class, series, instance
    return stub
