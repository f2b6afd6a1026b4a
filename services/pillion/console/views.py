"""Studies as each role may see them. Pages, the API and the CSV show nothing but these."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel, Field
from sqlalchemy import Row

from pillion.console.access import Right, Visitor
from pillion.console.fields import Filters
from pillion.console.timeline import Event, moment, timeline
from pillion.reports.result import Outcome, Verdict
from pillion.state.history import Details
from pillion.state.search import Query
from pillion.state.states import State


class ResultView(BaseModel):
    number: int
    analysis: str | None
    outcome: Outcome
    reason: str | None
    model: str | None
    quality: float | None
    verdict: Verdict | None
    waiting: bool = Field(description="For a review")
    made_at: datetime
    findings: list[dict[str, Any]] | None = Field(None, description="As in result.json")
    scores: dict[str, float] | None = None


class FullResultView(ResultView):
    reviewer: str | None = None
    edited: bool | None = Field(None, description="The report then counts, and not `findings`")
    report: str | None = Field(None, description="After a review, the verified text")
    summary: str | None = None
    rules: dict[str, Any] | None = Field(None, description="As in result.json")


class Identity(BaseModel):
    """All null for an operator."""

    study_uid: str | None = None
    accession: str | None = None
    patient: str | None = Field(None, description="The same for all of a patient's studies")
    patient_id: str | None = None
    patient_name: str | None = None
    day: str | None = Field(None, description="The study date")
    description: str | None = None


class StudyView(Identity):
    id: str = Field(description="Its name in the logs")
    state: State
    received_at: datetime
    images: int = Field(description="0 once its files have been deleted")
    results: Sequence[ResultView]


class CommentView(BaseModel):
    at: datetime
    author: str
    text: str
    asked: str | None
    answered: bool


class FullStudyView(StudyView):
    results: Sequence[FullResultView]
    timeline: list[Event]
    comments: list[CommentView]


class StudyPage(BaseModel):
    studies: list[StudyView]
    next: str | None = Field(description="Give it as `after` for the next page")


def query_of(filters: Filters, visitor: Visitor) -> Query:
    """An operator cannot search by patient or study date: a hit would give them away."""
    clinical = visitor.may(Right.PATIENTS)
    if not clinical and (filters.patient or filters.since or filters.until):
        error = HTTPException(403, "Your role cannot search by patient or study date.")
        raise visitor.refusal(error, "a search by patient or date")
    asked = filters.review == "asked"
    return Query(
        words=filters.q if clinical else "",
        name=filters.q,
        patient=filters.patient,
        since=filters.since,
        until=filters.until,
        analysis=filters.analysis,
        outcome=filters.outcome,
        verdict=None if asked else filters.review,
        asked=visitor.account.name if asked else None,
        released_only=not visitor.may(Right.DRAFTS),
    )


def list_studies(filters: Filters, visitor: Visitor) -> StudyPage:
    at, _, name = filters.after.partition("_")
    query, after = query_of(filters, visitor), (float(at), name) if at else None
    found = visitor.site.ledger.search.page(query, filters.limit + 1, after)
    studies = [
        StudyView(
            **_study(study, visitor), results=[ResultView(**_result(r, visitor)) for r in own]
        )
        for study, own in found[: filters.limit]
    ]
    last = found[filters.limit - 1][0] if len(found) > filters.limit else None
    return StudyPage(studies=studies, next=last and f"{last.last_image_at!r}_{last.id}")


class Opened:
    """One study, by its id or UID. What the visitor may not see does not exist."""

    def __init__(self, name: str, visitor: Visitor) -> None:
        missing = HTTPException(404, "There is no such study.")
        if not (study := visitor.site.study(name)):
            raise missing
        self.study, self.visitor = study, visitor
        self.details: Details = visitor.site.ledger.history.details(study.id)
        drafts = visitor.may(Right.DRAFTS)
        standing = (one for one in self.details.results if one.stands)
        self.results = [one for one in standing if drafts or one.verdict == Verdict.ACCEPTED]
        if not (drafts or self.results):
            raise visitor.refusal(missing, "a study that is not released", study.id)

    def result(self, number: int) -> Row[Any]:
        if not (own := [one for one in self.results if one.number == number]):
            missing = HTTPException(404, "There is no such result, or a new one has replaced it.")
            if any(one.number == number and one.stands for one in self.details.results):
                raise self.visitor.refusal(missing, "a result that is not released", self.study.id)
            raise missing
        return own[0]

    def files(self, result: Row[Any]) -> dict[str, str]:
        """Signing an unreliable result releases its report, and not the draft that it withholds."""
        needed = {Right.PATIENTS, *[Right.DRAFTS] * (result.outcome == Outcome.UNRELIABLE)}
        return dict(result.files or {}) if all(map(self.visitor.may, needed)) else {}

    def objects(self, result: Row[Any], kind: str) -> list[Row[Any]]:
        """The draft's first, and the last review's last."""
        return [o for o in self.details.objects if (o.result, o.kind) == (result.number, kind)]

    def view(self) -> FullStudyView:
        visitor = self.visitor
        said = visitor.site.ledger.comments.on(self.study.id) if visitor.may(Right.COMMENT) else []
        comments = [
            CommentView(**one._asdict() | {"at": moment(one.at)}, answered=bool(one.answered_at))
            for one in said
        ]
        return FullStudyView(
            **_study(self.study, visitor),
            results=[FullResultView(**_result(r, visitor), **self._texts(r)) for r in self.results],
            timeline=timeline(self.study, self.details) if visitor.may(Right.DRAFTS) else [],
            comments=comments,
        )

    def _texts(self, result: Row[Any]) -> dict[str, Any]:
        if not self.visitor.may(Right.PATIENTS):
            return {}
        reviews = [one._asdict() for one in self.details.reviews if one.result == result.number]
        last = reviews[-1] if reviews else result.document
        texts = {name: last.get(name) for name in ("reviewer", "edited", "report", "summary")}
        return texts | {"rules": result.document.get("rules")}


def _study(study: Row[Any], visitor: Visitor) -> dict[str, Any]:
    own = study._asdict() | {"study_uid": study.uid, "received_at": moment(study.last_image_at)}
    shown = ["id", "state", "received_at", "images"]
    shown += Identity.model_fields if visitor.may(Right.PATIENTS) else ()
    return {name: own[name] for name in shown}


def _result(result: Row[Any], visitor: Visitor) -> dict[str, Any]:
    told = ["reason", "model", "quality", *["findings", "scores"] * visitor.may(Right.PATIENTS)]
    columns = ("number", "analysis", "outcome", "verdict", "waiting")
    own = {name: getattr(result, name) for name in columns}
    own |= {name: result.document.get(name) for name in told}
    return own | {"made_at": moment(result.created_at)}
