"""A draft SR as its reviewer signed it."""

import copy

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes

from pillion.dicom.provenance import Provenance, Written
from pillion.dicom.structured_report import QUALITATIVE_EVALUATIONS, TEXT_REPORT, text_items
from pillion.reports.result import Verdict
from pillion.reports.text import Sections


def build_verified_report(
    provenance: Provenance, draft: Dataset, sections: Sections, organization: str
) -> Written:
    """Measurements and evidence stay the draft's own. A rejection keeps no finding."""
    review, replaces, report = provenance.result.review, provenance.replaces, copy.deepcopy(draft)
    assert review and replaces
    accepted = review.verdict is Verdict.ACCEPTED
    own = provenance.arguments("report", "report: verified" if accepted else "report: rejected")
    report.SOPInstanceUID = report.file_meta.MediaStorageSOPInstanceUID = own["sop_instance_uid"]
    report.SeriesInstanceUID = own["series_instance_uid"]
    report.SeriesNumber, report.SeriesDescription = own["series_number"], own["series_description"]
    report.ContentDate = report.InstanceCreationDate = f"{review.at:%Y%m%d}"
    report.ContentTime = report.InstanceCreationTime = f"{review.at:%H%M%S}"

    content = list(report.ContentSequence)
    evaluations = next(one for one in content if _is(one, QUALITATIVE_EVALUATIONS.value))
    vouched = accepted and not review.edited  # an edit may deny what a code would go on asserting
    coded = [one for one in evaluations.ContentSequence if vouched and one.ValueType != "TEXT"]
    evaluations.ContentSequence = [*text_items(provenance, sections), *coded]
    if not accepted:
        content = [one for one in content if not _is(one, codes.DCM.ImagingMeasurements.value)]
        report.ConceptNameCodeSequence = [sr.CodedConcept.from_code(TEXT_REPORT)]
    name = f"{review.reviewer}^"[:64]  # a name of one part would be read as an old form
    person = sr.ObserverContext(codes.DCM.Person, sr.PersonObserverIdentifyingAttributes(name))
    place = next(n for n, one in enumerate(content) if _is(one, codes.DCM.ProcedureReported.value))
    report.ContentSequence = [*content[:place], *person, *content[place:]]

    observer = Dataset()
    observer.VerifyingObserverName = name
    observer.VerifyingOrganization = " ".join(organization.replace("\\", "/").split())[:64]
    observer.VerificationDateTime = f"{review.at:%Y%m%d%H%M%S%z}"
    observer.VerifyingObserverIdentificationCodeSequence = []
    report.VerifyingObserverSequence = [observer]
    report.VerificationFlag, report.PreliminaryFlag = "VERIFIED", "FINAL"

    study, series, instance = Dataset(), Dataset(), Dataset()
    instance.ReferencedSOPClassUID = draft.SOPClassUID
    instance.ReferencedSOPInstanceUID = replaces.sop_uid
    series.SeriesInstanceUID = replaces.series_uid or draft.SeriesInstanceUID
    series.ReferencedSOPSequence = [instance]
    study.StudyInstanceUID, study.ReferencedSeriesSequence = draft.StudyInstanceUID, [series]
    report.PredecessorDocumentsSequence = [study]
    return provenance.sign(report)


def _is(item: Dataset, code: str) -> bool:
    return bool(item.ConceptNameCodeSequence[0].CodeValue == code)
