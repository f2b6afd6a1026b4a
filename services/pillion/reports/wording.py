"""The words of the patient's summary, in one language: those shipped, under the site's own."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, Field, PositiveFloat, ValidationError

from pillion.config import ConfigError, Settings
from pillion.reports import knowledge
from pillion.reports.result import Side

SHIPPED = Path(knowledge.__file__).parent
COMMON = "common"

Model = TypeVar("Model", bound=BaseModel)


def _fills(*names: str) -> AfterValidator:
    """A text that loses its size or side to a typing error would still read well."""

    def check(text: str) -> str:
        if set(re.findall(r"\{(.*?)\}", text)) != set(names):
            wanted = ", ".join(f"{{{name}}}" for name in names) or "none"
            raise ValueError(f"must have exactly these blanks: {wanted}")
        return text

    return AfterValidator(check)


def fill(text: str, **values: object) -> str:
    return re.sub(r"\{(\w+)\}", lambda blank: str(values[blank[1]]), text)


Topic = Literal[
    "seen", "meaning", "symptoms", "precautions", "urgent", "next", "questions", "limits"
]


class Common(BaseModel, extra="forbid"):
    headings: Annotated[dict[Topic, str], Field(min_length=8)]
    subject: Annotated[str, _fills("subject")]
    introduction: Annotated[str, _fills()]
    one_area: str
    numbered_area: Annotated[str, _fills("number")]
    place: Annotated[str, _fills("area", "place")]
    size: Annotated[str, _fills("size")]
    like: Annotated[str, _fills("thing")]
    things: Annotated[dict[PositiveFloat, str], Field(min_length=1)]  # by their width in mm
    no_size: str
    more_areas: str
    nothing_found: str
    left_out: str
    harmless: str
    edges: Annotated[dict[Literal["L", "R", "A", "P", "H", "F"], str], Field(min_length=6)]
    usual_sides: str
    patient_id: Annotated[str, _fills("id")]
    date: Annotated[str, _fills("day", "month", "year")]
    months: Annotated[list[str], Field(min_length=12, max_length=12)]
    contact: Annotated[str, _fills("contact")]
    revision: Annotated[str, _fills("number")]
    notice: Annotated[str, _fills("version", "model")]
    authorship: str
    reviewed_introduction: Annotated[str, _fills("reviewer")]
    reviewed_edited: Annotated[str, _fills()]
    reviewed_next: str
    reviewed_notice: Annotated[str, _fills("version", "model", "reviewer")]


class Sign(BaseModel, extra="forbid"):
    """One of a classifier's findings, by what is seen and not by what may cause it."""

    seen: str
    meaning: str


class Page(BaseModel, extra="forbid"):
    """One analysis's own words."""

    title: str
    subject: str  # its Medical Subject Heading
    marked_one: str
    marked_several: Annotated[str, _fills("count")]
    sides: dict[Side, str] = {}
    no_side: str = ""
    picture_sides: dict[Side, str] = {}  # for a picture that shows only one side of the body
    signs: dict[str, Sign] = {}
    caption_marked: str
    caption_unmarked: str
    meaning: str
    symptoms: str
    precautions: str
    urgent: str
    next: str
    questions: list[str]
    questions_unmarked: list[str]
    limits: str


@dataclass(frozen=True)
class Wording:
    language: str
    common: Common
    pages: dict[str, Page]
    site_name: str = ""
    site_contact: str = ""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()


def site_wording(settings: Settings) -> Wording:
    """Everything is read now, so that a mistake stops the start and not a patient's summary."""
    language, own = settings.summary_language, settings.summary_dir
    if own and not own.is_dir():
        raise ConfigError(f"summary_dir: {own} is not a folder")
    folders = [root / language for root in (SHIPPED, own) if root and (root / language).is_dir()]
    if not folders:
        raise ConfigError(f"there is no wording in {language!r}; add it under summary_dir")
    names = knowledge.analyses()
    for stray in (file for folder in folders for file in folder.glob("[!.]*.y*ml")):
        if stray.name not in [f"{name}.yaml" for name in (COMMON, *names)]:
            raise ConfigError(f"{stray} is named for no analysis")
    # A translation from before histology or reviews must not keep the service from starting.
    # What it lacks of them is in English.
    pages = {}
    for name in names:
        lacking = name == "histology" and not any((f / f"{name}.yaml").exists() for f in folders)
        pages[name] = _read([SHIPPED / "en"] if lacking else folders, name, Page, _covers(name))
    english = _contents(SHIPPED / "en" / f"{COMMON}.yaml")
    reviewed = {key: text for key, text in english.items() if key.startswith("reviewed_")}
    common = _read(folders, COMMON, Common, usual=reviewed)
    return Wording(language, common, pages, settings.site_name, settings.site_contact)


def _covers(analysis: str) -> Callable[[Page], list[str]]:
    known = knowledge.knowledge_for(analysis)
    return lambda page: [
        *(
            f"sides.{side}"
            for side in known.report.sides
            if known.called and side not in page.sides
        ),
        *(f"signs.{name}" for name in known.classes if name not in page.signs),
        *(["no_side"] if known.called and not page.no_side else []),
    ]


def _read(
    folders: list[Path],
    name: str,
    kind: type[Model],
    lacking: Callable[[Model], list[str]] = lambda _: [],
    usual: dict[str, Any] | None = None,
) -> Model:
    contents = usual or {}
    for file in (folder / f"{name}.yaml" for folder in folders):
        try:
            contents = _merged(contents, _contents(file))
        except (OSError, yaml.YAMLError, AttributeError) as error:
            raise ConfigError(f"{file} is not a UTF-8 YAML file of keys: {error}") from None
    try:
        read = kind.model_validate(contents)
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()]
    else:
        problems = [f"{key}: Field required" for key in lacking(read)]
    if problems:
        raise ConfigError(f"{file}: {'; '.join(problems)}")
    return read


def _contents(file: Path) -> Any:
    return (yaml.load(file.read_bytes(), yaml.CSafeLoader) if file.exists() else None) or {}


def _merged(shipped: dict[Any, Any], own: dict[Any, Any]) -> dict[Any, Any]:
    def one(key: object, value: Any) -> Any:
        nested = isinstance(value, dict) and isinstance(shipped.get(key), dict)
        return _merged(shipped[key], value) if nested else value

    return shipped | {key: one(key, value) for key, value in own.items()}
