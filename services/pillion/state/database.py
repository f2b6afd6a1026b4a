"""The ledger's tables, and how its SQLite file is opened. Times are Unix seconds."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import (
    JSON,
    URL,
    Boolean,
    Column,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    create_engine,
    event,
)

from pillion.config import ConfigError

FORMAT_VERSION = 1

metadata = MetaData()

studies = Table(
    "studies",
    metadata,
    Column("id", String, primary_key=True),
    Column("uid", String, nullable=False),
    Column("state", String, nullable=False),
    Column("last_image_at", Double, nullable=False),
    Column("failure", String),
)

images = Table(
    "images",
    metadata,
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("sop_uid", String, primary_key=True),
    Column("key", String, nullable=False),
)

# Work still to do. A row is deleted in the transaction that records its outcome.
jobs = Table(
    "jobs",
    metadata,
    Column("task", String, primary_key=True),
    Column("study", ForeignKey("studies.id"), primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("announced", Boolean, nullable=False),  # a message for it is on its way
    Column("attempts", Integer, nullable=False),
    Column("claim", String),  # cleared when new input voids the run in hand
    Column("leased_until", Double, nullable=False),
    Index("jobs_due", "announced", "due_at"),
)

results = Table(
    "results",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("study", ForeignKey("studies.id"), nullable=False, index=True),
    Column("analysis", String),
    Column("inputs", String, nullable=False),  # a digest of what was analyzed
    Column("created_at", Double, nullable=False),
    Column("document", JSON, nullable=False),  # as in result.json
)

objects = Table(
    "objects",
    metadata,
    Column("sop_uid", String, primary_key=True),
    Column("result", ForeignKey("results.number"), nullable=False, index=True),
    Column("position", Integer, nullable=False),
    Column("kind", String, nullable=False),
    Column("key", String, nullable=False),
    Column("delivery", String, nullable=False),
    Column("detail", String),
)


class Database:
    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 30, "isolation_level": None},
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        # SQLite's own wait for its lock is a series of growing sleeps.
        self._writing = threading.Lock()
        with self.write() as connection:
            version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
            if version > FORMAT_VERSION:
                raise ConfigError(f"{path} was written by a newer Pillion; upgrade this one")
            metadata.create_all(connection)
            connection.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")

    def read(self) -> Connection:
        return self._engine.connect()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._writing, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON"
    )
