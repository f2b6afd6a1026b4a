"""The list of studies, and one study's page."""

import hashlib
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from sqlalchemy import Row

from pillion.console.access import (
    REFRESH_HEADER,
    RIGHTS,
    Operator,
    Reviewer,
    Right,
    SignedIn,
    Visitor,
)
from pillion.console.api import queue_again
from pillion.console.fields import Filtered, Filters, Line
from pillion.console.rendering import redirect, render
from pillion.console.views import FullStudyView, Opened, StudyView, list_studies
from pillion.reports import knowledge, preview
from pillion.reports.result import Outcome
from pillion.reports.text import EDITABLE, RULES
from pillion.state.outages import OutageError
from pillion.state.search import WAITING, Query
from pillion.state.store import MissingFileError

OTHER_STUDIES = 5

router = APIRouter()


@router.get("/")
def studies(request: Request, visitor: SignedIn, filters: Filtered) -> Response:
    found = list_studies(filters, visitor)
    stamp = _stamp(found.model_dump_json())
    if request.headers.get(REFRESH_HEADER) == stamp:
        return Response(status_code=204)
    visitor.record("view list", detail=filters.model_dump_json(exclude_defaults=True))
    choices: dict[str, Any] = {"analyses": knowledge.analyses(), "outcomes": list(Outcome)}
    return render(request, "studies", found=found, filters=filters, stamp=stamp, **choices)


@router.get("/studies/{name}")
def study(request: Request, visitor: SignedIn, name: str) -> Response:
    return study_page(request, Opened(name, visitor))


@router.get("/next")
def next_to_review(visitor: Reviewer, after: Line = "") -> Response:
    """The one below in the list of those that wait, and after the last the first again."""
    ledger, waiting = visitor.site.ledger, Query(verdict=WAITING)
    places = [(one.last_image_at, one.id) for one in ledger.history.named([after])]
    found = (
        one.id for place in (*places, None) for one, _ in ledger.search.page(waiting, 1, place)
    )
    study = next((one for one in found if one != after), None)
    return redirect(f"/studies/{study}" if study else "/?review=waiting")


@router.post("/studies/{name}/retry")
def retry(visitor: Operator, name: str) -> Response:
    return redirect(f"/studies/{queue_again(name, visitor)}")


def study_page(request: Request, opened: Opened, status: int = 200, **unsaved: Any) -> Response:
    """`unsaved` gives a reader back what they typed, when it could not be taken."""
    view, visitor = opened.view(), opened.visitor
    stamp = _stamp(view.model_dump_json())
    if request.headers.get(REFRESH_HEADER) == stamp:
        return Response(status_code=204)
    others = _other_studies(view, visitor)
    beside = (visitor.entry("view measurements", one.id, f"beside {view.id}") for one in others)
    visitor.site.ledger.audit.record(visitor.entry("view study", view.id), *beside)
    accounts = visitor.site.ledger.accounts.all() if visitor.may(Right.COMMENT) else []
    people = (one for one in accounts if one != visitor.account and not one.disabled)
    return render(
        request,
        "study",
        status,
        study=view,
        stamp=stamp,
        address=f"/studies/{view.id}",  # a refused form is answered at another
        extras={one.number: _extras(opened, one) for one in opened.results},
        colleagues=[one for one in people if Right.REVIEW in RIGHTS[one.role]],
        others=others,
        viewer=_viewer_link(visitor.site.settings.viewer_url, view),
        editable=EDITABLE,
        rules_heading=RULES,
        rule_bases=visitor.site.rule_bases,
        unsaved=unsaved,
    )


def _other_studies(study: StudyView, visitor: Visitor) -> list[StudyView]:
    """The patient's latest, by study date, to compare sizes with."""
    own = list_studies(Filters(patient=study.patient), visitor).studies if study.patient else []
    others = (one for one in own if one.id != study.id)
    return sorted(others, key=lambda one: one.day or "", reverse=True)[:OTHER_STUDIES]


def _extras(opened: Opened, result: Row[Any]) -> dict[str, Any]:
    files, reports, index = opened.files(result), opened.objects(result, "report"), None
    if key := files.get(preview.FILE):
        with suppress(MissingFileError, OutageError):  # the timeline is needed most just then
            index = opened.visitor.site.preview(key).index
    return {
        "preview": index,
        "unreadable": key and not index,
        "files": [name for name in files if name != preview.FILE],
        "rules_seen": rules_stamp(result),
        "draft": result.document.get("report"),
        "last_report": reports[-1].sop_uid if reports and reports[-1].key else None,
    }


def rules_stamp(result: Row[Any]) -> str:
    """A colleague's signs change a draft, and nobody must sign what they have not seen."""
    rules = result.document.get("rules")
    return _stamp(repr(rules)) if rules else ""


def _viewer_link(template: str | None, study: FullStudyView) -> str | None:
    if not template or not study.study_uid:
        return None
    for name in ("study_uid", "accession", "patient_id"):
        template = template.replace(f"{{{name}}}", quote(getattr(study, name) or "", safe=""))
    return template


def _stamp(shown: str) -> str:
    return hashlib.sha256(shown.encode()).hexdigest()[:16]
