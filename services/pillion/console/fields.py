"""What people type and what addresses hold, as types that FastAPI checks."""

import re
from datetime import date
from typing import Annotated, Literal

from fastapi import Form, Path, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from pillion.reports.result import Outcome

LONGEST_TEXT = 8000


def _clean(text: str) -> str:
    """PostgreSQL refuses a NUL, and DICOM most other control characters."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f]", " ", text.replace("\r\n", "\n")).strip()


# Cleaned first: a browser counts a line break as one character, and sends two.
Text = Annotated[str, AfterValidator(_clean), StringConstraints(max_length=LONGEST_TEXT)]
Line = Annotated[str, StringConstraints(max_length=200), AfterValidator(_clean)]
TextField = Annotated[Text, Form()]
LineField = Annotated[Line, Form()]
Password = Annotated[str, Form(max_length=1000)]
Number = Annotated[int, Path(ge=0, lt=2**31)]
_Blank = BeforeValidator(lambda value: value or None)  # as a form sends what is left empty


class Filters(BaseModel):
    q: Line = Field("", description="Words of a name, patient ID or accession number; or a UID")
    patient: Line = Field("", description="The `patient` of another study")
    since: Annotated[date | None, _Blank] = Field(None, description="The first study date")
    until: Annotated[date | None, _Blank] = Field(None, description="The last study date")
    analysis: Line = Field("", description="Such as `brain`")
    outcome: Annotated[Outcome | Literal["in-progress"] | None, _Blank] = Field(
        None, description=f"One of {', '.join(Outcome)} and in-progress"
    )
    review: Annotated[Literal["waiting", "accepted", "rejected", "asked"] | None, _Blank] = Field(
        None, description="waiting, accepted, rejected, or asked (for your second opinion)"
    )
    after: str = Field("", pattern=r"^(\d+\.?\d*_\w+)?$", description="The `next` of the last page")
    limit: int = Field(50, ge=1, le=500, description="Studies on a page")


Filtered = Annotated[Filters, Query()]
