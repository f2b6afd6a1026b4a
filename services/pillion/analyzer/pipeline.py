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
from pillion.dicom.identity import filing_details, identity, printed_name, read_date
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
class Output:
    result: Result
    objects: dict[str, Dataset]  # by kind
    inputs: str = ""  # a digest that changes when, and only when, the result could


@dataclass(frozen=True)
class _Inputs:
    route: Route
    voxels: NDArray[np.float32] | None
    digest: str


class UnchangedError(Exception):
    """The standing result was made from these same inputs."""


def analyze(
    route: Route,
    worker: WorkerClient,
    study: str,
    standing: str | None = None,
    replaces: Predecessor | None = None,
) -> Output:
    """`standing` is the `inputs` of the study's current result, and `replaces` its SR."""
    for candidate in (route, *route.fallbacks):
        inputs = _load(candidate)
        if inputs.digest == standing:
            raise UnchangedError
        result, labels = _infer(inputs, worker, study)
        if result.outcome is not Outcome.DECLINED:
            break

    source = inputs.route.series[0].header
    if not (route.analysis and text(source, "StudyInstanceUID") and all(result.series_uids)):
        return Output(result, {}, inputs.digest)
    with STAGE_SECONDS.labels("write").time():
        provenance = Provenance(result, inputs.digest, identity(source), replaces)
        return Output(result, _objects(provenance, inputs, labels), inputs.digest)


@STAGE_SECONDS.labels("decode").time()
def _load(route: Route) -> _Inputs:
    voxels = None
    if route.stack:
        try:
            voxels = route.stack.decode()
        except UnusableSeriesError as error:
            route = replace(route, stack=None, reason=unusable(route.series, error))
    # Values, not bytes: a PACS may send the same image again in another transfer syntax.
    uids = (_series_uids(route), sorted(instance.sop_uid for instance in route.series))
    facts = (route.analysis, route.reason, filing_details(route.series[0].header), uids)
    digest = hashlib.sha256(repr(facts).encode())
    if route.stack and voxels is not None:
        digest.update((route.stack.affine.round(3) + 0.0).tobytes())  # adding 0 turns -0 into 0
        digest.update(voxels.data)
    return _Inputs(route, voxels, digest.hexdigest())


def _infer(
    inputs: _Inputs, worker: WorkerClient, study: str
) -> tuple[Result, NDArray[np.uint8] | None]:
    route, voxels = inputs.route, inputs.voxels
    declined = Result(route.analysis, Outcome.DECLINED, _series_uids(route), reason=route.reason)
    if route.analysis is None or route.stack is None or voxels is None:
        return declined, None
    with STAGE_SECONDS.labels("inference").time():
        answer = worker.analyze(route.analysis, study, voxels, route.stack.affine)
    if isinstance(answer, Declined):
        reason = unusable(route.series, answer.reason)
        return replace(declined, model=answer.model, reason=reason), None
    return _interpret(declined, answer, route.stack), answer.labels


def encode(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _series_uids(route: Route) -> tuple[str, ...]:
    return tuple(sorted({text(one.header, "SeriesInstanceUID") for one in route.series}))


def _interpret(result: Result, found: Segmentation, stack: Stack) -> Result:
    result = replace(result, model=found.model, quality=found.quality)
    if found.doubt:
        return replace(result, outcome=Outcome.UNRELIABLE, reason=found.doubt)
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
    provenance: Provenance, inputs: _Inputs, labels: NDArray[np.uint8] | None
) -> dict[str, Dataset]:
    result, stack, voxels = provenance.result, inputs.route.stack, inputs.voxels
    evidence = [instance.header for instance in inputs.route.series]
    objects = {}
    if result.outcome in SUMMARIZED:
        assert stack is not None and voxels is not None and labels is not None
        picture = draw_slice(voxels, labels, stack.affine, result)
        patient = provenance.identity
        addressee = Addressee(
            printed_name(patient), text(patient, "PatientID"), read_date(patient, "StudyDate")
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
