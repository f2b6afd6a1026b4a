"""The truth about every study. Each method is one transaction, and is safe to repeat."""

import time
import uuid
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy.dialects.sqlite import insert as upsert

from pillion.state.database import Database, images, jobs, objects, results, studies
from pillion.state.states import TRANSITIONS, Delivery, Event, State, Task

LEASE_SECONDS = 5.0


@dataclass(frozen=True)
class Job:
    task: Task
    study: str
    claim: str
    attempt: int  # from 1
    last_image_at: float


@dataclass(frozen=True)
class StoredObject:
    sop_uid: str
    kind: str
    key: str


@dataclass(frozen=True)
class StoredResult:
    analysis: str | None
    inputs: str
    document: dict[str, Any]
    objects: Sequence[StoredObject]


class Ledger:
    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._database = Database(path)
        self._now = clock

    # Receiving

    def is_own_object(self, sop_uid: str) -> bool:
        with self._database.read() as db:
            return bool(db.scalar(_IS_OWN, {"sop_uid": sop_uid}))

    def add_image(self, study: str, study_uid: str, sop_uid: str, key: str, wait: float) -> None:
        """Record a stored image, and analyze its study in `wait` seconds."""
        now = self._now()
        with self._database.write() as db:
            state = TRANSITIONS[db.scalar(_STATE, {"study": study}), Event.IMAGE]
            latest = {"state": state, "last_image_at": now, "failure": None}
            db.execute(_UPSERT_STUDY, {"id": study, "uid": study_uid, **latest})
            db.execute(_UPSERT_IMAGE, {"study": study, "sop_uid": sop_uid, "key": key})
            self._schedule(db, Task.ANALYZE, study, now + wait)

    def hold(self, ids: Collection[str], seconds: float, quiet: float, longest: float) -> None:
        """Make these studies due in `seconds`, but between `quiet` and `longest` after an image."""
        last = select(studies.c.last_image_at).where(studies.c.id == jobs.c.study).scalar_subquery()
        due = func.max(last + quiet, func.min(self._now() + seconds, last + longest))
        waiting = (jobs.c.task == Task.ANALYZE) & jobs.c.study.in_(ids) & (jobs.c.attempts == 0)
        with self._database.write() as db:
            db.execute(update(jobs).where(waiting).values(due_at=due))

    # Jobs

    def take_due(self, task: Task, *, again: bool = False) -> list[str]:
        """Studies whose job needs a message, oldest first; `again` includes those that had one."""
        due = (jobs.c.task == task) & self._is_due()
        if not again:
            due &= ~jobs.c.announced
        oldest_first = select(jobs.c.study).where(due).order_by(jobs.c.due_at)
        with self._database.read() as db:
            if not db.scalar(oldest_first.limit(1)):
                return []
        with self._database.write() as db:
            ids = list(db.scalars(oldest_first))
            db.execute(update(jobs).where(due).values(announced=True))
        return ids

    def claim(self, task: Task, study: str) -> Job | None:
        """Lease the job, unless it is finished, not yet due or in other hands."""
        row = (jobs.c.task == task) & (jobs.c.study == study)
        claim = uuid.uuid4().hex
        with self._database.write() as db:
            # This message is spent. If the job outlives it, it needs another.
            db.execute(update(jobs).where(row).values(announced=False))
            attempt = db.scalar(
                update(jobs)
                .where(row & self._is_due())
                .values(
                    claim=claim,
                    attempts=jobs.c.attempts + 1,
                    leased_until=self._now() + LEASE_SECONDS,
                )
                .returning(jobs.c.attempts)
            )
            if attempt is None:
                return None
            if task is Task.ANALYZE:
                _move(db, study, Event.START)
            last = db.execute(select(studies.c.last_image_at).where(studies.c.id == study))
            return Job(task, study, claim, attempt, last.scalar_one())

    def renew(self, job: Job) -> None:
        with self._database.write() as db:
            lease = self._now() + LEASE_SECONDS
            db.execute(update(jobs).where(_held(job)).values(leased_until=lease))

    def put_off(self, job: Job, seconds: float, *, failed: bool) -> None:
        """Run the job later. A failure counts as an attempt, and its caller sends the message."""
        later = update(jobs).values(
            due_at=self._now() + seconds,
            announced=failed,
            attempts=job.attempt if failed else job.attempt - 1,
            claim=None,
            leased_until=0,
        )
        with self._database.write() as db:
            if db.execute(later.where(_held(job))).rowcount and job.task is Task.ANALYZE:
                _move(db, job.study, Event.WAIT)

    def unfinished(self, task: Task) -> int:
        with self._database.read() as db:
            return db.execute(select(func.count()).where(jobs.c.task == task)).scalar_one()

    def oldest_age(self, task: Task) -> float:
        with self._database.read() as db:
            oldest = db.scalar(select(func.min(jobs.c.created_at)).where(jobs.c.task == task))
        return 0.0 if oldest is None else float(self._now() - oldest)

    # Analyzing

    def image_keys(self, study: str) -> list[str]:
        query = select(images.c.key).where(images.c.study == study).order_by(images.c.sop_uid)
        with self._database.read() as db:
            return list(db.scalars(query))

    def results(self, study: str) -> list[StoredResult]:
        """Every revision, oldest first."""
        query = select(results).where(results.c.study == study).order_by(results.c.number)
        with self._database.read() as db:
            return [
                StoredResult(
                    row.analysis,
                    row.inputs,
                    row.document,
                    _objects(db, results.c.number == row.number),
                )
                for row in db.execute(query).all()
            ]

    def record(self, job: Job, new: Sequence[StoredResult]) -> bool:
        """End an analysis and queue its delivery. False if an image or another run overtook it."""
        with self._database.write() as db:
            if not db.execute(delete(jobs).where(_held(job))).rowcount:
                return False
            for result in new:
                _insert_result(db, job.study, result, self._now())
            # Sending a study again is how an administrator offers refused results once more.
            ours = objects.c.result.in_(
                select(results.c.number).where(results.c.study == job.study)
            )
            refused = update(objects).where(ours & (objects.c.delivery == Delivery.REFUSED))
            db.execute(refused.values(delivery=Delivery.PENDING))
            _move(db, job.study, Event.ANALYZED)
            if _objects(db, _pending(job.study)):
                self._schedule(db, Task.DELIVER, job.study, self._now())
            else:
                _move(db, job.study, Event.DELIVERED)
            return True

    def give_up(self, job: Job, cause: str) -> bool:
        with self._database.write() as db:
            if not db.execute(delete(jobs).where(_held(job))).rowcount:
                return False
            _move(db, job.study, Event.GIVE_UP)
            db.execute(update(studies).where(studies.c.id == job.study).values(failure=cause))
            return True

    # Delivering

    def pending_objects(self, study: str) -> list[StoredObject]:
        with self._database.read() as db:
            return _objects(db, _pending(study))

    def set_delivery(self, sop_uid: str, delivery: Delivery, detail: str | None) -> None:
        change = update(objects).values(delivery=delivery, detail=detail)
        with self._database.write() as db:
            db.execute(change.where(objects.c.sop_uid == sop_uid))

    def finish_delivery(self, job: Job) -> None:
        with self._database.write() as db:
            if db.execute(delete(jobs).where(_held(job))).rowcount:
                _move(db, job.study, Event.DELIVERED)

    def state(self, study: str) -> State | None:
        with self._database.read() as db:
            state = db.scalar(_STATE, {"study": study})
        return State(state) if state else None

    def _is_due(self) -> ColumnElement[bool]:
        now = self._now()
        return (jobs.c.due_at <= now) & (jobs.c.leased_until <= now)

    def _schedule(self, db: Connection, task: Task, study: str, due_at: float) -> None:
        fresh = {"due_at": due_at, "announced": False, "attempts": 0, "claim": None}
        row = {"task": task, "study": study, "created_at": self._now(), "leased_until": 0}
        db.execute(_UPSERT_JOB, row | fresh)


def _upsert(table: Table, *changed: str) -> Executable:
    statement = upsert(table)
    values = {name: statement.excluded[name] for name in changed}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)


# Built once: these run for every image.
_IS_OWN = select(objects.c.kind).where(objects.c.sop_uid == bindparam("sop_uid"))
_STATE = select(studies.c.state).where(studies.c.id == bindparam("study"))
_UPSERT_STUDY = _upsert(studies, "state", "last_image_at", "failure")
_UPSERT_IMAGE = _upsert(images, "key")
_UPSERT_JOB = _upsert(jobs, "due_at", "announced", "attempts", "claim", "leased_until")


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.task == job.task) & (jobs.c.study == job.study) & (jobs.c.claim == job.claim)


def _pending(study: str) -> ColumnElement[bool]:
    return (results.c.study == study) & (objects.c.delivery == Delivery.PENDING)


def _objects(db: Connection, where: ColumnElement[bool]) -> list[StoredObject]:
    query = select(objects.c.sop_uid, objects.c.kind, objects.c.key).join(results).where(where)
    rows = db.execute(query.order_by(objects.c.result, objects.c.position))
    return [StoredObject(*row) for row in rows]


def _insert_result(db: Connection, study: str, result: StoredResult, now: float) -> None:
    row = insert(results).values(
        study=study,
        analysis=result.analysis,
        inputs=result.inputs,
        document=result.document,
        created_at=now,
    )
    number = db.scalar(row.returning(results.c.number))
    for position, stored in enumerate(result.objects):
        place = {"result": number, "position": position, "delivery": Delivery.PENDING}
        db.execute(insert(objects).values(vars(stored) | place))


def _move(db: Connection, study: str, event: Event) -> None:
    state = TRANSITIONS[db.scalar(_STATE, {"study": study}), event]
    db.execute(update(studies).where(studies.c.id == study).values(state=state))
