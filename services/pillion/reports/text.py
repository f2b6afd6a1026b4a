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


def sizes(finding: Finding) -> str:
    axes = f"{finding.long_axis.length_mm:.0f} x {finding.short_axis.length_mm:.0f} mm"
    return f"{finding.volume_ml:.1f} ml, {axes}"


def report_sections(result: Result) -> list[tuple[str, str]]:
    """Headings, each with its text."""
    if result.outcome not in SUMMARIZED:
        verdict = (
            "Unreliable, so withheld" if result.outcome is Outcome.UNRELIABLE else "Not analyzed"
        )
        impression = f"{verdict}: {result.reason}. This says nothing about what the images show."
        return [("Impression", impression), ("Notice", notice(result))]
    wording = knowledge_of(result).report
    lines = [
        f"{finding.label} {finding.number}: {wording.sides[finding.side]}, {sizes(finding)}."
        for finding in result.findings
    ]
    return [
        ("Findings", " ".join(lines) or "Nothing was marked."),
        ("Impression", wording.impression if lines else wording.nothing_found),
        ("Limits", wording.limits),
        ("Notice", notice(result)),
    ]


def summary_sections(result: Result) -> list[Section]:
    """First what was seen, last when to get help."""
    wording = knowledge_of(result).summary
    count = len(result.findings)
    if not count:
        seen = Section(heading=wording.seen_heading, paragraphs=[wording.nothing_found])
        return [seen, *wording.after_nothing_found, wording.urgent]
    paragraphs = [wording.marked_one if count == 1 else wording.marked_several.format(count=count)]
    paragraphs += [
        wording.area.format(
            name="The area" if count == 1 else f"Area {finding.number}",
            side=wording.sides[finding.side],
            size=f"{finding.long_axis.length_mm:.0f} mm",
        )
        for finding in result.findings[:AREAS_IN_SUMMARY]
    ]
    if count > AREAS_IN_SUMMARY:
        paragraphs.append(wording.more_areas)
    seen = Section(heading=wording.seen_heading, paragraphs=paragraphs)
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
                "side": finding.side.value,
                "volume_ml": finding.volume_ml,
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
