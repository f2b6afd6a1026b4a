"""Running the ledger's jobs through a queue: announcing, leasing, retrying and giving up."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from pillion import metrics
from pillion.logs import SafeError, describe
from pillion.state.jobs import LEASE_SECONDS, Job, Jobs
from pillion.state.outages import OutageError
from pillion.state.queue import RETRY_SECONDS, Queue

POLL_SECONDS = 0.05
REFILL_SECONDS = 3.0
OUTAGE_SECONDS = 2.0
LONGEST_JOB_SECONDS = 1700.0  # RabbitMQ takes a message back after 30 minutes

log = structlog.get_logger()


class NotYetError(Exception):
    """Nothing went wrong, but the job has to wait."""

    def __init__(self, reason: str, seconds: float) -> None:
        super().__init__(reason)
        self.seconds = seconds


def announce(jobs: Jobs, queue: Queue, stop: threading.Event) -> None:
    """Send a message for each job that falls due, and again if that message was lost."""
    refilled_at = -REFILL_SECONDS
    while not stop.wait(POLL_SECONDS):
        if refill := time.monotonic() - refilled_at > REFILL_SECONDS:
            refilled_at = time.monotonic()
        try:
            if refill:
                queue.connect()
            for task in jobs.due_tasks(again=refill):
                for study in jobs.take_due(task, again=refill and queue.is_empty(task)):
                    queue.publish(task, study)
        except Exception as error:
            log.warning("cannot queue work; it waits in the ledger", cause=describe(error))
            stop.wait(REFILL_SECONDS)


@dataclass(frozen=True)
class Limit:
    """After so many attempts, `give_up` records the cause as the job's outcome."""

    attempts: int
    give_up: Callable[[Job, str], None]


@dataclass(frozen=True)
class Runner:
    """Does one kind of job. `work` records its own success in the ledger."""

    role: str
    task: str
    work: Callable[[Job], None]
    jobs: Jobs
    queue: Queue
    limit: Limit | None = None

    def run(self, stop: threading.Event) -> None:
        self.queue.consume(self.task, lambda study: self.handle(study, stop), stop)

    def handle(self, study: str, stop: threading.Event | None = None) -> None:
        with structlog.contextvars.bound_contextvars(role=self.role, study=study):
            try:
                if job := self.jobs.claim(self.task, study):
                    self._attempt(job, stop or threading.Event())
            except Exception as error:
                # The job is still in the ledger, and is announced again when its lease ends.
                log.error("cannot record the job's state", cause=describe(error))

    def _attempt(self, job: Job, stop: threading.Event) -> None:
        try:
            if self.limit and job.attempt > self.limit.attempts:
                raise SafeError("the process died or hung each time it worked on this study")
            with self._leased(job):
                self.work(job)
        except NotYetError as wait:
            self._wait(job, str(wait), wait.seconds, stop)
        except OutageError as outage:
            self._wait(job, str(outage), OUTAGE_SECONDS, stop)
        except Exception as error:
            self._failed(job, describe(error))

    def _wait(self, job: Job, reason: str, seconds: float, stop: threading.Event) -> None:
        """It must reach the ledger, or else the attempt would count against the study."""
        log.info("waiting", reason=reason, seconds=round(seconds, 1))
        while True:
            try:
                self.jobs.put_off(job, seconds, reason, failed=False)
                return
            except OutageError:
                if stop.wait(1):
                    raise

    def _failed(self, job: Job, cause: str) -> None:
        if self.limit and job.attempt >= self.limit.attempts:
            self.limit.give_up(job, cause)
            return
        delay = RETRY_SECONDS[min(job.attempt, len(RETRY_SECONDS)) - 1]
        if self.jobs.put_off(job, delay, cause, failed=True):
            log.warning("will retry", cause=cause, attempt=job.attempt, seconds=delay)
            metrics.RETRIES.labels(self.task).inc()
            self.queue.publish(self.task, job.study, delay)

    @contextmanager
    def _leased(self, job: Job) -> Iterator[None]:
        done, deadline = threading.Event(), time.monotonic() + LONGEST_JOB_SECONDS

        def renew() -> None:
            while not done.wait(LEASE_SECONDS / 5):
                if time.monotonic() > deadline:  # a thread cannot be killed
                    log.critical("a job hangs; exiting, to be started afresh", study=job.study)
                    os._exit(1)
                try:
                    self.jobs.renew(job)
                except Exception as error:
                    log.warning("cannot renew a lease", study=job.study, cause=describe(error))

        threading.Thread(target=renew, name="lease", daemon=True).start()
        try:
            yield
        finally:
            done.set()
