"""The radiologist's draft, composed from a result and nothing else."""

import re

from pillion.reports.drafts import checked_draft
from pillion.reports.knowledge import Types, knowledge_of
from pillion.reports.result import ANALYZED, Finding, Outcome, Result
from pillion.reports.rules.reasoning import beside_classifier, explained
from pillion.version import VERSION

EDITABLE = ("Findings", "Impression")
RULES = "Rule base"

Sections = list[tuple[str, str]]  # headings, each with its text


def notice(result: Result) -> str:
    model = f", model {result.model}" if result.model else ""
    reviewed = "Not reviewed by a person"
    if review := result.review:
        done = "Reviewed, edited" if review.edited else "Reviewed"
        reviewed = f"{done} and {review.verdict} by {review.reviewer} on {review.at:%Y-%m-%d}"
    return (
        f"Made by software (Pillion {VERSION}{model}). {reviewed}. "
        "Pillion is not a certified medical device."
    )


def as_text(sections: Sections) -> str:
    return "\n".join(f"{heading}: {text}".replace("\n", "\n ") for heading, text in sections)


def as_sections(text: str) -> Sections:
    """A reader's further lines are indented, and so belong to the heading above."""
    parts = (part.partition(": ") for part in re.split(r"\n(?! )", text) if part)
    return [(heading, body.replace("\n ", "\n")) for heading, _, body in parts]


def caption(result: Result, finding: Finding) -> str:
    """The finding's name, with its side, view and sizes, or else its score."""
    if finding.kind:
        return f"{finding.label}: score {finding.score:.2f}"
    side = knowledge_of(result).report.sides[finding.side] if finding.side else "side not stated"
    if not (extent := finding.extent):
        count = f"{finding.measures['nuclei']:,.0f} counted"
        return f"{finding.label} {finding.number}: {side}, {finding.view}, {count}"
    volume = None if extent.volume_ml is None else f"{extent.volume_ml:.1f} ml"
    long, short = extent.long_axis.length_mm, extent.short_axis.length_mm
    axes = "size unknown (no pixel spacing)" if long is None else f"{long:.0f} x {short:.0f} mm"
    details = ", ".join(filter(None, (side, finding.view, volume, axes)))
    return f"{finding.label} {finding.number}: {details}"


def report_sections(result: Result) -> Sections:
    if result.outcome not in ANALYZED:
        verdict = (
            "Unreliable, so withheld" if result.outcome is Outcome.UNRELIABLE else "Not analyzed"
        )
        impression = f"{verdict}: {result.reason}. This says nothing about what the images show."
        return [("Impression", impression), ("Notice", notice(result))]
    knowledge = knowledge_of(result)
    sections = _classified(result) if knowledge.classes else _outlined(result)
    if knowledge.types and result.assessed:
        sections.append((knowledge.types.heading, _type(result, knowledge.types)))
    if result.rules:
        lines = [*explained(result.rules), beside_classifier(result.rules)]
        sections.append((RULES, "\n".join(lines)))
    limits = [f"Examined: {', '.join(result.examined)}.", knowledge.report.limits]
    if result.notes:
        limits.insert(1, f"Left out: {'; '.join(result.notes)}.")
    return [*sections, ("Limits", " ".join(limits)), ("Notice", notice(result))]


def _outlined(result: Result) -> Sections:
    wording = knowledge_of(result).report
    lines = [_finding_line(result, finding) for finding in result.findings]
    impression = wording.impression if lines else wording.nothing_found
    if any(finding.extent and finding.extent.parts_ml for finding in result.findings):
        impression += f" {wording.parts}"
    return [("Findings", " ".join(lines) or "Nothing was marked."), ("Impression", impression)]


def _finding_line(result: Result, finding: Finding) -> str:
    parts = finding.extent.parts_ml if finding.extent else {}
    details = [f"{name} {ml:.1f} ml" for name, ml in parts.items()]
    measures = knowledge_of(result).measures
    details += [
        f"{measures[name].label} {value:.10g} {measures[name].symbol}".strip()
        for name, value in finding.measures.items()
        if measures[name].label
    ]
    line = caption(result, finding)
    return f"{line} ({', '.join(details)})." if details else f"{line}."


def _classified(result: Result) -> Sections:
    knowledge = knowledge_of(result)
    wording, classes = knowledge.report, knowledge.classes
    closing = wording.impression if result.findings else wording.nothing_found
    sections = [
        ("Findings", " ".join(checked_draft(result, "findings")) or "Nothing was marked."),
        ("Impression", " ".join([*checked_draft(result, "impression"), closing])),
    ]
    if result.findings:
        sections.append(("Scores", " ".join(f"{caption(result, one)}." for one in result.findings)))
    for heading, wanted in (("Looked for", True), ("Not assessed", False)):
        labels = [one.label for name, one in classes.items() if (name in result.assessed) == wanted]
        if labels:
            sections.append((heading, f"{', '.join(labels).capitalize()}."))
    return sections


def _type(result: Result, types: Types) -> str:
    scores = ", ".join(f"{name} {result.scores[key]:.2f}" for key, name in types.names.items())
    verdict = types.likely.format(types.names[result.likely]) if result.likely else types.abstained
    return f"{verdict} Scores: {scores}. {types.caveat}"
