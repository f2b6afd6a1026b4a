"""From the worker's answers, one for each source, to the one result of an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pillion.analyzer.census import Census
from pillion.analyzer.inputs import Loaded
from pillion.analyzer.routing.routes import unusable
from pillion.analyzer.worker_client import Declined, Segmentation
from pillion.reports.knowledge import knowledge_of
from pillion.reports.measurements import measure, side_of, volume_ml
from pillion.reports.result import Extent, Finding, Outcome, Result

Answers = Sequence[tuple[Loaded, Segmentation | Declined, Census | None]]


@dataclass(frozen=True)
class Examined:
    """A source whose answer passed the quality check."""

    loaded: Loaded
    found: Segmentation
    findings: Sequence[Finding]  # in the order of the labels
    census: Census | None = None  # of a slide


def interpret(result: Result, answers: Answers) -> tuple[Result, list[Examined]]:
    """`result` is the decline that stands if no answer is usable."""
    trusted: list[Examined] = []
    doubts, qualities, notes = [], [], list(result.notes)
    scores: dict[str, float] = {}
    for loaded, answer, census in answers:
        title = loaded.source.title
        result = replace(result, model=answer.model)
        if isinstance(answer, Declined):
            notes.append(unusable(title, answer.reason))
            continue
        qualities += [] if answer.quality is None else [answer.quality]
        scores |= {name: max(one, scores.get(name, 0)) for name, one in answer.scores.items()}
        if answer.doubt:
            doubts.append(answer.doubt if len(answers) == 1 else f"in {title}, {answer.doubt}")
        else:
            trusted.append(Examined(loaded, answer, (), census))
            notes += answer.notes
    examined: list[Examined] = []
    findings: list[Finding] = []
    for each in trusted:
        own = _classified(result, each.found, scores, findings) or _outlined(result, each)
        own = [replace(one, number=n) for n, one in enumerate(own, start=len(findings) + 1)]
        examined.append(replace(each, findings=own))
        findings += own
    rounded = {name: round(scores[name], 4) for name in sorted(scores)}
    result = replace(result, quality=min(qualities, default=None), notes=(), scores=rounded)
    # With one picture in doubt, "nothing found" in the others would say too much.
    if doubts and not findings:
        return replace(result, outcome=Outcome.UNRELIABLE, reason="; ".join(doubts)), []
    if not examined:
        return replace(result, reason=result.reason or "; ".join(notes)), []
    first, drafts = examined[0].found, [one.found.drafts for one in examined]
    return replace(
        result,
        outcome=Outcome.FINDINGS if findings else Outcome.NOTHING_FOUND,
        findings=tuple(findings),
        examined=tuple(dict.fromkeys(title for one in examined for title in _titles(one))),
        notes=(*notes, *(f"{doubt}, so its result is withheld" for doubt in doubts)),
        assessed=tuple(first.assessed),
        likely=first.likely,
        drafts={name: [text for own in drafts for text in own[name]] for name in first.drafts},
    ), examined


def _titles(one: Examined) -> list[str]:
    source, found = one.loaded.source, one.found
    used = [name for name in source.companions if found.parts is not None]
    used += ["t1c"] if source.companions and found.assessed else []
    return [source.title, *(source.companions[name].title for name in used)]


def _classified(
    result: Result, found: Segmentation, best: dict[str, float], earlier: list[Finding]
) -> list[Finding]:
    """A finding that several pictures show is listed once, with the one where it scores best."""
    classes, listed = knowledge_of(result).classes, {one.kind for one in earlier}
    return [
        Finding(0, classes[one.kind].label, round(one.score, 3), kind=one.kind)
        for one in found.lesions
        if one.kind and one.kind not in listed and one.score >= best[one.kind]
    ]


def _outlined(result: Result, examined: Examined) -> list[Finding]:
    source, found, knowledge = examined.loaded.source, examined.found, knowledge_of(result)
    findings = []
    for label, lesion in enumerate((one for one in found.lesions if not one.kind), start=1):
        extent = None if examined.census else _extent(examined, label, knowledge.parts)
        side = side_of(lesion.left_share) if lesion.HasField("left_share") else source.side
        measures = {
            n: round(lesion.measures[n], 2) for n in knowledge.measures if n in lesion.measures
        }
        score = round(lesion.score, 3)
        findings.append(
            Finding(0, knowledge.label, score, side, source.view, extent, None, measures)
        )
    return findings


def _extent(examined: Examined, label: int, part_names: Sequence[str]) -> Extent:
    source, affine, found = examined.loaded.source, examined.loaded.image.affine, examined.found
    mask, parts = found.labels == label, () if found.parts is None else enumerate(part_names, 1)
    return Extent(
        *measure(mask, affine, source.spacing is not None),
        volume_ml(mask, affine) if source.stack else None,
        {name: volume_ml(mask & (found.parts == n), affine) for n, name in parts},
    )
