"""Who saw, exported or decided what. The database itself refuses to change an entry."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select

from pillion.state.database import Database, Rows
from pillion.state.tables import audit

LATEST = 1000


@dataclass(frozen=True)
class Entry:
    account: str
    address: str
    action: str
    study: str | None = None
    detail: str = ""

    @classmethod
    def of_command(cls, action: str, study: str | None = None, detail: str = "") -> "Entry":
        try:
            login = getpass.getuser()
        except (KeyError, OSError):  # a container's user need not have a name
            login = "unknown"
        return cls(f"shell:{login}", "command line", action, study, detail)


@dataclass(frozen=True)
class Audit:
    database: Database
    now: Callable[[], float]

    def record(self, *entries: Entry) -> None:
        with self.database.write(None) as db:
            for entry in entries:
                append(db, entry, self.now())

    def record_once(self, entry: Entry, seconds: float) -> None:
        """For what comes in bursts, such as the slices of one series."""
        # Found by the study alone: given the choice, SQLite would read all of the account's.
        # Entries without a study are too many for that, so only the log's end is read.
        last = select(func.max(audit.c.number)).scalar_subquery()
        near = audit.c.study == entry.study if entry.study else audit.c.number > last - LATEST
        recent = select(*(audit.c[name] for name in vars(entry))).where(
            near, audit.c.at > self.now() - seconds
        )

        def is_new(rows: Rows) -> bool:
            return entry not in (Entry(**row._asdict()) for row in rows)

        if is_new(self.database.rows(recent)):
            with self.database.write("a burst") as db:  # its requests come at the same moment
                if is_new(db.execute(recent).all()):
                    append(db, entry, self.now())

    def page(self, account: str, study: str, before: int | None, limit: int) -> Rows:
        """The latest first. An empty `account` or `study` is any."""
        query = select(audit).order_by(audit.c.number.desc()).limit(limit)
        if account:
            query = query.where(audit.c.account == account)
        if study:
            query = query.where(audit.c.study == study)
        return self.database.rows(query.where(audit.c.number < before) if before else query)


def append(db: Connection, entry: Entry, at: float) -> None:
    """In the transaction of the deed itself, so that there is never one without the other."""
    db.execute(insert(audit), vars(entry) | {"at": at})
