"""Finding studies by what people know of them."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

from sqlalchemy import ColumnElement, Row, and_, func, or_, select, tuple_

from pillion.logs import study_id
from pillion.reports.result import ANALYZED, Verdict
from pillion.state.database import Database
from pillion.state.states import UNFINISHED, Delivery
from pillion.state.tables import comments, deliveries, objects, results, studies

WAITING = "waiting"  # in place of a verdict
IN_PROGRESS = "in-progress"  # in place of an outcome
FEW = 2000  # results, whose studies are sorted sooner than the others are passed over
_PLAIN = str.maketrans(dict(zip("øłđðħıæœ", [*"olddhi", "ae", "oe"], strict=True)))

# A result without findings to judge waits too, if a destination is to get it only after a review.
_HELD = select(objects.c.result).join(deliveries).where(deliveries.c.status == Delivery.HELD)
IS_WAITING = results.c.verdict.is_(None) & (
    results.c.outcome.in_(ANALYZED) | _HELD.where(objects.c.result == results.c.number).exists()
)

Listed = tuple[Row[Any], list[Row[Any]]]  # a study, and its results that stand


def searchable(text: str) -> str:
    """So that "muller" finds Müller."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def findable(text: str) -> str:
    """What a search looks in. Unicode takes no stroke off a letter, so Søren is there twice."""
    words = searchable(text)
    return words if (plain := words.translate(_PLAIN)) == words else f"{words} {plain}"


@dataclass(frozen=True)
class Query:
    words: str = ""  # of a patient's name or ID, or of an accession number
    name: str = ""  # a study's id or UID, which finds it whatever the words
    patient: str | None = None
    since: date | None = None
    until: date | None = None
    analysis: str | None = None
    outcome: str | None = None
    verdict: str | None = None
    asked: str | None = None  # the account whose opinion is awaited
    released_only: bool = False


@dataclass(frozen=True)
class Search:
    database: Database

    def page(
        self, query: Query, limit: int, after: tuple[float, str] | None = None
    ) -> list[Listed]:
        """The latest first. `after` is the `last_image_at` and the id of the last one seen."""
        order = studies.c.last_image_at, studies.c.id
        found = select(studies).where(*_of_study(query), *self._of_results(query))
        if after:
            found = found.where(tuple_(*order) < after, studies.c.last_image_at <= after[0])
        rows = self.database.rows(found.order_by(*(one.desc() for one in order)).limit(limit))
        shown = [results.c[name] for name in ("study", "number", "analysis", "outcome", "verdict")]
        waiting = IS_WAITING.label("waiting")
        standing = select(*shown, results.c.document, results.c.created_at, waiting).where(
            results.c.study.in_([one.id for one in rows]), *_standing(query)
        )
        own = defaultdict(list)
        for result in self.database.rows(standing.order_by(results.c.number)):
            own[result.study].append(result)
        return [(study, own[study.id]) for study in rows]

    def count(self, query: Query) -> int:
        counted = select(func.count()).select_from(studies)
        counted = counted.where(*_of_study(query), *self._of_results(query))
        return int(self.database.rows(counted)[0][0])

    def _of_results(self, query: Query) -> list[ColumnElement[bool]]:
        """SQLite would look at every study in turn, even for an outcome that hardly any has."""
        if not (wanted := _of_result(query)) and not query.released_only:
            return []
        fitting = select(results.c.study).where(*_standing(query), *wanted)
        if self.database.rows(fitting.offset(FEW).limit(1)):
            return [fitting.where(results.c.study == studies.c.id).exists()]
        return [studies.c.id.in_(fitting)]


def _standing(query: Query) -> list[ColumnElement[bool]]:
    released = [results.c.verdict == Verdict.ACCEPTED] * query.released_only
    return [results.c.stands.is_(True), *released]


def _of_study(query: Query) -> list[ColumnElement[bool]]:
    found = []
    if query.name:
        words = searchable(query.words).replace("^", " ").replace(",", " ").split()
        known = [studies.c.words.contains(word, autoescape=True) for word in words]
        named = studies.c.id.in_([query.name, study_id(query.name)])
        found.append(or_(named, and_(*known)) if known else named)
    if query.patient:
        found.append(studies.c.patient == query.patient)
    if query.since or query.until:
        found.append(_dated(query.since or date(1900, 1, 1), query.until or date(9000, 1, 1)))
    if query.asked:
        open_ones = (comments.c.asked == query.asked) & comments.c.answered_at.is_(None)
        found.append(studies.c.id.in_(select(comments.c.study).where(open_ones)))
    if query.outcome == IN_PROGRESS:
        found.append(studies.c.state.in_(UNFINISHED))
    return found


def _of_result(query: Query) -> list[ColumnElement[bool]]:
    found = []
    if query.analysis:
        found.append(results.c.analysis == query.analysis)
    if query.outcome and query.outcome != IN_PROGRESS:
        found.append(results.c.outcome == query.outcome)
    if query.verdict:
        found.append(IS_WAITING if query.verdict == WAITING else results.c.verdict == query.verdict)
    return found


def _dated(first: date, last: date) -> ColumnElement[bool]:
    """A study without a date has that of its arrival."""
    start, end = (
        datetime.combine(min(max(day, date(1971, 1, 1)), date(9000, 1, 1)), moment).timestamp()
        for day, moment in ((first, time.min), (last, time.max))
    )
    undated = studies.c.day.is_(None) & studies.c.last_image_at.between(start, end)
    return studies.c.day.between(first.isoformat(), last.isoformat()) | undated
