"""From a route to a result and its DICOM objects. The service and the batch command share it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from pillion.analyzer.census import take_census
from pillion.analyzer.findings import Answers, Examined, interpret
from pillion.analyzer.inputs import Inputs, Loaded, load, series_uids
from pillion.analyzer.objects import build_objects, console_views
from pillion.analyzer.routing.routes import Route
from pillion.analyzer.worker_client import Declined, Image, Request, Segmentation, WorkerClient
from pillion.dicom.attributes import text
from pillion.dicom.identity import identity
from pillion.dicom.provenance import Predecessor, Provenance, Written
from pillion.metrics import STAGE_SECONDS
from pillion.reports import nuclei
from pillion.reports.picture import Picture
from pillion.reports.preview import View, write_preview
from pillion.reports.result import ANALYZED, Outcome, Result
from pillion.reports.result_json import as_json
from pillion.reports.rules.bases import RuleBase
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.rules.reasoning import reasoned
from pillion.reports.summary import Summary, summarize
from pillion.reports.text import report_sections
from pillion.reports.wording import Wording


@dataclass(frozen=True)
class Output:
    result: Result
    written: Sequence[tuple[str, Written]] = ()  # each with its kind
    inputs: str = ""  # a digest that changes when, and only when, the result could
    summary: Summary | None = None
    preview: Callable[[], bytes] | None = None  # only the service has a use for it
    files: Mapping[str, bytes] = field(default_factory=dict)  # tables, by their names

    @property
    def document(self) -> dict[str, Any]:
        return as_json(self.result, self.summary)


class UnchangedError(Exception):
    """The standing result was made from these same inputs."""


@dataclass(frozen=True)
class Pipeline:
    worker: WorkerClient
    wording: Wording
    site_models: Callable[[str], Mapping[str, bytes]] = lambda analysis: {}
    rule_bases: Mapping[str, RuleBase] = field(default_factory=read_rule_bases)
    signs: Mapping[str, str] = field(default_factory=dict)  # that a reader gave beforehand

    def analyze(
        self,
        route: Route,
        study: str,
        standing: str | None = None,
        replaces: Predecessor | None = None,
    ) -> Output:
        """`standing` is the `inputs` of this analysis's current result, and `replaces` its SR."""
        for candidate in (route, *route.fallbacks):
            inputs = load(candidate)
            if inputs.digest == standing:
                raise UnchangedError
            declined, answers = self._infer(inputs, study)
            result, examined = interpret(declined, answers)
            if result.outcome is not Outcome.DECLINED:
                break

        if route.tentative and result.outcome is Outcome.DECLINED and not replaces:
            result = replace(result, analysis=None)
        if route.rule_base and result.outcome in ANALYZED:
            result = reasoned(result, self.rule_bases[route.rule_base], self.signs)
        evidence = [instance.header for instance in inputs.route.instances]
        filed = text(evidence[0], "StudyInstanceUID") and all(result.series_uids)
        if not (result.analysis and filed):
            return Output(result, (), inputs.digest)
        with STAGE_SECONDS.labels("write").time():
            summary = summarize(result, self.wording) if result.outcome in ANALYZED else None
            made_from = inputs.digest + self.wording.digest + str(result.rules or "")
            provenance = Provenance(result, made_from, identity(evidence[0]), replaces)
            objects, picture = build_objects(provenance, evidence, examined, summary)
        preview: Callable[[], bytes] | None = partial(_preview, result, examined, picture)
        if result.outcome is Outcome.UNRELIABLE:
            preview = partial(_withheld_preview, declined, answers)
        declines = result.outcome is Outcome.DECLINED
        counted = [(f, one.census.nuclei) for one in examined if one.census for f in one.findings]
        files = nuclei.tables(counted) if counted else {}
        return Output(result, objects, inputs.digest, summary, None if declines else preview, files)

    def _infer(self, inputs: Inputs, study: str) -> tuple[Result, Answers]:
        """The decline that stands if no answer is usable, and the answers."""
        route = inputs.route
        site_models = self.site_models(str(route.analysis))

        @STAGE_SECONDS.labels("inference").time()
        def ask(one: Loaded, image: Image) -> Segmentation | Declined:
            request = Request(
                str(route.analysis),
                study,
                image,
                one.source.spacing is not None,
                one.companions,
                route.model,
                route.min_score,
                one.source.color,
                site_models,
            )
            return self.worker.analyze(request)

        answers: Answers = [
            (one, *take_census(one, partial(ask, one)))
            if one.survey
            else (one, ask(one, one.image), None)
            for one in inputs.loaded
        ]
        declined = Result(
            route.analysis,
            Outcome.DECLINED,
            series_uids(route),
            reason=route.reason,
            notes=tuple(route.notes),
        )
        return declined, answers


def _preview(result: Result, examined: Sequence[Examined], picture: Picture | None) -> bytes:
    return write_preview(_views(result, examined), picture, None)


def _withheld_preview(declined: Result, answers: Answers) -> bytes:
    """What would have been sent, had it passed the quality check."""
    trusting = [
        (loaded, one if isinstance(one, Declined) else replace(one, doubt=None), census)
        for loaded, one, census in answers
    ]
    result, examined = interpret(declined, trusting)
    draft = report_sections(result)[0][1] if result.findings else None
    return write_preview(_views(result, examined), None, draft)


def _views(result: Result, examined: Sequence[Examined]) -> list[View]:
    return [view for one in examined for view in console_views(result, one)]
