"""A study's steps and deliveries, in the order that they happened. It holds no identity."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Row

from pillion.reports.result import Outcome
from pillion.state.history import Details
from pillion.state.states import ANALYZE, LEARN, Delivery

NAMES = {"seg": "SEG", "report": "SR", "key-image": "key image", "summary": "summary"}
TOLD = {
    Delivery.HELD: "Held for review before going to {}",
    Delivery.PENDING: "Waiting to go to {}",
    Delivery.DELIVERED: "Delivered to {}",
    Delivery.REFUSED: "Refused by {}",
    Delivery.SUPERSEDED: "Replaced before going to {}",
    Delivery.ABANDONED: "No longer sent to {}",
}


class Event(BaseModel):
    at: datetime | None  # none for what has not happened yet
    text: str
    detail: str | None = None
    problem: bool = False


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds).astimezone()


def timeline(study: Row[Any], details: Details) -> list[Event]:
    events = sorted(_events(study, details), key=lambda one: (one[0] is None, one[0] or 0))
    return [
        Event(at=None if at is None else moment(at), text=text, detail=detail, problem=problem)
        for at, text, detail, problem in events
    ]


def _events(
    study: Row[Any], details: Details
) -> Iterator[tuple[float | None, str, str | None, bool]]:
    if study.first_image_at and study.first_image_at < study.last_image_at:
        yield study.first_image_at, "First image received", None, False
    kept = f"{study.images:,} in all" if study.images else "the files have since been deleted"
    yield study.last_image_at, "Last image received", kept, False
    yield from ((one.at, "Alert", one.text, True) for one in details.alerts)
    for one in details.results:
        told = f"{one.analysis or 'no analysis'}: {one.outcome}".replace("-", " ").capitalize()
        yield one.created_at, told, one.document["reason"], one.outcome == Outcome.FAILED
    for one in details.reviews:
        yield one.at, f"{one.verdict.capitalize()} by {one.reviewer}", None, False
    yield from _deliveries(details)
    if details.objects and not details.deliveries:
        yield details.results[-1].created_at, "Kept in the console", "it has no destination", False
    for job in details.jobs:
        doing = {ANALYZE: "Analysis", LEARN: "Making training cases"}.get(job.task)
        if doing or job.cause:
            yield None, f"{doing or 'Delivery'} is due", job.cause, job.attempts > 1


def _deliveries(details: Details) -> Iterator[tuple[float | None, str, str | None, bool]]:
    """One line for the objects that went to one place together."""
    made, lots = {one.number: one.created_at for one in details.results}, defaultdict(list)
    for one in details.deliveries:
        reviews = sum(review.at <= (one.at or 0) for review in details.reviews)
        lots[one.result, reviews, one.destination, one.status].append(one)
    for (result, _, destination, status), own in lots.items():
        at = max(one.at or made[result] for one in own)
        detail = ", ".join(dict.fromkeys(NAMES[one.kind] for one in own))
        refused, to_come = status == Delivery.REFUSED, status in (Delivery.HELD, Delivery.PENDING)
        detail += f" ({own[0].detail})" if refused else ""
        yield None if to_come else at, TOLD[status].format(destination), detail, refused
