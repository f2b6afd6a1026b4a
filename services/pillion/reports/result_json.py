"""One entry of `result.json`, which the ledger keeps too."""

from typing import Any

from pydantic import TypeAdapter

from pillion.reports.result import Finding, Reasoning, Result
from pillion.reports.summary import Summary
from pillion.reports.text import as_text, report_sections

DETAIL = TypeAdapter(Result)  # the whole of a result, from which a review writes its summary
_RULES = TypeAdapter(Reasoning)


def as_json(result: Result, summary: Summary | None = None) -> dict[str, Any]:
    return {
        "analysis": result.analysis,
        "model": result.model,
        "series_uids": list(result.series_uids),
        "outcome": result.outcome.value,
        "reason": result.reason,
        "quality": result.quality,
        "findings": [_finding(finding) for finding in result.findings],
        "scores": dict(result.scores),
        "rules": result.rules and _RULES.dump_python(result.rules, mode="json"),
        "report": as_text(report_sections(result)),
        "summary": summary and summary.text,
    }


def _finding(finding: Finding) -> dict[str, Any]:
    extent = finding.extent
    return {
        "label": finding.label,
        "score": finding.score,
        "side": finding.side and finding.side.value,
        "view": finding.view,
        "volume_ml": extent and extent.volume_ml,
        "parts_ml": dict(extent.parts_ml) if extent else {},
        "long_axis_mm": finding.size_mm,
        "short_axis_mm": extent and extent.short_axis.length_mm,
        "measures": dict(finding.measures),
    }
