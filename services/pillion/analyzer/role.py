"""The analyzer's job: load a quiet study, analyze it, and store what is to be sent."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import structlog
from pydantic import TypeAdapter

from pillion import metrics
from pillion.analyzer.pipeline import Output, Pipeline, UnchangedError
from pillion.analyzer.reading import read_study
from pillion.analyzer.routing import route
from pillion.analyzer.routing.routes import Route
from pillion.analyzer.worker_client import WorkerUnpreparedError
from pillion.config import Settings
from pillion.dicom.corrections import is_segmentation
from pillion.dicom.instances import read_instance
from pillion.dicom.provenance import KINDS, Predecessor
from pillion.logs import describe
from pillion.reports import preview
from pillion.reports.result import Outcome, Result
from pillion.reports.result_json import DETAIL
from pillion.state.jobs import Job
from pillion.state.ledger import Ledger
from pillion.state.outages import OutageError
from pillion.state.queue import Queue
from pillion.state.results import StoredObject, StoredResult
from pillion.state.runner import NotYetError
from pillion.state.store import Store

MAX_ATTEMPTS = 5
HELD = {None: (), "summary": ("summary",), "everything": KINDS}

log = structlog.get_logger()


@dataclass(frozen=True)
class Draft:
    new: Sequence[StoredResult]
    destinations: Mapping[str, Sequence[str]]  # by analysis
    learn: bool = False  # the study has outlines from elsewhere, or may have cases to take back


DRAFT = TypeAdapter(Draft)


@dataclass(frozen=True)
class Analyzer:
    ledger: Ledger
    store: Store
    queue: Queue
    pipeline: Pipeline
    settings: Settings

    def __call__(self, job: Job) -> None:
        """With nothing else to do, it works during the quiet time. Any image voids that draft."""
        jobs, quiet_at = self.ledger.jobs, job.last_image_at + self.settings.quiet_seconds
        if not job.draft and not (time.time() < quiet_at and jobs.others_are_due(job)):
            job = replace(job, draft=DRAFT.dump_python(self._draft(job), mode="json"))
        quiet_at = max(quiet_at, jobs.held_until(job))
        if not job.draft or time.time() < quiet_at:
            jobs.put_off(job, quiet_at - time.time(), None, failed=False)
        else:
            self._record(job, DRAFT.validate_python(job.draft))

    def give_up(self, job: Job, cause: str) -> None:
        """For a fault that came before any one analysis, or that killed the process."""
        failed = Output(Result(None, Outcome.FAILED, reason=cause))
        self._record(job, Draft([self._store(job, failed)], {}))

    def _draft(self, job: Job) -> Draft:
        with metrics.STAGE_SECONDS.labels("route").time():
            lots = self.ledger.images.lots(job.study)
            instances = read_study(lots, self.store, self.settings)
            routes = route(instances, self.settings)
        remaining = job.last_image_at + self.settings.longest_wait - time.time()
        if remaining > 0 and (waiting := next((one for one in routes if one.incomplete), None)):
            raise NotYetError(waiting.reason or "a better series is incomplete", remaining)
        earlier = self.ledger.results.of(job.study)
        outputs = [output for one in routes if (output := self._analyze(job, one, earlier))]
        destinations = {one.analysis: one.destinations for one in routes if one.analysis}
        learn = self.settings.learning and (
            any(map(is_segmentation, instances)) or bool(self.ledger.cases.of(job.study))
        )
        return Draft([self._store(job, output) for output in outputs], destinations, learn)

    def _analyze(self, job: Job, chosen: Route, earlier: list[StoredResult]) -> Output | None:
        own = [result for result in earlier if result.analysis == chosen.analysis]
        if chosen.tentative and not own:  # its decline was recorded under no analysis
            own = [result for result in earlier if result.analysis is None]
        standing = next((result for result in reversed(own) if result.inputs), None)
        try:
            inputs = standing.inputs if standing else None
            output = self.pipeline.analyze(chosen, job.study, inputs, self._latest_report(own))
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
        expired = standing and any(not one.key for one in standing.objects)
        if expired and output.result.outcome is Outcome.DECLINED:
            log.info("only a part of a deleted study came again; its result stands")
            return None
        return output

    def _record(self, job: Job, draft: Draft) -> None:
        told = [
            (one.analysis, one.document["outcome"], one.document["reason"]) for one in draft.new
        ]
        failure = next((reason for _, outcome, reason in told if outcome == Outcome.FAILED), None)
        held = {name: HELD[one.after_review] for name, one in self.settings.destinations.items()}
        results = self.ledger.results
        if not results.record(job, draft.new, draft.destinations, failure, held, learn=draft.learn):
            log.info("more images arrived; the study will be analyzed again")
            return
        for analysis, outcome, reason in told:
            metrics.OUTCOMES.labels(analysis or "none", outcome).inc()
            report = log.error if outcome == Outcome.FAILED else log.info
            report("result", analysis=analysis, outcome=outcome, reason=reason)
        if failure:
            self.queue.bury(job.task, job.study)

    def _store(self, job: Job, output: Output) -> StoredResult:
        objects = [
            StoredObject.put(self.store, job.study, kind, one.dataset, one.data)
            for kind, one in output.written
        ]
        files = {name: self.store.put(job.study, one, ".csv") for name, one in output.files.items()}
        if output.preview:
            files[preview.FILE] = self.store.put(job.study, output.preview(), ".zip")
        result, detail = output.result, DETAIL.dump_python(output.result, mode="json")
        return StoredResult(result.analysis, output.inputs, output.document, objects, detail, files)

    def _latest_report(self, earlier: list[StoredResult]) -> Predecessor | None:
        reports = [one for result in earlier for one in result.objects if one.kind == "report"]
        if not reports:
            return None
        last = reports[-1]
        if not (series := last.series_uid) and last.key:  # a ledger of format 1 did not keep it
            series = read_instance(partial(self.store.get, last.key)).header.SeriesInstanceUID
        return Predecessor(len(reports), series, last.sop_uid)
