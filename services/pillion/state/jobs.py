"""Running the ledger's jobs through a queue: announcing, leasing, retrying and giving up."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from pillion import metrics
from pillion.logs import SafeError, describe
from pillion.state.ledger import LEASE_SECONDS, Job, Ledger
from pillion.state.queue import RETRY_SECONDS, Queue
from pillion.state.states import Task

POLL_SECONDS = 0.1
REFILL_SECONDS = 3.0

log = structlog.get_logger()


class NotYetError(Exception):
    """Nothing went wrong, but the job has to wait."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


def announce(ledger: Ledger, queue: Queue, stop: threading.Event) -> None:
    """Send a message for each job that falls due, and again if that message was lost."""
    refilled_at = -REFILL_SECONDS
    while not stop.wait(POLL_SECONDS):
        if refill := time.monotonic() - refilled_at > REFILL_SECONDS:
            refilled_at = time.monotonic()
        try:
            for task in Task:
                for study in ledger.take_due(task, again=refill and queue.is_empty(task)):
                    queue.publish(task, study)
        except Exception as error:
            log.warning("cannot queue work; it waits in the ledger", cause=describe(error))
            stop.wait(REFILL_SECONDS)


@dataclass(frozen=True)
class Runner:
    """Does one kind of job. `work` records its own success in the ledger."""

    role: str
    task: Task
    work: Callable[[Job], None]
    ledger: Ledger
    queue: Queue
    max_attempts: int | None = None

    def run(self, stop: threading.Event) -> None:
        self.queue.consume(self.task, self.handle, stop)

    def handle(self, study: str) -> None:
        with structlog.contextvars.bound_contextvars(role=self.role, study=study):
            try:
                if job := self.ledger.claim(self.task, study):
                    self._attempt(job)
            except Exception as error:
                # The job is still in the ledger, and is announced again when its lease ends.
                log.error("cannot record the job's state", cause=describe(error))

    def _attempt(self, job: Job) -> None:
        try:
            if self.max_attempts and job.attempt > self.max_attempts:
                raise SafeError("the process died each time it worked on this study")
            with self._leased(job):
                self.work(job)
        except NotYetError as wait:
            log.info("waiting", reason=str(wait), seconds=round(wait.seconds, 1))
            self.ledger.put_off(job, wait.seconds, failed=False)
        except Exception as error:
            self._failed(job, describe(error))

    def _failed(self, job: Job, cause: str) -> None:
        if self.max_attempts is None or job.attempt < self.max_attempts:
            delay = RETRY_SECONDS[min(job.attempt, len(RETRY_SECONDS)) - 1]
            log.warning("will retry", cause=cause, attempt=job.attempt, seconds=delay)
            metrics.RETRIES.labels(self.task).inc()
            self.ledger.put_off(job, delay, failed=True)
            self.queue.publish(self.task, job.study, delay)
        elif self.ledger.give_up(job, cause):
            log.error("result", outcome="failed", reason=cause)
            metrics.OUTCOMES.labels("none", "failed").inc()
            self.queue.bury(self.task, job.study)

    @contextmanager
    def _leased(self, job: Job) -> Iterator[None]:
        done = threading.Event()

        def renew() -> None:
            while not done.wait(LEASE_SECONDS / 5):
                try:
                    self.ledger.renew(job)
                except Exception as error:
                    log.warning("cannot renew a lease", study=job.study, cause=describe(error))

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()
