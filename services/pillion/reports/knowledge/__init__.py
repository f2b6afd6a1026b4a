"""Each analysis's codes and wording, read from the YAML file of its name."""

from functools import cache
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict
from pydicom.sr.coding import Code

from pillion.reports.result import Result, Side


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Section(_Strict):
    heading: str
    paragraphs: list[str] = []
    bullets: list[str] = []


class ReportWording(_Strict):
    sides: dict[Side, str]
    impression: str
    parts: str = ""
    nothing_found: str
    limits: str


class SummaryWording(_Strict):
    title: str
    introduction: str
    seen_heading: str
    marked_one: str
    marked_several: str
    size: str
    more_areas: str
    sides: dict[Side, str]
    no_side: str = "in one of the pictures"
    left_out: str = ""
    nothing_found: str
    caption_marked: str
    caption_unmarked: str
    edges: dict[str, str] = {}  # by DICOM's letter for the direction
    after_findings: list[Section]
    after_nothing_found: list[Section]
    urgent: Section


class Knowledge(_Strict):
    series: str  # how its series descriptions begin
    label: str
    parts: list[str] = []  # in the order of the worker's numbers
    segment_per_finding: bool = False
    body_part: str
    anatomy: Code
    finding: Code
    procedure: Code
    report: ReportWording
    summary: SummaryWording


@cache
def knowledge_for(analysis: str) -> Knowledge:
    path = Path(__file__).with_name(f"{analysis}.yaml")
    return Knowledge.model_validate(yaml.safe_load(path.read_bytes()))


def knowledge_of(result: Result) -> Knowledge:
    return knowledge_for(str(result.analysis))
