import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import inspect

from pillion.state.ledger import Ledger
from pillion.state.states import ANALYZE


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
