"""Measurements and the audit log as CSV."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO
from itertools import chain, islice

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from pillion.console.access import Administrator, Clinician, Visitor
from pillion.console.fields import Filtered, Filters, Line
from pillion.console.timeline import moment
from pillion.console.views import list_studies

AT_ONCE = 500
OF_STUDY = ("patient_id", "patient_name", "accession", "day", "study_uid")
OF_RESULT = ("analysis", "outcome", "verdict", "model", "quality")
OF_FINDING = ("label", "side", "view", "score", "volume_ml", "long_axis_mm", "short_axis_mm")
OF_AUDIT = ("account", "address", "action", "study", "detail")

router = APIRouter()


@router.get("/measurements.csv")
def measurements(visitor: Clinician, filters: Filtered) -> Response:
    """A row for each finding of the studies that fit, and for each result without one."""
    visitor.record("export measurements", detail=filters.model_dump_json(exclude_defaults=True))
    head = (*OF_STUDY, *OF_RESULT, "finding", *OF_FINDING, "other_measures")
    return _spreadsheet("measurements", head, _findings(filters, visitor))


@router.get("/audit.csv")
def audit(visitor: Administrator, account: Line = "", study: Line = "") -> Response:
    def rows() -> Iterator[Sequence[object]]:
        before = None
        while page := visitor.site.ledger.audit.page(account, study, before, AT_ONCE):
            for one in page:
                yield [moment(one.at).isoformat(), *(getattr(one, name) for name in OF_AUDIT)]
            before = page[-1].number

    visitor.record("export audit log")
    return _spreadsheet("audit", ("at", *OF_AUDIT), rows())


def _findings(filters: Filters, visitor: Visitor) -> Iterator[Sequence[object]]:
    after: str | None = ""
    while after is not None:
        page = list_studies(filters.model_copy(update={"after": after, "limit": AT_ONCE}), visitor)
        for study, result in ((one, own) for one in page.studies for own in one.results):
            if result.analysis is None or filters.analysis not in ("", result.analysis):
                continue
            own = [getattr(study, n) for n in OF_STUDY] + [getattr(result, n) for n in OF_RESULT]
            for number, finding in enumerate(result.findings or [], start=1):
                parts = {f"{name}_ml": ml for name, ml in finding.get("parts_ml", {}).items()}
                others = "; ".join(
                    f"{k}={v}" for k, v in (parts | finding.get("measures", {})).items()
                )
                yield [*own, number, *map(finding.get, OF_FINDING), others]
            if not result.findings:
                yield [*own, *[None] * (len(OF_FINDING) + 2)]
        after = page.next


def _spreadsheet(name: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    def pieces() -> Iterator[str]:
        yield "\ufeff"  # or Excel reads names as Latin-1
        every = chain([head], rows)
        while some := list(islice(every, AT_ONCE)):
            # Quoted, since a spreadsheet that splits at semicolons would find a formula after one.
            writer = csv.writer(text := StringIO(), quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows(map(_inert, row) for row in some)
            yield text.getvalue()

    named = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return StreamingResponse(pieces(), 200, named, "text/csv")


def _inert(cell: object) -> object:
    """A spreadsheet would run a name such as "=1+1"."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
