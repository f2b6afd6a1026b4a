import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import exc, inspect, text

from pillion.reports.result import Review, Verdict
from pillion.state.audit import Entry
from pillion.state.ledger import Ledger
from pillion.state.results import StoredObject
from pillion.state.reviews import Decided
from pillion.state.search import Query
from pillion.state.states import ANALYZE

IN_POSTGRESQL = {
    "DOUBLE": "DOUBLE PRECISION",
    "version INTEGER": "version SERIAL",
    "number INTEGER": "number BIGSERIAL",
    "result INTEGER": "result BIGINT",
    "PRAGMA user_version = 2;": "",
}


def shape(ledger):
    with ledger.database.read() as db:
        schema = inspect(db)
        return {
            table: (
                {(c["name"], str(c["type"]), c["nullable"]) for c in schema.get_columns(table)},
                {(one["name"], *one["column_names"]) for one in schema.get_indexes(table)},
                schema.get_pk_constraint(table)["constrained_columns"],
            )
            for table in schema.get_table_names()
        }


def test_a_ledger_of_format_1_opens_whole_and_goes_on_with_its_work(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old")) as old:
        old.executescript((Path(__file__).parent / "formats/ledger-1.sql").read_text())
    ledger = Ledger(tmp_path / "old")
    assert shape(ledger) == shape(Ledger(tmp_path / "new"))
    assert ledger.images.lots("done") == [["done/a.dcm"], ["done/b.dcm"]]
    assert not ledger.images.expired(3600), "the retention time starts with the upgrade"
    assert [one.key for one in ledger.results.pending("sending", "pacs")] == ["sending/c.dcm"]
    assert ledger.history.details("sending").deliveries[0].detail == "status 0122"
    ledger.jobs.finish(ledger.jobs.claim("deliver", "sending"))
    assert ledger.history.state("sending") == "done"
    assert ledger.jobs.retry("broken")
    assert ledger.jobs.take_due(ANALYZE) == ["waiting", "broken"]


def ledger_of_format_2(place):
    script = (Path(__file__).parent / "formats/ledger-2.sql").read_text()
    if isinstance(place, Path):
        with closing(sqlite3.connect(place)) as old:
            old.executescript(script)
    else:
        for theirs, ours in IN_POSTGRESQL.items():
            script = script.replace(theirs, ours)
        with psycopg.connect(place) as old:
            old.execute(script)
    return Ledger(place)


def test_a_ledger_of_format_2_can_be_searched_and_reviewed(place, request):
    ledger = ledger_of_format_2(place)
    on_file = isinstance(place, Path)
    new = (
        place.with_name("new") if on_file else request.getfixturevalue("postgresql").new_database()
    )
    assert shape(ledger) == shape(Ledger(new))
    standing = {
        study.id: [one.outcome for one in own] for study, own in ledger.search.page(Query(), 9)
    }
    assert standing == {
        "revised": ["findings"],
        "sending": ["nothing-found"],
        "broken": ["failed"],
        "mended": ["unreliable"],
        "unrelated": ["declined"],
    }
    assert ledger.search.count(Query(words="acc-1", name="acc-1")) == 1
    assert [one.sop_uid for one in ledger.results.pending("sending", "pacs")] == ["3.2"]

    review, signed = (
        Review(Verdict.ACCEPTED, "Rita", datetime.now()),
        StoredObject("5", "report", "k"),
    )
    decided = Decided("revised", 3, "3.1", review, "", None, [signed])
    ledger.reviews.record(decided, Entry("rita", "here", "accept result"), learn=False)
    assert ledger.results.pending("revised", "pacs") == [signed]
    with pytest.raises(exc.DBAPIError, match="append-only"), ledger.database.write(None) as db:
        db.execute(text("DELETE FROM audit"))
