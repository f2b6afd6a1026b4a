"""From a route to a result and its DICOM objects. The service and the batch command share it."""

import hashlib
from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from pillion.analyzer.routing import Route, unusable
from pillion.analyzer.worker_client import Declined, Segmentation, WorkerClient
from pillion.dicom.documents import build_key_image, build_summary
from pillion.dicom.identity import identity, patient_key, printed_name, read_date
from pillion.dicom.instances import text
from pillion.dicom.provenance import Predecessor, Provenance
from pillion.dicom.segmentation import build_segmentation
from pillion.dicom.structured_report import build_report
from pillion.dicom.volume import Stack, UnusableSeriesError
from pillion.metrics import STAGE_SECONDS
from pillion.reports.knowledge import knowledge_for
from pillion.reports.measurements import measure
from pillion.reports.picture import draw_slice, key_image
from pillion.reports.result import Outcome, Result
from pillion.reports.summary_pdf import Addressee, render_summary
from pillion.reports.text import SUMMARIZED

KINDS = ("seg", "report", "key-image", "summary")  # in the order of delivery


@dataclass(frozen=True)
class Inputs:
    route: Route
    voxels: NDArray[np.float32] | None
    digest: str  # changes when, and only when, the result could


@dataclass(frozen=True)
class Output:
    result: Result
    objects: dict[str, Dataset]  # by kind


@STAGE_SECONDS.labels("decode").time()
def load(route: Route) -> Inputs:
    voxels = None
    if route.stack:
        try:
            voxels = route.stack.decode()
        except UnusableSeriesError as error:
            route = replace(route, stack=None, reason=unusable(route.series, error))
    # Values, not bytes: a PACS may send the same image again in another transfer syntax.
    first = route.series[0]
    sop_uids = sorted(instance.sop_uid for instance in route.series)
    facts = (route.analysis, route.reason, first.study_uid, patient_key(first.header), sop_uids)
    digest = hashlib.sha256(repr((facts, _series_uids(route))).encode())
    if route.stack and voxels is not None:
        digest.update((route.stack.affine.round(3) + 0.0).tobytes())  # adding 0 turns -0 into 0
        digest.update(voxels.data)
    return Inputs(route, voxels, digest.hexdigest())


def analyze(
    inputs: Inputs, worker: WorkerClient, study: str, replaces: Predecessor | None = None
) -> Output:
    route, voxels = inputs.route, inputs.voxels
    result = Result(route.analysis, Outcome.DECLINED, _series_uids(route), reason=route.reason)
    labels = None
    if route.analysis and route.stack and voxels is not None:
        with STAGE_SECONDS.labels("inference").time():
            answer = worker.analyze(route.analysis, study, voxels, route.stack.affine)
        if isinstance(answer, Declined):
            result = replace(
                result, model=answer.model, reason=unusable(route.series, answer.reason)
            )
        else:
            result, labels = _interpret(result, answer, route.stack), answer.labels

    source = route.series[0].header
    if not (route.analysis and text(source, "StudyInstanceUID") and all(result.series_uids)):
        return Output(result, {})
    with STAGE_SECONDS.labels("write").time():
        provenance = Provenance(result, inputs.digest, identity(source), replaces)
        return Output(result, _objects(provenance, inputs, labels))


def encode(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _series_uids(route: Route) -> tuple[str, ...]:
    return tuple(sorted({text(one.header, "SeriesInstanceUID") for one in route.series}))


def _interpret(result: Result, found: Segmentation, stack: Stack) -> Result:
    result = replace(result, model=found.model, quality=found.quality)
    if not found.reliable:
        reason = "repeated runs of the model disagreed, or it marked too many areas"
        return replace(result, outcome=Outcome.UNRELIABLE, reason=reason)
    findings = tuple(
        measure(
            found.labels == number,
            stack.affine,
            number=number,
            label=knowledge_for(str(result.analysis)).label,
            score=lesion.score,
            left_share=lesion.left_share,
        )
        for number, lesion in enumerate(found.lesions, start=1)
    )
    outcome = Outcome.FINDINGS if findings else Outcome.NOTHING_FOUND
    return replace(result, outcome=outcome, findings=findings)


def _objects(
    provenance: Provenance, inputs: Inputs, labels: NDArray[np.uint8] | None
) -> dict[str, Dataset]:
    result, stack, voxels = provenance.result, inputs.route.stack, inputs.voxels
    evidence = [instance.header for instance in inputs.route.series]
    objects = {}
    if result.outcome in SUMMARIZED:
        assert stack is not None and voxels is not None and labels is not None
        picture = draw_slice(voxels, labels, stack.affine, result)
        patient = provenance.identity
        addressee = Addressee(
            printed_name(patient), patient.PatientID, read_date(patient, "StudyDate")
        )
        pdf = render_summary(result, picture, addressee, provenance.revision)
        objects["summary"] = build_summary(provenance, pdf)
        if result.findings:
            objects["seg"] = build_segmentation(provenance, stack, labels > 0)
            orientation = (picture.right, picture.bottom)
            objects["key-image"] = build_key_image(
                provenance, key_image(picture, result), orientation
            )
            evidence.append(objects["seg"])
    objects["report"] = build_report(provenance, evidence, stack.frames if stack else [])
    return {kind: objects[kind] for kind in KINDS if kind in objects}
