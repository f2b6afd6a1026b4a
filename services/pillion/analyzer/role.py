"""The analyzer's job: load a quiet study, analyze it, and store what is to be sent."""

import time
from dataclasses import dataclass
from functools import partial

import structlog

from pillion import metrics
from pillion.analyzer import pipeline
from pillion.analyzer.routing import route
from pillion.analyzer.worker_client import WorkerClient, WorkerUnavailableError
from pillion.dicom.instances import read_instance
from pillion.dicom.provenance import Predecessor
from pillion.reports.text import as_json
from pillion.state.jobs import NotYetError
from pillion.state.ledger import Job, Ledger, StoredObject, StoredResult
from pillion.state.store import Store

MAX_ATTEMPTS = 5

log = structlog.get_logger()


@dataclass(frozen=True)
class Analyzer:
    ledger: Ledger
    store: Store
    worker: WorkerClient
    longest_wait: float

    def __call__(self, job: Job) -> None:
        with metrics.STAGE_SECONDS.labels("route").time():
            keys = self.ledger.image_keys(job.study)
            chosen = route([read_instance(partial(self.store.get, key)) for key in keys])
        remaining = job.last_image_at + self.longest_wait - time.time()
        if chosen.incomplete and remaining > 0:
            raise NotYetError(chosen.reason or "a better series is incomplete", remaining)

        earlier = self.ledger.results(job.study)
        standing = earlier[-1].inputs if earlier else None
        replaces = self._latest_report(earlier)
        try:
            output = pipeline.analyze(chosen, self.worker, job.study, standing, replaces)
        except pipeline.UnchangedError:
            self.ledger.record(job, [])
            log.info("inputs unchanged; the result stands")
            return
        except WorkerUnavailableError as error:
            raise NotYetError(str(error), 0) from None

        result = output.result
        objects = [
            StoredObject(one.SOPInstanceUID, kind, self.store.put(job.study, pipeline.encode(one)))
            for kind, one in output.objects.items()
        ]
        stored = StoredResult(result.analysis, output.inputs, as_json(result), objects)
        if self.ledger.record(job, [stored]):
            metrics.OUTCOMES.labels(result.analysis or "none", result.outcome).inc()
            log.info(
                "result", analysis=result.analysis, outcome=result.outcome, reason=result.reason
            )
        else:
            log.info("more images arrived; the study will be analyzed again")

    def _latest_report(self, earlier: list[StoredResult]) -> Predecessor | None:
        reports = [one for result in earlier for one in result.objects if one.kind == "report"]
        if not reports:
            return None
        header = read_instance(partial(self.store.get, reports[-1].key)).header
        return Predecessor(len(reports), header.SeriesInstanceUID, header.SOPInstanceUID)
