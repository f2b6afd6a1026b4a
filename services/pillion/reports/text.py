"""The radiologist's draft and the patient's summary, composed from a result and nothing else."""

from typing import Any

from pillion.reports.knowledge import Section, knowledge_of
from pillion.reports.result import Finding, Outcome, Result
from pillion.version import VERSION

AREAS_IN_SUMMARY = 3
SUMMARIZED = (Outcome.FINDINGS, Outcome.NOTHING_FOUND)


def notice(result: Result) -> str:
    model = f", model {result.model}" if result.model else ""
    return (
        f"Made by software (Pillion {VERSION}{model}). Not reviewed by a person. "
        "Pillion is not a certified medical device."
    )


def description(result: Result, finding: Finding) -> str:
    """Side, view and sizes."""
    side = knowledge_of(result).report.sides[finding.side] if finding.side else "side not stated"
    volume = None if finding.volume_ml is None else f"{finding.volume_ml:.1f} ml"
    long, short = finding.long_axis.length_mm, finding.short_axis.length_mm
    axes = "size unknown (no pixel spacing)" if long is None else f"{long:.0f} x {short:.0f} mm"
    return ", ".join(filter(None, (side, finding.view, volume, axes)))


def _finding_line(result: Result, finding: Finding) -> str:
    parts = ", ".join(f"{name} {ml:.1f} ml" for name, ml in finding.parts_ml.items())
    line = f"{finding.label} {finding.number}: {description(result, finding)}"
    return f"{line} ({parts})." if parts else f"{line}."


def report_sections(result: Result) -> list[tuple[str, str]]:
    """Headings, each with its text."""
    if result.outcome not in SUMMARIZED:
        verdict = (
            "Unreliable, so withheld" if result.outcome is Outcome.UNRELIABLE else "Not analyzed"
        )
        impression = f"{verdict}: {result.reason}. This says nothing about what the images show."
        return [("Impression", impression), ("Notice", notice(result))]
    wording = knowledge_of(result).report
    lines = [_finding_line(result, finding) for finding in result.findings]
    impression = wording.impression if lines else wording.nothing_found
    if any(finding.parts_ml for finding in result.findings):
        impression += f" {wording.parts}"
    limits = [f"Examined: {', '.join(result.examined)}.", wording.limits]
    if result.notes:
        limits.insert(1, f"Left out: {'; '.join(result.notes)}.")
    return [
        ("Findings", " ".join(lines) or "Nothing was marked."),
        ("Impression", impression),
        ("Limits", " ".join(limits)),
        ("Notice", notice(result)),
    ]


def summary_sections(result: Result) -> list[Section]:
    """First what was seen, last when to get help."""
    wording = knowledge_of(result).summary
    count = len(result.findings)
    left_out = [wording.left_out] if result.notes and wording.left_out else []
    if not count:
        seen = Section(heading=wording.seen_heading, paragraphs=[wording.nothing_found, *left_out])
        return [seen, *wording.after_nothing_found, wording.urgent]
    paragraphs = [wording.marked_one if count == 1 else wording.marked_several.format(count=count)]
    for finding in result.findings[:AREAS_IN_SUMMARY]:
        name = "The area" if count == 1 else f"Area {finding.number}"
        side = wording.sides[finding.side] if finding.side else wording.no_side
        paragraphs.append(f"{name} is {side}.")
        if finding.long_axis.length_mm is not None:
            paragraphs[-1] += " " + wording.size.format(
                size=f"{finding.long_axis.length_mm:.0f} mm"
            )
    if count > AREAS_IN_SUMMARY:
        paragraphs.append(wording.more_areas)
    seen = Section(heading=wording.seen_heading, paragraphs=[*paragraphs, *left_out])
    return [seen, *wording.after_findings, wording.urgent]


def as_json(result: Result) -> dict[str, Any]:
    """One entry of `result.json`."""
    return {
        "analysis": result.analysis,
        "model": result.model,
        "series_uids": list(result.series_uids),
        "outcome": result.outcome.value,
        "reason": result.reason,
        "quality": result.quality,
        "findings": [
            {
                "label": finding.label,
                "score": finding.score,
                "side": finding.side and finding.side.value,
                "view": finding.view,
                "volume_ml": finding.volume_ml,
                "parts_ml": dict(finding.parts_ml),
                "long_axis_mm": finding.long_axis.length_mm,
                "short_axis_mm": finding.short_axis.length_mm,
            }
            for finding in result.findings
        ],
        "scores": {},
        "report": "\n".join(f"{heading}: {text}" for heading, text in report_sections(result)),
        "summary": _summary(result) if result.outcome in SUMMARIZED else None,
    }


def _summary(result: Result) -> str:
    blocks = [
        "\n".join([section.heading, *section.paragraphs, *section.bullets])
        for section in summary_sections(result)
    ]
    return "\n\n".join([knowledge_of(result).summary.introduction, *blocks, notice(result)])
