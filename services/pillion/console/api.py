"""The JSON API. A token may do what its account may."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Request, Response

from pillion.console import spreadsheets
from pillion.console.access import Operator, SignedIn, Visitor
from pillion.console.fields import Filtered
from pillion.console.rendering import render
from pillion.console.views import FullStudyView, Opened, StudyPage, list_studies

Uid = Annotated[str, Path(description="The Study Instance UID, or the study's `id`")]

router = APIRouter(prefix="/api")
router.get("/measurements.csv", response_class=Response)(spreadsheets.measurements)


@router.get("/studies")
def studies(visitor: SignedIn, filters: Filtered) -> StudyPage:
    """The studies that fit every filter, the latest first."""
    found = list_studies(filters, visitor)
    visitor.record("view list", detail=filters.model_dump_json(exclude_defaults=True))
    return found


@router.get("/studies/{uid}")
def study(visitor: SignedIn, uid: Uid) -> FullStudyView:
    """One study, with its reports, summaries, timeline and comments."""
    view = Opened(uid, visitor).view()
    visitor.record("view study", view.id)
    return view


@router.post("/studies/{uid}/retry", status_code=202)
def retry(visitor: Operator, uid: Uid) -> FullStudyView:
    """Run a study again, and offer its refused results again. What succeeded stands."""
    return study(visitor, queue_again(uid, visitor))


def queue_again(name: str, visitor: Visitor) -> str:
    """Gives the study's id."""
    study: str = Opened(name, visitor).study.id
    visitor.record("retry", study)
    if not visitor.site.ledger.jobs.retry(study):
        raise HTTPException(410, "Its files have been deleted. Send it from the PACS again.")
    return study


@router.get("/openapi.json", include_in_schema=False)
def description(request: Request, visitor: SignedIn) -> dict[str, Any]:
    return dict(request.app.openapi())


@router.get("", include_in_schema=False)
@router.get("/", include_in_schema=False)
def index(request: Request, visitor: SignedIn) -> Response:
    return render(request, "api", paths=request.app.openapi()["paths"])


@router.get("/{rest:path}", include_in_schema=False)
def unknown(visitor: SignedIn) -> None:
    raise HTTPException(404, "There is no such address; /api/ lists them.")
