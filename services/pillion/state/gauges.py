"""The metrics that are read from the shared state, so that every process reports the same."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from pillion.state.ledger import Ledger
from pillion.state.outages import OutageError
from pillion.state.queue import Queue
from pillion.state.states import State
from pillion.state.store import Store


def _up(**parts: bool) -> GaugeMetricFamily:
    up = GaugeMetricFamily("pillion_up", "Whether this process reaches it", labels=["part"])
    for part, reached in parts.items():
        up.add_metric([part], reached)
    return up


@dataclass(frozen=True, eq=False)
class LedgerGauge(Collector):
    """In place of `Gauges`, for a process that has no queue, or no ledger yet."""

    is_reached: Callable[[], bool]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield _up(ledger=self.is_reached())


@dataclass(frozen=True, eq=False)
class Gauges(Collector):
    ledger: Ledger
    store: Store
    queue: Queue
    tasks: Sequence[str]  # reported even while they have no job

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            yield from self._of_ledger()
            reached = True
        except OutageError:
            reached = False
        yield _up(ledger=reached, broker=self.queue.is_ready())
        dead = self.queue.dead_letters()
        yield GaugeMetricFamily("pillion_dead_letters", "Messages in pillion.dead", dead)
        if (free := self.store.free_bytes()) < math.inf:
            yield GaugeMetricFamily("pillion_store_free_bytes", "Free on the store's disk", free)

    def _of_ledger(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("pillion_queue_jobs", "Unfinished jobs", labels=["queue"])
        ages = GaugeMetricFamily("pillion_queue_age_seconds", "Of the oldest", labels=["queue"])
        backlog = dict.fromkeys(self.tasks, (0, 0.0)) | self.ledger.jobs.backlog()
        for task, (count, age) in backlog.items():
            jobs.add_metric([task], count)
            ages.add_metric([task], age)
        failed = self.ledger.history.count(State.FAILED)
        yield from (jobs, ages)
        yield GaugeMetricFamily("pillion_failed_studies", "Studies that wait for a retry", failed)
