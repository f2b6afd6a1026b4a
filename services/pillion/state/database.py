"""The ledger's database: a SQLite file, or PostgreSQL for roles on several machines."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Executable,
    Row,
    Table,
    create_engine,
    event,
    exc,
    make_url,
    select,
)

from pillion.state.migrations import FORMAT_VERSION, migrate, version_of
from pillion.state.outages import OutageError

Rows = Sequence[Row[Any]]

# A peer that vanishes must neither hang this process nor keep its locks.
_LIBPQ = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "tcp_user_timeout": "30000",
    "application_name": "pillion",
}
_LOCK = """SELECT set_config('idle_in_transaction_session_timeout', '30s', true),
    set_config('synchronous_commit', CASE current_setting('synchronous_commit')
        WHEN 'off' THEN 'on' ELSE current_setting('synchronous_commit') END, true),
    pg_advisory_xact_lock(%s)"""


class Database:
    def __init__(self, place: Path | str) -> None:
        """`place` is a file, or a postgresql:// URL."""
        self._is_file = isinstance(place, Path)
        self._engine = _sqlite(place) if isinstance(place, Path) else _postgresql(place)
        # SQLite's own wait for its lock is a series of growing sleeps.
        self._writing = threading.Lock() if self._is_file else nullcontext()
        with self.read() as db:
            current = version_of(db) == FORMAT_VERSION
        if not current:
            with self.write("the format") as db:
                migrate(db)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with _outages(), self._engine.connect() as connection:
            yield connection

    def rows(self, query: Executable) -> Rows:
        with self.read() as db:
            return db.execute(query).all()

    def is_ready(self) -> bool:
        try:
            return bool(self.rows(select(1)))
        except OutageError:
            return False

    @contextmanager
    def write(self, subject: str | None) -> Iterator[Connection]:
        """A transaction. Those on one subject, such as a study, take turns on every machine."""
        with self._writing, _outages(), self._engine.begin() as connection:
            if self._is_file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif subject:
                connection.exec_driver_sql(_LOCK, (zlib.crc32(subject.encode()),))
            yield connection

    def upsert(self, table: Table, *changed: str) -> Executable:
        """An insert that, where the row exists, changes only these columns."""
        return _upsert(self._engine.dialect.name, table, changed)

    def close(self) -> None:
        self._engine.dispose()


@cache
def _upsert(dialect: str, table: Table, changed: tuple[str, ...]) -> Executable:
    statement = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    values = {name: statement.excluded[name] for name in changed}
    built: Executable = (
        statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
        if values
        else statement.on_conflict_do_nothing()
    )
    return built


@contextmanager
def _outages() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
        cause = str(getattr(error, "orig", "no connection is free")).partition("\n")[0]
        raise OutageError(f"the ledger is not usable: {cause}") from None


def _sqlite(path: Path) -> Engine:
    if not path.exists():  # closing a second handle on it would drop this process's locks
        path.touch(mode=0o600)
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30, "isolation_level": None},
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
        )

    return engine


def _postgresql(address: str) -> Engine:
    url = make_url(address).set(drivername="postgresql+psycopg")
    return create_engine(
        url.set(query=_LIBPQ | dict(url.query)),
        pool_pre_ping=True,  # so that a restart of the server refuses no image afterwards
        pool_size=4,
        max_overflow=4,
        hide_parameters=True,
    )
