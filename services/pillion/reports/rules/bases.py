"""What a rule base is made of, and the checks of its rules and of a reader's signs."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from pillion.logs import SafeError
from pillion.reports import knowledge

PRESENT = "present"  # the one term of a plain sign
FAINTEST = 0.05  # of a rule that counts: a bell never reaches 0
ANSWERS = {"yes": 1.0, PRESENT: 1.0, "no": 0.0, "absent": 0.0}

_CONDITION = re.compile(r"(not )?(\w+)(?: is ([\w-]+(?: or [\w-]+)*))?")


class SignError(SafeError):
    """The message tells a reader what to enter instead."""


class _Part(BaseModel, extra="forbid", allow_inf_nan=False):
    pass


class Term(_Part):
    """How far a number belongs to a word such as "large"."""

    bell: tuple[float, float] | None = None  # its middle, and how far off it is half true
    rises: tuple[float, float] | None = None
    falls: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("a term has one of `bell`, `rises` and `falls`")
        low, high = self.rises or self.falls or (0, self.bell[1] if self.bell else 0)
        if not low < high:
            raise ValueError("a slope's numbers must ascend, and a bell's width be above 0")
        return self

    @property
    def is_share(self) -> bool:
        return all(0 <= number <= 1 for number in self.bell or self.rises or self.falls or ())

    def degree(self, value: float) -> float:
        if self.bell:
            return 1 / (1 + min(abs(value - self.bell[0]) / self.bell[1], 1e6) ** 6)
        low, high = self.rises or self.falls or (0, 1)
        share = min(max((value - low) / (high - low), 0), 1)
        return share if self.rises else 1 - share


def _named(terms: Any) -> Any:
    return dict.fromkeys(map(str, terms)) if isinstance(terms, list) else terms


class Input(_Part, coerce_numbers_to_str=True):
    label: str
    terms: Annotated[dict[str, Term | None], BeforeValidator(_named)] = {}
    measure: str | None = None  # of a finding; what a reader enters takes its place

    @property
    def choices(self) -> list[str]:
        return list(self.terms) or ["yes", "no"]

    def takes(self, value: str) -> bool:
        try:
            return bool(self.degrees(value))
        except ValueError:
            return False

    def degrees(self, value: str | float) -> dict[str, float]:
        """Raises ValueError for a value that it cannot take."""
        if value in self.terms:
            return {name: float(name == value) for name in self.terms}
        number = ANSWERS[value] if not self.terms and value in ANSWERS else float(value)
        shapes = {name: term for name, term in self.terms.items() if term}
        most = math.inf if self.measure else 1
        if len(shapes) < len(self.terms) or not (math.isfinite(number) and 0 <= number <= most):
            raise ValueError
        return {name: term.degree(number) for name, term in shapes.items()} or {PRESENT: number}


class Diagnosis(_Part):
    label: str
    malignant: bool
    severity: Term  # from 0 to 1: its output term


class Condition(_Part):
    text: str
    denied: bool
    input: str
    terms: list[str]

    @model_validator(mode="before")
    @classmethod
    def _parsed(cls, text: Any) -> Any:
        if not (match := _CONDITION.fullmatch(" ".join(str(text).split()))):
            raise ValueError(f"{text!r} is not of the form [not] INPUT [is TERM [or TERM]]")
        terms = (match[3] or PRESENT).split(" or ")
        return {"text": match[0], "denied": bool(match[1]), "input": match[2], "terms": terms}


class Rule(_Part, coerce_numbers_to_str=True):
    name: str
    all: list[Condition] = []
    any: list[Condition] = []
    then: str
    weight: float = Field(1, ge=FAINTEST, le=1)


class RuleBase(_Part):
    name: str
    inputs: dict[str, Input]
    exclusive: list[tuple[str, str]] = []  # signs that are never seen together
    diagnoses: dict[str, Diagnosis]
    rules: list[Rule]

    @property
    def warnings(self) -> list[str]:
        used = {
            (c.input, t) for rule in self.rules for c in (*rule.all, *rule.any) for t in c.terms
        }
        return [
            f"no {self.name} rule uses {name}{f' is {term}' * bool(one.terms)}"
            for name, one in self.inputs.items()
            for term in one.terms or [PRESENT]
            if (name, term) not in used
        ]

    def check(self, signs: Mapping[str, str]) -> None:
        seen = set()
        for name, value in signs.items():
            if not (one := self.inputs.get(name)):
                raise SignError(f"{self.name} has no sign {name!r}; `pillion rules` lists them.")
            if not one.takes(value):
                raise SignError(
                    f"{name} cannot be {value!r}; it is one of {', '.join(one.choices)}."
                )
            seen |= {name} if one.degrees(value).get(PRESENT, 0) > 0.5 else set()
        for pair in (pair for pair in self.exclusive if seen >= set(pair)):
            labels = " and ".join(f"“{self.inputs[name].label}”" for name in pair)
            raise SignError(f"{labels} exclude each other ({', '.join(pair)}).")

    def faults(self) -> Iterator[str]:
        measures = knowledge.knowledge_for("histology").measures
        for name, one in self.inputs.items():
            if not re.fullmatch("[a-z][a-z0-9_]*", name):
                yield f"input {name}: a name has only small letters, digits and _"
            for term in (term for term in one.terms if not re.fullmatch(r"[\w-]+", term)):
                yield f"input {name}: the term {term!r} must be one word"
            if any(term != term.lower() for term in one.terms):
                yield f"input {name}: its terms must be in small letters"
            if one.measure and (one.measure not in measures or not all(one.terms.values() or [0])):
                yield f"input {name}: it needs shaped terms, and one of {', '.join(measures)}"
            if not (one.measure or all(term.is_share for term in one.terms.values() if term)):
                yield f"input {name}: without a `measure`, its numbers run from 0 to 1"
        plain = {name for name, one in self.inputs.items() if not one.terms}
        for name in sorted({name for pair in self.exclusive for name in pair} - plain):
            yield f"exclusive: there is no yes-or-no input {name}"
        for name in (name for name, one in self.diagnoses.items() if not one.severity.is_share):
            yield f"diagnosis {name}: severity runs from 0 to 1, with a point for decimals"
        names = Counter(rule.name for rule in self.rules)
        for number, rule in enumerate(self.rules, start=1):
            repeated = ["another rule has this name"] * (names[rule.name] > 1)
            for fault in (*repeated, *self._faults_of(rule)):
                yield f"rule {number} ({rule.name}): {fault}"
        for name in sorted(self.diagnoses.keys() - {rule.then for rule in self.rules}):
            yield f"no rule concludes {name}"

    def _faults_of(self, rule: Rule) -> Iterator[str]:
        if rule.then not in self.diagnoses:
            yield f"{rule.then} is not one of {', '.join(self.diagnoses)}"
        if not (rule.all or rule.any):
            yield "it needs conditions under `all` or `any`"
        for one in (*rule.all, *rule.any):
            if one.input not in self.inputs:
                yield f"there is no input {one.input}"
            elif not set(one.terms) <= set(terms := self.inputs[one.input].terms or [PRESENT]):
                yield (
                    f"{one.input} can only be {', '.join(terms)}"
                    if self.inputs[one.input].terms
                    else f"write `{one.input}` or `not {one.input}`"
                )
        for name, own in self.inputs.items():
            asked = [one for one in rule.all if one.input == name]
            if len(asked) > 1 and not any(own.terms.values()):  # shaped terms overlap
                answers = own.terms or [PRESENT, "absent"]
                if not any(all((a in c.terms) != c.denied for c in asked) for a in answers):
                    yield f"it can never fire, as its conditions on {name} exclude each other"
        needed = {one.input for one in rule.all if not one.denied}
        for pair in (pair for pair in self.exclusive if needed >= set(pair)):
            yield f"it can never fire, as {' and '.join(pair)} exclude each other"


def check_for_any(bases: Iterable[RuleBase], signs: Mapping[str, str]) -> None:
    """Before the pictures say which base applies. Two may share an input, but not its terms."""

    def fit(base: RuleBase) -> int:
        known = signs.keys() & base.inputs.keys()
        return sum(1 + base.inputs[name].takes(signs[name]) for name in known)

    max(bases, key=fit).check(signs)
