"""A reader's decision on a result, and where it sends the result's objects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, insert, select, update

from pillion.logs import SafeError
from pillion.reports.result import Review, Verdict
from pillion.state.audit import Entry, append
from pillion.state.comments import answer
from pillion.state.database import Database
from pillion.state.jobs import STATE, move
from pillion.state.results import UNSENT, Results, StoredObject, objects_where, released
from pillion.state.states import TRANSITIONS, Delivery, Event
from pillion.state.tables import deliveries, objects, results, reviews


class StaleReviewError(SafeError):
    """The reader decided on something that has changed since. The message says what."""


@dataclass(frozen=True)
class Decided:
    study: str
    result: int
    replaces: str  # the UID of the report that the reader saw
    review: Review
    report: str
    summary: str | None
    objects: Sequence[StoredObject]


@dataclass(frozen=True)
class Reviews:
    database: Database
    results: Results
    now: Callable[[], float]

    def record(self, decided: Decided, entry: Entry, *, learn: bool) -> None:
        study, review = decided.study, decided.review
        with self.database.write(study) as db:
            self._check(db, decided)
            self.results.add_objects(db, decided.result, decided.objects)
            row = {"result": decided.result, "report": decided.report, "summary": decided.summary}
            db.execute(insert(reviews).values(row | vars(review) | {"at": self.now()}))
            own = results.c.number == decided.result
            db.execute(update(results).where(own).values(verdict=review.verdict))
            self._address(db, decided)
            answer(db, study, entry.account, self.now())
            append(db, entry, self.now())
            move(db, study, Event.REVIEWED, kept_since=None)
            self.results.dispatch(db, study, learn=learn)

    def redraft(self, result: int, document: Any, detail: Any, entry: Entry) -> None:
        """With a reader's signs. The draft's objects stay as they are: a review writes new ones."""
        still_open = results.c.stands & results.c.verdict.is_distinct_from(Verdict.ACCEPTED)
        change = update(results).where(results.c.number == result, still_open)
        with self.database.write(entry.study) as db:
            if not db.execute(change.values(document=document, detail=detail)).rowcount:
                raise StaleReviewError("This result has been signed or replaced meanwhile.")
            append(db, entry, self.now())

    def _check(self, db: Connection, decided: Decided) -> None:
        if (db.scalar(STATE, {"study": decided.study}), Event.REVIEWED) not in TRANSITIONS:
            raise StaleReviewError("The study is being analyzed again. Decide when that is done.")
        if not db.scalar(select(results.c.stands).where(results.c.number == decided.result)):
            raise StaleReviewError("More images came, and a new result has replaced this one.")
        own = (objects.c.result == decided.result) & (objects.c.kind == "report")
        last = objects_where(db, own)[-1]
        if last.sop_uid != decided.replaces:
            raise StaleReviewError("This result was reviewed while you had it open.")
        if not last.key:
            raise StaleReviewError("The study's files have been deleted after the retention time.")

    def _address(self, db: Connection, decided: Decided) -> None:
        own = objects_where(db, objects.c.result == decided.result)
        analysis = select(results.c.analysis).where(results.c.number == decided.result)
        kin = (results.c.study == decided.study) & (results.c.analysis == db.scalar(analysis))
        places = select(deliveries.c.destination).select_from(deliveries)
        places = places.join(objects).join(results).where(kin)
        if decided.review.verdict is Verdict.ACCEPTED:
            going, there = released(own), deliveries.c.status != Delivery.ABANDONED
        else:  # only those who may have a draft need to hear that it is withdrawn
            going = list(decided.objects)
            there = deliveries.c.status.in_([Delivery.DELIVERED, Delivery.PENDING])
        names = db.scalars(places.where(there).distinct()).all()
        stopped = deliveries.c.sop_uid.in_([one.sop_uid for one in own if one not in going])
        db.execute(update(deliveries).where(stopped & UNSENT).values(status=Delivery.SUPERSEDED))
        uids, pending = [one.sop_uid for one in going], {"status": Delivery.PENDING}
        waited = deliveries.c.status.in_([Delivery.HELD, Delivery.SUPERSEDED])
        freed = deliveries.c.sop_uid.in_(uids) & deliveries.c.destination.in_(names) & waited
        db.execute(update(deliveries).where(freed).values(pending))
        if rows := [{"sop_uid": uid, "destination": n, **pending} for uid in uids for n in names]:
            db.execute(self.database.upsert(deliveries), rows)
