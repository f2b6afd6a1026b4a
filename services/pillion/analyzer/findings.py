"""From the worker's answers, one for each source, to the one result of an analysis."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pillion.analyzer.inputs import Loaded
from pillion.analyzer.routing.routes import unusable
from pillion.analyzer.worker_client import Declined, Segmentation
from pillion.reports.knowledge import knowledge_of
from pillion.reports.measurements import measure, side_of, volume_ml
from pillion.reports.result import Finding, Outcome, Result


@dataclass(frozen=True)
class Examined:
    """A source whose outline passed the quality check."""

    loaded: Loaded
    found: Segmentation
    findings: Sequence[Finding]  # in the order of the labels


def interpret(
    result: Result, answers: Sequence[tuple[Loaded, Segmentation | Declined]]
) -> tuple[Result, list[Examined]]:
    """`result` is the decline that stands if no answer is usable."""
    examined: list[Examined] = []
    findings: list[Finding] = []
    doubts, qualities, notes = [], [], list(result.notes)
    for loaded, answer in answers:
        title = loaded.source.title
        result = replace(result, model=answer.model)
        if isinstance(answer, Declined):
            notes.append(unusable(title, answer.reason))
            continue
        qualities += [] if answer.quality is None else [answer.quality]
        if answer.doubt:
            doubts.append(answer.doubt if len(answers) == 1 else f"in {title}, {answer.doubt}")
            continue
        own = _measure(result, loaded, answer, len(findings))
        examined.append(Examined(loaded, answer, own))
        findings += own
        notes += answer.notes
    result = replace(result, quality=min(qualities, default=None), notes=())
    # With one picture in doubt, "nothing found" in the others would say too much.
    if doubts and not findings:
        return replace(result, outcome=Outcome.UNRELIABLE, reason="; ".join(doubts)), []
    if not examined:
        return replace(result, reason=result.reason or "; ".join(notes)), []
    return replace(
        result,
        outcome=Outcome.FINDINGS if findings else Outcome.NOTHING_FOUND,
        findings=tuple(findings),
        examined=tuple(dict.fromkeys(title for one in examined for title in _titles(one))),
        notes=(*notes, *(f"{doubt}, so its result is withheld" for doubt in doubts)),
    ), examined


def _titles(one: Examined) -> list[str]:
    source = one.loaded.source
    companions = source.companions.values() if one.found.parts is not None else ()
    return [source.title, *(other.title for other in companions)]


def _measure(result: Result, loaded: Loaded, found: Segmentation, earlier: int) -> list[Finding]:
    source, affine, knowledge = loaded.source, loaded.image.affine, knowledge_of(result)
    findings = []
    for label, lesion in enumerate(found.lesions, start=1):
        mask = found.labels == label
        slice_index, long_axis, short_axis = measure(mask, affine, source.spacing is not None)
        parts = () if found.parts is None else enumerate(knowledge.parts, start=1)
        findings.append(
            Finding(
                number=earlier + label,
                label=knowledge.label,
                score=round(lesion.score, 3),
                side=side_of(lesion.left_share) if lesion.HasField("left_share") else source.side,
                view=source.view,
                volume_ml=volume_ml(mask, affine) if source.stack else None,
                parts_ml={name: volume_ml(mask & (found.parts == n), affine) for n, name in parts},
                slice=slice_index,
                long_axis=long_axis,
                short_axis=short_axis,
            )
        )
    return findings
