"""Each analysis's results, their objects, and how far each has got to each destination."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from pillion.state.database import Database
from pillion.state.jobs import Job, Jobs, move
from pillion.state.states import Delivery, Event, delivery_task
from pillion.state.tables import deliveries, jobs, objects, results


@dataclass(frozen=True)
class StoredObject:
    sop_uid: str
    kind: str
    key: str
    series_uid: str | None = None


@dataclass(frozen=True)
class StoredResult:
    analysis: str | None
    inputs: str
    document: dict[str, Any]
    objects: Sequence[StoredObject] = ()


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
                    _objects(db, objects.c.result == row.number),
                )
                for row in db.execute(query).all()
            ]

    def record(
        self,
        job: Job,
        new: Sequence[StoredResult],
        destinations: Mapping[str, Sequence[str]],
        failure: str | None = None,
    ) -> bool:
        """End an analysis and queue its delivery. False if an image or another run overtook it.

        `destinations` are by analysis. A result that stands goes to those that have not had it.
        """
        study = job.study
        with self.database.write(study) as db:
            if not self.jobs.end(db, job):
                return False
            for result in new:
                self._insert(db, study, result)
            for analysis, names in destinations.items():
                self._address(db, study, analysis, names)
            # Sending a study again, or a retry, offers refused results once more.
            ours = deliveries.c.sop_uid.in_(_stored(study))
            refused = update(deliveries).where(ours & (deliveries.c.status == Delivery.REFUSED))
            db.execute(refused.values(status=Delivery.PENDING))
            move(db, study, Event.ANALYZED, failure=failure)
            waiting = select(deliveries.c.destination).where(ours & _PENDING).distinct()
            for name in db.scalars(waiting).all():
                self.jobs.schedule(db, delivery_task(name), study, self.now())
            self.jobs.settle(db, study)
            return True

    def pending(self, study: str, destination: str) -> list[StoredObject]:
        there = select(deliveries.c.sop_uid).where(
            (deliveries.c.sop_uid == objects.c.sop_uid)
            & (deliveries.c.destination == destination)
            & _PENDING
        )
        with self.database.read() as db:
            return _objects(db, (results.c.study == study) & there.exists())

    def set_delivery(self, sop_uid: str, destination: str, status: Delivery, detail: str) -> None:
        row = (deliveries.c.sop_uid == sop_uid) & (deliveries.c.destination == destination)
        # A sender that lost its lease must not undo what its successor has done.
        change = update(deliveries).where(row & _PENDING).values(status=status, detail=detail)
        with self.database.write(None) as db:
            db.execute(change)

    def abandon(self, destination: str) -> int:
        """Stop delivering there. Gives the number of studies that waited."""
        task = jobs.c.task == delivery_task(destination)
        there = (deliveries.c.destination == destination) & _PENDING
        with self.database.read() as db:
            waiting = db.scalars(select(jobs.c.study).where(task)).all()
        for study in waiting:
            with self.database.write(study) as db:
                own = there & deliveries.c.sop_uid.in_(_stored(study))
                db.execute(update(deliveries).where(own).values(status=Delivery.ABANDONED))
                if db.execute(delete(jobs).where(task & (jobs.c.study == study))).rowcount:
                    self.jobs.settle(db, study)
        return len(waiting)

    def _insert(self, db: Connection, study: str, result: StoredResult) -> None:
        row = insert(results).values(
            study=study,
            analysis=result.analysis,
            inputs=result.inputs,
            document=result.document,
            created_at=self.now(),
        )
        number = db.scalar(row.returning(results.c.number))
        rows = [
            vars(one) | {"result": number, "position": n} for n, one in enumerate(result.objects)
        ]
        if rows:
            db.execute(insert(objects), rows)

    def _address(self, db: Connection, study: str, analysis: str, names: Sequence[str]) -> None:
        """A revision goes wherever the results before it went, and those go no further."""
        own = (results.c.study == study) & (results.c.analysis == analysis)
        made = select(objects.c.sop_uid).join(results).where(own)
        latest = db.scalar(made.with_only_columns(func.max(objects.c.result)))
        earlier = deliveries.c.sop_uid.in_(made.where(objects.c.result != latest))
        unsent = earlier & deliveries.c.status.in_([Delivery.PENDING, Delivery.REFUSED])
        db.execute(update(deliveries).where(unsent).values(status=Delivery.SUPERSEDED))
        wanted = earlier & (deliveries.c.status != Delivery.ABANDONED)
        places = {*names, *db.scalars(select(deliveries.c.destination).where(wanted))}
        uids = db.scalars(_stored(study).where(objects.c.result == latest)).all()
        pending = {"status": Delivery.PENDING}
        if rows := [{"sop_uid": uid, "destination": n, **pending} for uid in uids for n in places]:
            db.execute(self.database.upsert(deliveries), rows)


_PENDING = deliveries.c.status == Delivery.PENDING


def _stored(study: str) -> Select[Any]:
    own = (results.c.study == study) & (objects.c.key != "")
    return select(objects.c.sop_uid).join(results).where(own)


def _objects(db: Connection, where: ColumnElement[bool]) -> list[StoredObject]:
    columns = objects.c.sop_uid, objects.c.kind, objects.c.key, objects.c.series_uid
    query = select(*columns).join(results).where(where)
    return [
        StoredObject(*row)
        for row in db.execute(query.order_by(objects.c.result, objects.c.position))
    ]
