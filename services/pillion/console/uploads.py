"""The drop zone. A page sends a folder's files one by one, and each is kept like any image."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from pillion import metrics
from pillion.config.peers import CONSOLE, CONSOLE_ONLY
from pillion.console.access import Uploader, Visitor
from pillion.console.rendering import render
from pillion.dicom.instances import from_senders
from pillion.intake import Intake

LEAST_WAIT_SECONDS = 3.0  # a page holds no association that would say that more is coming
ONE_UPLOAD_SECONDS = 300

router = APIRouter()


@router.get("/upload")
def page(request: Request, visitor: Uploader) -> Response:
    return render(request, "upload")


@router.put("/upload")
async def upload(request: Request, visitor: Uploader, send: bool = False) -> dict[str, str | None]:
    megabytes = visitor.site.settings.max_object_mb
    if not 0 <= int(request.headers.get("Content-Length", -1)) <= megabytes * 2**20:
        raise HTTPException(413, f"larger than the limit of {megabytes} MB")
    return {"study": await run_in_threadpool(_keep, visitor, await request.body(), send)}


def _keep(visitor: Visitor, data: bytes, send: bool) -> str | None:
    site, settings = visitor.site, visitor.site.settings
    called = settings.ae_title if send else CONSOLE_ONLY
    data = from_senders(data, (CONSOLE, called), settings.max_object_mb * 2**20)
    intake = Intake(settings, site.ledger.images, site.store)
    if study := intake.keep(data, max(settings.quiet_seconds, LEAST_WAIT_SECONDS)):
        metrics.RECEIVED_BYTES.inc(len(data))
        site.ledger.audit.record_once(visitor.entry("upload", study), ONE_UPLOAD_SECONDS)
    return study
