"""What a reader sees in a slide, for the rule base to reason from."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from pillion.console.access import Reviewer
from pillion.console.fields import Number
from pillion.console.pages import study_page
from pillion.console.rendering import redirect
from pillion.console.views import Opened
from pillion.reports.result_json import DETAIL, as_json
from pillion.reports.rules.bases import SignError
from pillion.reports.rules.reasoning import reasoned
from pillion.state.reviews import StaleReviewError

FIELD = "sign-"

router = APIRouter()


async def _entered(request: Request) -> dict[str, str]:
    fields = (await request.form()).items()
    return {k.removeprefix(FIELD): str(v) for k, v in fields if v and k.startswith(FIELD)}


@router.post("/studies/{name}/results/{number}/signs")
def enter(
    request: Request,
    visitor: Reviewer,
    name: str,
    number: Number,
    signs: Annotated[dict[str, str], Depends(_entered)],
) -> Response:
    opened, site = Opened(name, visitor), visitor.site
    row = opened.result(number)
    if not row.document.get("rules"):
        raise HTTPException(404, "This result has no rule base.")
    base = site.rule_bases[row.document["rules"]["base"]]
    try:
        base.check(signs)
        result = reasoned(DETAIL.validate_python(row.detail), base, signs)
        document = as_json(result) | {"summary": row.document["summary"]}
        told = ", ".join(f"{key}={value}" for key, value in signs.items())
        entry = visitor.entry("enter signs", opened.study.id, told)
        site.ledger.reviews.redraft(
            number, document, DETAIL.dump_python(result, mode="json"), entry
        )
    except (SignError, StaleReviewError) as error:
        status = 422 if isinstance(error, SignError) else 409
        return study_page(request, opened, status, problem=str(error), typed={}, signs=signs)
    return redirect(f"/studies/{opened.study.id}#rules-{number}")
