"""From a route to a result and its DICOM objects. The service and the batch command share it."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from pydicom import Dataset

from pillion.analyzer.findings import Examined, interpret
from pillion.analyzer.inputs import Inputs, load, series_uids
from pillion.analyzer.routing.routes import Route
from pillion.analyzer.worker_client import Request, WorkerClient
from pillion.dicom.documents import build_key_image, build_summary
from pillion.dicom.identity import identity, printed_name, read_date
from pillion.dicom.instances import text
from pillion.dicom.provenance import Predecessor, Provenance
from pillion.dicom.segmentation import build_segmentation
from pillion.dicom.structured_report import build_report
from pillion.metrics import STAGE_SECONDS
from pillion.reports.picture import Picture, draw_slice, draw_view, key_image
from pillion.reports.result import Outcome, Result
from pillion.reports.summary_pdf import Addressee, render_summary

KINDS = ("seg", "report", "key-image", "summary")  # in the order of delivery


@dataclass(frozen=True)
class Output:
    result: Result
    objects: Sequence[tuple[str, Dataset]] = ()  # each with its kind
    inputs: str = ""  # a digest that changes when, and only when, the result could


class UnchangedError(Exception):
    """The standing result was made from these same inputs."""


def analyze(
    route: Route,
    worker: WorkerClient,
    study: str,
    standing: str | None = None,
    replaces: Predecessor | None = None,
) -> Output:
    """`standing` is the `inputs` of this analysis's current result, and `replaces` its SR."""
    for candidate in (route, *route.fallbacks):
        inputs = load(candidate)
        if inputs.digest == standing:
            raise UnchangedError
        result, examined = _infer(inputs, worker, study)
        if result.outcome is not Outcome.DECLINED:
            break

    evidence = [instance.header for instance in inputs.route.instances]
    if not (route.analysis and text(evidence[0], "StudyInstanceUID") and all(result.series_uids)):
        return Output(result, (), inputs.digest)
    with STAGE_SECONDS.labels("write").time():
        provenance = Provenance(result, inputs.digest, identity(evidence[0]), replaces)
        return Output(result, _objects(provenance, evidence, examined), inputs.digest)


def encode(dataset: Dataset) -> bytes:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _infer(inputs: Inputs, worker: WorkerClient, study: str) -> tuple[Result, list[Examined]]:
    route, answers = inputs.route, []
    for one in inputs.loaded:
        request = Request(
            str(route.analysis),
            study,
            one.image,
            one.source.spacing is not None,
            one.companions,
            route.model,
            route.min_score,
        )
        with STAGE_SECONDS.labels("inference").time():
            answers.append((one, worker.analyze(request)))
    declined = Result(
        route.analysis,
        Outcome.DECLINED,
        series_uids(route),
        reason=route.reason,
        notes=tuple(route.notes),
    )
    return interpret(declined, answers)


def _objects(
    provenance: Provenance, evidence: list[Dataset], examined: Sequence[Examined]
) -> list[tuple[str, Dataset]]:
    result = provenance.result
    marked = [one for one in examined if one.findings]
    pictures = [_draw(one) for one in marked or examined[:1]]
    segs = [
        build_segmentation(
            provenance, number, one.loaded.source, one.findings, one.found.labels, one.found.parts
        )
        for number, one in enumerate(marked, start=1)
    ]
    located = [(finding, one.loaded.source) for one in marked for finding in one.findings]
    objects = [("seg", seg) for seg in segs]
    objects.append(("report", build_report(provenance, [*evidence, *segs], located)))
    for number, (one, picture) in enumerate(zip(marked, pictures, strict=False), start=1):
        image = key_image(picture, result, one.findings)
        header = one.loaded.source.instances[0].header
        key = build_key_image(provenance, number, header, image, picture.orientation)
        objects.append(("key-image", key))
    if pictures:
        patient = provenance.identity
        addressee = Addressee(
            printed_name(patient), text(patient, "PatientID"), read_date(patient, "StudyDate")
        )
        pdf = render_summary(result, pictures[0], addressee, provenance.revision)
        objects.append(("summary", build_summary(provenance, pdf)))
    return objects


def _draw(one: Examined) -> Picture:
    image = one.loaded.image
    # A head is turned the way radiologists hang it. A tomosynthesis, which has a view, is not.
    draw = draw_slice if one.loaded.source.stack and not one.loaded.source.view else draw_view
    return draw(image.voxels, one.found.labels, image.affine, one.findings)
