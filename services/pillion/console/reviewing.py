"""Accepting, editing and rejecting a result, and talking about it."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Form, HTTPException, Request, Response
from sqlalchemy import Row

from pillion.console.access import RIGHTS, Commenter, Reviewer, Right
from pillion.console.fields import LineField, Number, Text, TextField
from pillion.console.pages import rules_stamp, study_page
from pillion.console.rendering import redirect
from pillion.console.views import Opened
from pillion.dicom.documents import build_summary
from pillion.dicom.identity import identity
from pillion.dicom.instances import read_instance
from pillion.dicom.provenance import Predecessor, Provenance
from pillion.dicom.verified_report import build_verified_report
from pillion.reports import preview
from pillion.reports.result import ANALYZED, Outcome, Result, Review, Verdict
from pillion.reports.result_json import DETAIL
from pillion.reports.summary import summarize
from pillion.reports.text import Sections, as_sections, as_text, notice
from pillion.state.results import StoredObject
from pillion.state.reviews import Decided, StaleReviewError

WITHDRAWN = "Rejected on review: disregard the draft report, and any outline or summary beside it."

router = APIRouter(prefix="/studies/{name}")


@router.post("/results/{number}/review")
def review(
    request: Request,
    visitor: Reviewer,
    name: str,
    number: Number,
    verdict: Annotated[Verdict, Form()],
    replaces: LineField,
    findings: Annotated[Text | None, Form()] = None,  # left out, it stays as drafted
    impression: Annotated[Text | None, Form()] = None,
    reason: TextField = "",
    rules_seen: LineField = "",
) -> Response:
    opened, given = Opened(name, visitor), {"Findings": findings, "Impression": impression}
    texts = {heading: text for heading, text in given.items() if text is not None}

    def refused(status: int, problem: str) -> Response:
        typed = {heading: text for heading, text in (texts | {"Reason": reason}).items() if text}
        return study_page(request, Opened(name, visitor), status, problem=problem, typed=typed)

    if verdict is Verdict.ACCEPTED and not all(texts.values()):
        return refused(422, "A part of the report was blank.")
    try:
        if any(one.number == number and rules_stamp(one) != rules_seen for one in opened.results):
            raise StaleReviewError("Other signs were entered while you had this result open.")
        _decide(opened, number, verdict, replaces, texts, reason)
    except StaleReviewError as stale:
        return refused(409, str(stale))
    return redirect(f"/studies/{opened.study.id}")


@router.post("/comments")
def comment(visitor: Commenter, name: str, text: TextField = "", ask: LineField = "") -> Response:
    study, ledger = Opened(name, visitor).study.id, visitor.site.ledger
    if not (text or ask):
        raise HTTPException(422, "Write a comment, or choose a colleague to ask.")
    colleague = ledger.accounts.get(ask) if ask else None
    if colleague and (colleague.disabled or Right.REVIEW not in RIGHTS[colleague.role]):
        raise HTTPException(422, "Only a radiologist can be asked for a second opinion.")
    entry = visitor.entry("ask for a second opinion" if ask else "comment", study, ask)
    ledger.comments.add(study, text, colleague.name if colleague else None, entry)
    return redirect(f"/studies/{study}#comments")


def _decide(
    opened: Opened, number: int, verdict: Verdict, replaces: str, texts: dict[str, str], reason: str
) -> None:
    """Its objects are stored first, and go out only if nothing has changed in the meantime."""
    visitor, site, study = opened.visitor, opened.visitor.site, opened.study.id
    row = next((one for one in opened.results if one.number == number), None)
    reports = opened.objects(row, "report") if row else []
    if not row or not reports or not reports[0].key:
        raise StaleReviewError("This result has been replaced, or its files have been deleted.")
    drafted = [one for one in as_sections(row.document["report"]) if one[0] != "Notice"]
    sections: Sections = [(heading, texts.get(heading, text)) for heading, text in drafted]
    edited = verdict is Verdict.ACCEPTED and sections != drafted
    if verdict is Verdict.REJECTED:
        sections = [("Impression", f"{WITHDRAWN} Reason: {reason}" if reason else WITHDRAWN)]
    decided = Review(verdict, visitor.account.full_name, datetime.now().astimezone(), edited)
    result = replace(_result_of(row), review=decided)
    sections.append(("Notice", notice(result)))

    draft = read_instance(partial(site.store.get, reports[0].key)).header
    kin = [one.number for one in opened.details.results if one.analysis == row.analysis]
    revision = sum(one.kind == "report" and one.result in kin for one in opened.details.objects)
    before = Predecessor(revision, reports[-1].series_uid, reports[-1].sop_uid)
    provenance = Provenance(result, repr([decided, sections]), identity(draft), before)
    organization = site.settings.site_name or "Not stated"
    written = {"report": build_verified_report(provenance, draft, sections, organization)}
    summary, shown = None, (row.files or {}).get(preview.FILE)
    if verdict is Verdict.ACCEPTED and result.outcome in ANALYZED and shown:
        summary = summarize(result, site.wording)
        written["summary"] = build_summary(provenance, summary, site.preview(shown).picture)

    objects = [
        StoredObject.put(site.store, study, kind, one.dataset, one.data)
        for kind, one in written.items()
    ]
    plain = summary.text if summary else None
    whole = Decided(study, number, replaces, decided, as_text(sections), plain, objects)
    entry = visitor.entry(f"{verdict.removesuffix('ed')} result", study, "edited" * edited)
    try:
        site.ledger.reviews.record(whole, entry, learn=site.settings.learning)
    except StaleReviewError:
        for one in objects:
            site.store.delete(one.key)
        raise


def _result_of(row: Row[Any]) -> Result:
    """A ledger of format 2 kept only the document, which is enough for a verified report."""
    if row.detail:
        return DETAIL.validate_python(row.detail)
    return Result(row.analysis, Outcome(row.outcome), model=row.document["model"])
