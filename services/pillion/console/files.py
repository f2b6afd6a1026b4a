"""A result's slices, its summary and its DICOM objects."""

from functools import partial
from io import BytesIO
from typing import Any, Literal
from zipfile import ZipFile

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import Row

from pillion.console.access import Clinician, Right
from pillion.console.fields import Number
from pillion.console.views import Opened
from pillion.dicom.documents import summary_pdf
from pillion.dicom.instances import read_instance
from pillion.reports import preview
from pillion.reports.result import Verdict
from pillion.state.results import StoredObject, released

ONE_LOOK_SECONDS = 300  # scrolling through a series is one entry in the audit log
GONE = "The study's files have been deleted after the retention time."

router = APIRouter(prefix="/studies/{name}/results/{number}")


@router.get("/views/{view}/{place}/{layer}")
def slice_layer(
    visitor: Clinician,
    name: str,
    number: Number,
    view: Number,
    place: Number,
    layer: Literal["image", "outline", "tint"],
) -> Response:
    opened = Opened(name, visitor)
    shown = visitor.site.preview(_key(opened, number, preview.FILE))
    entry = visitor.entry("view images", opened.study.id)
    visitor.site.ledger.audit.record_once(entry, ONE_LOOK_SECONDS)
    try:
        if layer == "outline":
            return Response(shown.outline(view, place), media_type="image/svg+xml")
        if layer == "tint":
            return Response(shown.read(f"{view}/{place}-tint.png"), media_type="image/png")
        return Response(shown.read(f"{view}/{place}.jpg"), media_type="image/jpeg")
    except KeyError:
        raise HTTPException(404, "There is no such slice.") from None


@router.get("/summary.pdf")
def summary(visitor: Clinician, name: str, number: Number) -> Response:
    opened = Opened(name, visitor)
    result = opened.result(number)
    own = [one for one in _current(opened, result) if one.kind == "summary"]
    if not own or result.verdict == Verdict.REJECTED:
        raise HTTPException(404, "This result has no summary.")
    document = read_instance(partial(visitor.site.store.get, own[-1].key)).header
    visitor.record("export summary", opened.study.id)
    return Response(summary_pdf(document), media_type="application/pdf")


@router.get("/dicom.zip")
def objects(visitor: Clinician, name: str, number: Number) -> Response:
    opened = Opened(name, visitor)
    with ZipFile(file := BytesIO(), "w") as archive:
        for place, one in enumerate(_current(opened, opened.result(number)), start=1):
            archive.writestr(f"{place}-{one.kind}.dcm", visitor.site.store.get(one.key))
    visitor.record("export objects", opened.study.id)
    return download(file.getvalue(), f"{opened.study.id}.zip", "application/zip")


@router.get("/files/{file}")
def table(visitor: Clinician, name: str, number: Number, file: str) -> Response:
    opened = Opened(name, visitor)
    data = visitor.site.store.get(_key(opened, number, file))
    visitor.record("export file", opened.study.id, file)
    return download(data, file, "text/csv" if file.endswith(".csv") else "application/zip")


def download(data: bytes, name: str, kind: str) -> Response:
    return Response(data, 200, {"Content-Disposition": f'attachment; filename="{name}"'}, kind)


def _key(opened: Opened, number: int, file: str) -> str:
    if (result := opened.result(number)).files is None:
        raise HTTPException(410, GONE)
    if not (key := opened.files(result).get(file)):
        raise HTTPException(404, "This result has no such file.")
    return key


def _current(opened: Opened, result: Row[Any]) -> list[StoredObject]:
    """Drafts only for those who may see them."""
    rows = [one for one in opened.details.objects if one.result == result.number]
    if not all(one.key for one in rows):
        raise HTTPException(410, GONE)
    own = [StoredObject(one.sop_uid, one.kind, one.key) for one in rows]
    return own if opened.visitor.may(Right.DRAFTS) else released(own)
