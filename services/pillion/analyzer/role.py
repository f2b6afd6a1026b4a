"""The analyzer's job: load a quiet study, analyze it, and store what is to be sent."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import structlog

from pillion import metrics
from pillion.analyzer.pipeline import Output, Pipeline, UnchangedError
from pillion.analyzer.reading import read_study
from pillion.analyzer.routing import route
from pillion.analyzer.routing.routes import Route
from pillion.analyzer.worker_client import WorkerUnpreparedError
from pillion.config import Settings
from pillion.dicom.instances import read_instance
from pillion.dicom.provenance import Predecessor
from pillion.logs import describe
from pillion.reports.result import Outcome, Result
from pillion.state.jobs import Job
from pillion.state.ledger import Ledger
from pillion.state.outages import OutageError
from pillion.state.queue import Queue
from pillion.state.results import StoredObject, StoredResult
from pillion.state.runner import NotYetError
from pillion.state.store import Store

MAX_ATTEMPTS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class Analyzer:
    ledger: Ledger
    store: Store
    queue: Queue
    pipeline: Pipeline
    settings: Settings

    def __call__(self, job: Job) -> None:
        with metrics.STAGE_SECONDS.labels("route").time():
            lots = self.ledger.images.lots(job.study)
            routes = route(read_study(lots, self.store, self.settings), self.settings)
        remaining = job.last_image_at + self.settings.longest_wait - time.time()
        if remaining > 0 and (waiting := next((one for one in routes if one.incomplete), None)):
            raise NotYetError(waiting.reason or "a better series is incomplete", remaining)
        earlier = self.ledger.results.of(job.study)
        self._record(
            job, [out for one in routes if (out := self._analyze(job, one, earlier))], routes
        )

    def give_up(self, job: Job, cause: str) -> None:
        """For a fault that came before any one analysis, or that killed the process."""
        self._record(job, [Output(Result(None, Outcome.FAILED, reason=cause))], [])

    def _analyze(self, job: Job, chosen: Route, earlier: list[StoredResult]) -> Output | None:
        names = (chosen.analysis, None) if chosen.tentative else (chosen.analysis,)
        own = [result for result in earlier if result.analysis in names]
        standing = next((result.inputs for result in reversed(own) if result.inputs), None)
        try:
            return self.pipeline.analyze(chosen, job.study, standing, self._latest_report(own))
        except UnchangedError:
            log.info("inputs unchanged; the result stands")
            return None
        except OutageError:
            raise
        except Exception as error:
            # In the end, one analysis's fault no longer holds back the others' results.
            if job.attempt < MAX_ATTEMPTS and not isinstance(error, WorkerUnpreparedError):
                raise
            return Output(Result(chosen.analysis, Outcome.FAILED, reason=describe(error)))

    def _record(self, job: Job, outputs: Sequence[Output], routes: Sequence[Route]) -> None:
        results = [output.result for output in outputs]
        failure = next((one.reason for one in results if one.outcome is Outcome.FAILED), None)
        destinations = {one.analysis: one.destinations for one in routes if one.analysis}
        stored = [self._store(job, output) for output in outputs]
        if not self.ledger.results.record(job, stored, destinations, failure):
            log.info("more images arrived; the study will be analyzed again")
            return
        for one in results:
            metrics.OUTCOMES.labels(one.analysis or "none", one.outcome).inc()
            report = log.error if one.outcome is Outcome.FAILED else log.info
            report("result", analysis=one.analysis, outcome=one.outcome, reason=one.reason)
        if failure:
            self.queue.bury(job.task, job.study)

    def _store(self, job: Job, output: Output) -> StoredResult:
        objects = [
            StoredObject(
                one.dataset.SOPInstanceUID,
                kind,
                self.store.put(job.study, one.data),
                one.dataset.SeriesInstanceUID,
            )
            for kind, one in output.written
        ]
        return StoredResult(output.result.analysis, output.inputs, output.document, objects)

    def _latest_report(self, earlier: list[StoredResult]) -> Predecessor | None:
        reports = [one for result in earlier for one in result.objects if one.kind == "report"]
        if not reports:
            return None
        last = reports[-1]
        if not (series := last.series_uid) and last.key:  # a ledger of format 1 did not keep it
            series = read_instance(partial(self.store.get, last.key)).header.SeriesInstanceUID
        return Predecessor(len(reports), series, last.sop_uid)
