"""Each analysis's codes and its wording for radiologists, read from the YAML file of its name."""

from functools import cache
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict
from pydicom.sr.coding import Code

from pillion.reports.result import Result, Side


class ReportWording(BaseModel, extra="forbid"):
    sides: dict[Side, str] = {}
    impression: str
    parts: str = ""
    nothing_found: str
    limits: str


class Class(BaseModel, extra="forbid"):
    """One of a classifier's findings."""

    label: str
    code: Code
    words: list[str]  # what a draft may call it
    present: str  # the sentence that stands in where a draft has none
    idioms: dict[str, bool] = {}  # whole sentences that assert or deny it, as patterns


class Types(BaseModel, extra="forbid"):
    """Exclusive classes, of which the report names the likely one."""

    heading: str
    names: dict[str, str]
    likely: str
    abstained: str
    caveat: str


class Measure(BaseModel, extra="forbid"):
    label: str = ""  # without one, the report's text leaves it out
    symbol: str = ""
    code: Code
    unit: Code = Code("1", "UCUM", "no units")


class Knowledge(BaseModel):
    model_config = ConfigDict(extra="forbid")

    series: str  # how its series descriptions begin
    label: str
    called: list[str] = []  # parts of the words that people label such an outline with
    parts: list[str] = []  # in the order of the worker's numbers
    segment_per_finding: bool = False
    upright: bool = False  # whether slices are turned the way radiologists hang a head
    body_part: str
    anatomy: Code
    category: Code = Code("49755003", "SCT", "Morphologically Abnormal Structure")
    finding: Code
    procedure: Code
    report: ReportWording
    classes: dict[str, Class] = {}
    types: Types | None = None
    measures: dict[str, Measure] = {}


def analyses() -> list[str]:
    return sorted(path.stem for path in Path(__file__).parent.glob("*.yaml"))


@cache
def knowledge_for(analysis: str) -> Knowledge:
    path = Path(__file__).with_name(f"{analysis}.yaml")
    return Knowledge.model_validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))


def knowledge_of(result: Result) -> Knowledge:
    return knowledge_for(str(result.analysis))
