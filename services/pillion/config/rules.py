"""Routing rules: which analyses an image is offered to, and where their results go."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Annotated, Self

import yaml
from pydantic import BaseModel, BeforeValidator, model_validator

Words = Annotated[list[str], BeforeValidator(lambda one: one if isinstance(one, list) else [one])]
Facts = Mapping[str, list[str]]  # for each condition, an image's values


class Rule(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """It matches when each of its conditions has a pattern that fits."""

    modality: Words | None = None
    sop_class: Words | None = None
    body_part: Words | None = None
    description: Words | None = None
    calling_ae: Words | None = None
    called_ae: Words | None = None
    analyses: Words | None = None
    destinations: Words | None = None

    @model_validator(mode="after")
    def _decides_something(self) -> Self:
        if self.analyses is None and self.destinations is None:
            raise ValueError("a rule needs `analyses`, `destinations` or both")
        if self.destinations == []:
            raise ValueError("results need a destination; `analyses: []` ignores the images")
        return self

    @property
    def matches_all(self) -> bool:
        return self.model_fields_set <= {"analyses", "destinations"}

    def matches(self, facts: Facts) -> bool:
        """A condition that `facts` leaves out is not tested."""
        return all(
            any(fnmatchcase(value.casefold(), one.casefold()) for value in values for one in own)
            for name, values in facts.items()
            if (own := getattr(self, name)) is not None
        )


@cache
def shipped_rules() -> list[Rule]:
    rules = yaml.safe_load(Path(__file__).with_name("rules.yaml").read_bytes())
    return [Rule.model_validate(rule) for rule in rules]
