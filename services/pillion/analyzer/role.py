"""The analyzer's job: load a quiet study, analyze it, and store what is to be sent."""

import time
from dataclasses import dataclass
from functools import partial

import structlog

from pillion import metrics
from pillion.analyzer.pipeline import Output, Pipeline, UnchangedError
from pillion.analyzer.routing import route
from pillion.analyzer.routing.routes import Route
from pillion.analyzer.worker_client import WorkerUnavailableError, WorkerUnpreparedError
from pillion.config import Settings
from pillion.dicom.instances import encode, read_instance
from pillion.dicom.provenance import Predecessor
from pillion.logs import describe
from pillion.reports.result import Outcome, Result
from pillion.state.jobs import NotYetError
from pillion.state.ledger import Job, Ledger, StoredObject, StoredResult
from pillion.state.store import Store

MAX_ATTEMPTS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class Analyzer:
    ledger: Ledger
    store: Store
    pipeline: Pipeline
    settings: Settings

    def __call__(self, job: Job) -> None:
        with metrics.STAGE_SECONDS.labels("route").time():
            keys = self.ledger.image_keys(job.study)
            instances = [read_instance(partial(self.store.get, key)) for key in keys]
            routes = route(instances, self.settings)
        remaining = job.last_image_at + self.settings.longest_wait - time.time()
        if remaining > 0 and (waiting := next((one for one in routes if one.incomplete), None)):
            raise NotYetError(waiting.reason or "a better series is incomplete", remaining)

        earlier = self.ledger.results(job.study)
        # On the last attempt, one analysis's fault no longer holds back the others' results.
        last = job.attempt >= MAX_ATTEMPTS and len(routes) > 1
        outputs = [output for one in routes if (output := self._analyze(job, one, earlier, last))]
        if not self.ledger.record(job, [self._store(job, output) for output in outputs]):
            log.info("more images arrived; the study will be analyzed again")
            return
        for result in (output.result for output in outputs):
            metrics.OUTCOMES.labels(result.analysis or "none", result.outcome).inc()
            log.info(
                "result", analysis=result.analysis, outcome=result.outcome, reason=result.reason
            )

    def _analyze(
        self, job: Job, chosen: Route, earlier: list[StoredResult], last: bool
    ) -> Output | None:
        names = (chosen.analysis, None) if chosen.tentative else (chosen.analysis,)
        own = [result for result in earlier if result.analysis in names]
        standing = next((result.inputs for result in reversed(own) if result.inputs), None)
        try:
            replaces = self._latest_report(own)
            return self.pipeline.analyze(chosen, job.study, standing, replaces)
        except UnchangedError:
            log.info("inputs unchanged; the result stands")
            return None
        except WorkerUnavailableError as error:
            raise NotYetError(str(error), 0) from None
        except Exception as error:
            if not last and not isinstance(error, WorkerUnpreparedError):
                raise
            return Output(Result(chosen.analysis, Outcome.FAILED, reason=describe(error)))

    def _store(self, job: Job, output: Output) -> StoredResult:
        objects = [
            StoredObject(one.SOPInstanceUID, kind, self.store.put(job.study, encode(one)))
            for kind, one in output.objects
        ]
        return StoredResult(output.result.analysis, output.inputs, output.document, objects)

    def _latest_report(self, earlier: list[StoredResult]) -> Predecessor | None:
        reports = [one for result in earlier for one in result.objects if one.kind == "report"]
        if not reports:
            return None
        header = read_instance(partial(self.store.get, reports[-1].key)).header
        return Predecessor(len(reports), header.SeriesInstanceUID, header.SOPInstanceUID)
