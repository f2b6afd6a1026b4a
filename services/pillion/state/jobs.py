"""The work that is left to do on each study, who holds it, and the study's state."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, case, delete, func, select, update

from pillion.state.database import Database
from pillion.state.states import ANALYZE, TRANSITIONS, Delivery, Event
from pillion.state.tables import deliveries, jobs, objects, results, studies

LEASE_SECONDS = 5.0
SEVERAL = "several"
STATE = select(studies.c.state).where(studies.c.id == bindparam("study"))


@dataclass(frozen=True)
class Job:
    task: str
    study: str
    claim: str
    attempt: int  # from 1
    last_image_at: float
    draft: Any = None


@dataclass(frozen=True)
class Jobs:
    database: Database
    now: Callable[[], float]

    def hold(self, study: str, listener: str, seconds: float, least: float, longest: float) -> None:
        """Keep it waiting for `seconds`, but between `least` and `longest` after its last image."""
        last = select(studies.c.last_image_at).where(studies.c.id == study).scalar_subquery()
        wish = self.now() + seconds
        until = case(
            (last + least > wish, last + least), (last + longest < wish, last + longest), else_=wish
        )
        alone = func.coalesce(jobs.c.held_by, listener) == listener
        self._change_wait(
            study, until, held_until=until, held_by=case((alone, listener), else_=SEVERAL)
        )

    def release(self, study: str, listener: str) -> None:
        """Its analysis may begin. If another listener has held it too, that hold runs out first."""
        until = case((jobs.c.held_by == listener, None), else_=jobs.c.held_until)
        self._change_wait(study, self.now(), held_until=until)

    def _change_wait(self, study: str, due_at: object, **hold: object) -> None:
        """A retry keeps its delay. A run in hand learns of a hold from `held_until`."""
        due = case((jobs.c.attempts == 0, due_at), else_=jobs.c.due_at)
        own = (jobs.c.task == ANALYZE) & (jobs.c.study == study)
        with self.database.write(study) as db:
            db.execute(update(jobs).where(own).values(due_at=due, **hold))

    def held_until(self, job: Job) -> float:
        with self.database.read() as db:
            return db.scalar(select(jobs.c.held_until).where(still_claimed(job))) or 0.0

    def due_tasks(self, *, again: bool = False) -> list[str]:
        """Those with a job that needs a message; `again` includes jobs that have had one."""
        with self.database.read() as db:
            return list(db.scalars(select(jobs.c.task).where(self._is_due(again)).distinct()))

    def others_are_due(self, job: Job) -> bool:
        others = (jobs.c.task == job.task) & (jobs.c.study != job.study) & self._is_due(True)
        with self.database.read() as db:
            return bool(db.scalar(select(jobs.c.study).where(others).limit(1)))

    def take_due(self, task: str, *, again: bool = False) -> list[str]:
        """Studies whose job needs a message, oldest first."""
        own = jobs.c.task == task
        free = (
            select(jobs.c.study).where(own & self._is_due(again)).with_for_update(skip_locked=True)
        )
        taken = update(jobs).where(own & jobs.c.study.in_(free)).values(announced=True)
        with self.database.write(None) as db:
            rows = db.execute(taken.returning(jobs.c.due_at, jobs.c.study)).all()
        return [study for _, study in sorted(rows)]

    def claim(self, task: str, study: str) -> Job | None:
        """Lease the job, unless it is finished, not yet due or in other hands."""
        row = (jobs.c.task == task) & (jobs.c.study == study)
        claim = uuid.uuid4().hex
        leased = {"attempts": jobs.c.attempts + 1, "leased_until": self.now() + LEASE_SECONDS}
        with self.database.write(study) as db:
            # This message is spent. If the job outlives it, it needs another.
            db.execute(update(jobs).where(row).values(announced=False))
            taken = update(jobs).where(row & self._is_due(True)).values(claim=claim, **leased)
            if not (own := db.execute(taken.returning(jobs.c.attempts, jobs.c.draft)).first()):
                return None
            if task == ANALYZE:
                move(db, study, Event.START)
            last = db.execute(select(studies.c.last_image_at).where(studies.c.id == study))
            return Job(task, study, claim, own.attempts, last.scalar_one(), own.draft)

    def renew(self, job: Job) -> None:
        with self.database.write(None) as db:
            lease = self.now() + LEASE_SECONDS
            db.execute(update(jobs).where(still_claimed(job)).values(leased_until=lease))

    def put_off(self, job: Job, seconds: float, cause: str | None, *, failed: bool) -> bool:
        """Run it later, if it is still held. A failure is an attempt, and needs its own message."""
        later = update(jobs).values(
            due_at=self.now() + seconds,
            announced=failed,
            attempts=job.attempt if failed else job.attempt - 1,
            claim=None,
            leased_until=0,
            cause=cause,
            draft=job.draft,
        )
        with self.database.write(job.study) as db:
            held = bool(db.execute(later.where(still_claimed(job))).rowcount)
            if held and job.task == ANALYZE:
                move(db, job.study, Event.WAIT)
        return held

    def finish(self, job: Job) -> None:
        with self.database.write(job.study) as db:
            if self.end(db, job):
                self.settle(db, job.study)

    def retry(self, study: str) -> bool:
        """Analyze it again, if its images are kept. That also offers refused results again."""
        with self.database.write(study) as db:
            if not db.scalar(select(studies.c.images).where(studies.c.id == study)):
                return False
            move(db, study, Event.IMAGE, failure=None, kept_since=None)
            self.schedule(db, ANALYZE, study, self.now())
            return True

    def backlog(self) -> dict[str, tuple[int, float]]:
        """For each task with jobs, their number and the age of the oldest."""
        query = select(jobs.c.task, func.count(), func.min(jobs.c.created_at)).group_by(jobs.c.task)
        with self.database.read() as db:
            return {task: (count, self.now() - first) for task, count, first in db.execute(query)}

    def last_cause(self, task: str) -> str | None:
        """Why one of its jobs last had to wait."""
        query = select(jobs.c.cause).where(jobs.c.task == task, jobs.c.cause.is_not(None))
        with self.database.read() as db:
            cause: str | None = db.scalar(query.order_by(jobs.c.due_at.desc()).limit(1))
        return cause

    # Parts of other transactions

    def schedule(self, db: Connection, task: str, study: str, due_at: float) -> None:
        """Any run in hand is void."""
        fresh = {"due_at": due_at, "announced": False, "attempts": 0, "claim": None}
        fresh |= {"leased_until": 0, "cause": None, "draft": None}
        row = {"task": task, "study": study, "created_at": self.now()}
        db.execute(self.database.upsert(jobs, *fresh), row | fresh)

    def end(self, db: Connection, job: Job) -> bool:
        """False if an image or another run overtook it."""
        return bool(db.execute(delete(jobs).where(still_claimed(job))).rowcount)

    def settle(self, db: Connection, study: str) -> None:
        if db.scalar(select(jobs.c.task).where(jobs.c.study == study).limit(1)):
            return
        if db.scalar(select(studies.c.failure).where(studies.c.id == study)):
            move(db, study, Event.GAVE_UP)
        else:
            # What waits for a review must still be there to send.
            held = select(deliveries.c.sop_uid).select_from(deliveries.join(objects).join(results))
            held = held.where(results.c.study == study, deliveries.c.status == Delivery.HELD)
            move(db, study, Event.SETTLED, kept_since=None if db.scalar(held) else self.now())

    def _is_due(self, again: bool) -> ColumnElement[bool]:
        due = (jobs.c.due_at <= self.now()) & (jobs.c.leased_until <= self.now())
        return due if again else due & (jobs.c.announced == False)  # noqa: E712


def move(db: Connection, study: str, event: Event, **values: object) -> None:
    state = TRANSITIONS[db.scalar(STATE, {"study": study}), event]
    db.execute(update(studies).where(studies.c.id == study).values(state=state, **values))


def still_claimed(job: Job) -> ColumnElement[bool]:
    return (jobs.c.task == job.task) & (jobs.c.study == job.study) & (jobs.c.claim == job.claim)
