"""Each analysis's results, their objects, and how far each has got to each destination."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Self

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from pillion.reports.result import Outcome, Verdict
from pillion.state.database import Database
from pillion.state.jobs import STATE, Job, Jobs, move
from pillion.state.states import LEARN, Delivery, Event, State, delivery_task
from pillion.state.store import Store
from pillion.state.tables import deliveries, jobs, objects, results


@dataclass(frozen=True)
class StoredObject:
    sop_uid: str
    kind: str
    key: str
    series_uid: str | None = None

    @classmethod
    def put(cls, store: Store, study: str, kind: str, header: Any, data: bytes) -> Self:
        return cls(header.SOPInstanceUID, kind, store.put(study, data), header.SeriesInstanceUID)


@dataclass(frozen=True)
class StoredResult:
    analysis: str | None
    inputs: str
    document: dict[str, Any]
    objects: Sequence[StoredObject] = ()
    detail: dict[str, Any] | None = None
    files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Results:
    database: Database
    jobs: Jobs
    now: Callable[[], float]

    def of(self, study: str) -> list[StoredResult]:
        """Every revision, oldest first."""
        query = select(results).where(results.c.study == study).order_by(results.c.number)
        with self.database.read() as db:
            return [
                StoredResult(
                    row.analysis,
                    row.inputs,
                    row.document,
                    objects_where(db, objects.c.result == row.number),
                    row.detail,
                    row.files or {},
                )
                for row in db.execute(query).all()
            ]

    def record(
        self,
        job: Job,
        new: Sequence[StoredResult],
        destinations: Mapping[str, Sequence[str]],
        failure: str | None = None,
        held: Mapping[str, Collection[str]] = MappingProxyType({}),
        *,
        learn: bool = False,
    ) -> bool:
        """End an analysis and queue its delivery. False if an image or another run overtook it.

        `destinations` are by analysis. A result that stands goes to those that have not had it.
        `held` has, by destination, the kinds of object that wait for a review.
        """
        study = job.study
        with self.database.write(study) as db:
            if not self.jobs.end(db, job):
                return False
            for result in new:
                self._insert(db, study, result)
            _mark_standing(db, study, failed=bool(failure))
            for analysis, names in destinations.items():
                self._address(db, study, analysis, names, held)
            # Sending a study again, or a retry, offers refused results once more.
            ours = deliveries.c.sop_uid.in_(stored_uids(study))
            refused = update(deliveries).where(ours & (deliveries.c.status == Delivery.REFUSED))
            db.execute(refused.values(status=Delivery.PENDING))
            move(db, study, Event.ANALYZED, failure=failure)
            self.dispatch(db, study, learn=learn)
            return True

    def pending(self, study: str, destination: str) -> list[StoredObject]:
        there = select(deliveries.c.sop_uid).where(
            (deliveries.c.sop_uid == objects.c.sop_uid)
            & (deliveries.c.destination == destination)
            & _PENDING
        )
        with self.database.read() as db:
            return objects_where(db, (results.c.study == study) & there.exists())

    def set_delivery(self, sop_uid: str, destination: str, status: Delivery, detail: str) -> None:
        row = (deliveries.c.sop_uid == sop_uid) & (deliveries.c.destination == destination)
        # A sender that lost its lease must not undo what its successor has done.
        change = update(deliveries).where(row & _PENDING).values(status=status, detail=detail)
        with self.database.write(None) as db:
            db.execute(change.values(at=self.now()))

    def abandon(self, destination: str) -> int:
        """Stop delivering there. Gives the number of studies that waited."""
        task = jobs.c.task == delivery_task(destination)
        there = deliveries.c.destination == destination
        there &= deliveries.c.status.in_([Delivery.PENDING, Delivery.HELD])
        unsent = select(results.c.study).select_from(deliveries).join(objects).join(results)
        with self.database.read() as db:
            waiting = db.scalars(select(jobs.c.study).where(task).union(unsent.where(there))).all()
        for study in waiting:
            with self.database.write(study) as db:
                own = there & deliveries.c.sop_uid.in_(stored_uids(study))
                db.execute(update(deliveries).where(own).values(status=Delivery.ABANDONED))
                if db.execute(delete(jobs).where(task & (jobs.c.study == study))).rowcount:
                    self.jobs.settle(db, study)
                elif db.scalar(STATE, {"study": study}) == State.DONE:  # its retention may begin
                    move(db, study, Event.REVIEWED)
                    self.jobs.settle(db, study)
        return len(waiting)

    # Parts of other transactions

    def dispatch(self, db: Connection, study: str, *, learn: bool) -> None:
        """Queue what is left to do after an analysis or a review."""
        pending = deliveries.c.sop_uid.in_(stored_uids(study)) & _PENDING
        names = db.scalars(select(deliveries.c.destination).where(pending).distinct()).all()
        for task in (*map(delivery_task, names), *[LEARN] * learn):
            self.jobs.schedule(db, task, study, self.now())
        self.jobs.settle(db, study)

    def add_objects(self, db: Connection, result: int, new: Sequence[StoredObject]) -> None:
        first = db.execute(select(func.count()).where(objects.c.result == result)).scalar_one()
        rows = [vars(one) | {"result": result, "position": n} for n, one in enumerate(new, first)]
        if rows:
            db.execute(insert(objects), rows)

    def _insert(self, db: Connection, study: str, result: StoredResult) -> None:
        row = insert(results).values(
            study=study,
            analysis=result.analysis,
            inputs=result.inputs,
            document=result.document,
            outcome=result.document.get("outcome"),
            detail=result.detail,
            files=dict(result.files),
            created_at=self.now(),
        )
        self.add_objects(
            db, db.execute(row.returning(results.c.number)).scalar_one(), result.objects
        )

    def _address(
        self,
        db: Connection,
        study: str,
        analysis: str,
        names: Sequence[str],
        held: Mapping[str, Collection[str]],
    ) -> None:
        """A revision goes wherever the results before it went, and those go no further."""
        own = (results.c.study == study) & (results.c.analysis == analysis)
        made = select(objects.c.sop_uid).join(results).where(own)
        latest = db.scalar(made.with_only_columns(func.max(objects.c.result)))
        earlier = deliveries.c.sop_uid.in_(made.where(objects.c.result != latest))
        db.execute(update(deliveries).where(earlier & UNSENT).values(status=Delivery.SUPERSEDED))
        wanted = earlier & (deliveries.c.status != Delivery.ABANDONED)
        places = {*names, *db.scalars(select(deliveries.c.destination).where(wanted))}
        verdict = db.scalar(select(results.c.verdict).where(results.c.number == latest))
        fit = objects_where(db, (objects.c.result == latest) & (objects.c.key != ""))
        if verdict:  # a new destination gets the outcome of the review, and none of the drafts
            fit, held = released(fit) if verdict == Verdict.ACCEPTED else [], {}
        rows = [
            {
                "sop_uid": one.sop_uid,
                "destination": name,
                "status": Delivery.HELD if one.kind in held.get(name, ()) else Delivery.PENDING,
            }
            for one in fit
            for name in places
        ]
        if rows:
            db.execute(self.database.upsert(deliveries), rows)


def released(own: Sequence[StoredObject]) -> list[StoredObject]:
    """Of an accepted result's objects: its outlines and pictures, and the last review's texts."""
    last = max((n for n, one in enumerate(own) if one.kind == "report"), default=0)
    return [one for n, one in enumerate(own) if n >= last or one.kind in ("seg", "key-image")]


def _mark_standing(db: Connection, study: str, *, failed: bool) -> None:
    """Each analysis's last result stands. A failure stands only until a run gets past it."""
    own = results.c.study == study
    every = select(results.c.number, results.c.analysis, results.c.outcome).where(own)
    rows = db.execute(every.order_by(results.c.number))
    last = {one.analysis: one for one in rows if failed or one.outcome != Outcome.FAILED}
    if len(last) > 1 and None in last and last[None].outcome != Outcome.FAILED:
        del last[None]  # from before any analysis was meant
    standing = results.c.number.in_([one.number for one in last.values()])
    db.execute(update(results).where(own).values(stands=standing))


UNSENT = deliveries.c.status.in_([Delivery.HELD, Delivery.PENDING, Delivery.REFUSED])
_PENDING = deliveries.c.status == Delivery.PENDING


def stored_uids(study: str) -> Select[Any]:
    own = (results.c.study == study) & (objects.c.key != "")
    return select(objects.c.sop_uid).join(results).where(own)


def objects_where(db: Connection, where: ColumnElement[bool]) -> list[StoredObject]:
    columns = objects.c.sop_uid, objects.c.kind, objects.c.key, objects.c.series_uid
    query = select(*columns).join(results).where(where)
    return [
        StoredObject(*row)
        for row in db.execute(query.order_by(objects.c.result, objects.c.position))
    ]
