"""`pillion status`, `retry` and `abandon`: where studies are, and what a person can do about it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Row

from pillion.config import ConfigError, Settings
from pillion.logs import study_id
from pillion.state.database import Rows
from pillion.state.history import Details
from pillion.state.ledger import Ledger
from pillion.state.opening import LEDGER_FILE, open_ledger
from pillion.state.states import UNFINISHED, Delivery, State


def existing_ledger(settings: Settings) -> Ledger:
    if not settings.database and not (settings.data_dir / LEDGER_FILE).exists():
        raise ConfigError(
            f"{settings.data_dir} has no ledger; give the service's --data-dir or --config"
        )
    return open_ledger(settings)


def find(ledger: Ledger, names: Sequence[str]) -> Rows:
    """Each name is a Study Instance UID, an accession number, or a study's id in the logs."""
    found: list[Row[Any]] = []
    for name in names:
        if not (own := ledger.history.studies(study_id(name)) or ledger.history.studies(name)):
            raise ConfigError(f"no study has the UID, accession number or id {name!r}")
        found += own
    return found


def overview(ledger: Ledger, states: Sequence[State], limit: int) -> Iterator[str]:
    waiting, failed = ledger.history.count(*UNFINISHED), ledger.history.count(State.FAILED)
    yield f"{waiting} unfinished, {failed} failed."
    yield f"{'Study':20}  {'Last image':19}  {'State':10}  Outcome"
    for study in ledger.history.studies(None, states, limit):
        details = ledger.history.details(study.id)
        standing = [one for one in details.results if one.stands]
        words = [f"{one.analysis or 'no analysis'}: {one.outcome}" for one in standing]
        words += [one.verdict for one in standing if one.verdict]
        refusing = {one.destination for one in details.deliveries if one.status == Delivery.REFUSED}
        words += [f"partly refused by {name}" for name in sorted(refusing)]
        words += [f"{job.task} waits: {job.cause}" for job in details.jobs if job.cause]
        words += [f"ALERT: {alert.text}" for alert in details.alerts]
        yield f"{study.id}  {_time(study.last_image_at)}  {study.state:10}  {'; '.join(words)}"


def describe_study(study: Row[Any], details: Details) -> Iterator[str]:
    yield f"Study {study.id} ({study.uid}): {study.state}"
    kept = f"{study.images} images are kept" if study.images else "its files have been deleted"
    yield f"  {_time(study.last_image_at)}  last image; {kept}"
    yield from (f"  {_time(one.at)}  ALERT: {one.text}" for one in details.alerts)
    for result in details.results:
        outcome, reason = result.document["outcome"], result.document["reason"]
        line = f"  {_time(result.created_at)}  {result.analysis or 'no analysis'}: {outcome}"
        yield f"{line} ({reason})" if reason else line
        for one in (one for one in details.deliveries if one.result == result.number):
            detail = f" ({one.detail})" if one.detail else ""
            yield f"{'':25}{one.kind} to {one.destination}: {one.status}{detail}"
    for job in details.jobs:
        cause = f", after: {job.cause}" if job.cause else ""
        yield f"  {_time(job.due_at)}  {job.task} is due{cause}"


def retry(ledger: Ledger, studies: Rows) -> Iterator[str]:
    for study in studies:
        if ledger.jobs.retry(study.id):
            yield f"{study.id} is queued."
        else:
            yield f"{study.id}: its files have been deleted; send it from the PACS again."


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"
