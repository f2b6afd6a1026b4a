"""The site's own model versions, and which of them are in use. Only a person changes that."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, insert, select, update

from pillion.logs import SafeError
from pillion.state.audit import Entry, append
from pillion.state.database import Database, Rows
from pillion.state.tables import versions

FOLDER = "models"  # in the store


class VersionError(SafeError):
    """The message tells a person what to change."""


@dataclass(frozen=True)
class Versions:
    database: Database
    now: Callable[[], float]

    def all(self) -> Rows:
        return self.database.rows(select(versions).order_by(versions.c.added_at.desc()))

    def in_use(self) -> dict[str, Row[Any]]:
        """By the name of the shipped model that each stands in for."""
        promoted = select(versions).where(versions.c.promoted_at.is_not(None))
        rows = self.database.rows(promoted.order_by(versions.c.promoted_at))
        return {one.kind: one for one in rows}

    def add(self, described: dict[str, Any], key: str, entry: Entry) -> None:
        """`described` has its name, kind, analysis and comparison."""
        with self.database.write("versions") as db:
            db.execute(insert(versions).values(key=key, added_at=self.now(), **described))
            append(db, entry, self.now())

    def promote(self, name: str, entry: Entry) -> None:
        self._set(name, self.now(), entry)

    def roll_back(self, name: str, entry: Entry) -> None:
        """The version before it is then in use again, or else the shipped model."""
        if name not in [one.name for one in self.in_use().values()]:
            raise VersionError(f"{name} is not in use.")
        self._set(name, None, entry)

    def _set(self, name: str, promoted_at: float | None, entry: Entry) -> None:
        change = update(versions).where(versions.c.name == name).values(promoted_at=promoted_at)
        with self.database.write("versions") as db:
            if not db.execute(change).rowcount:
                raise VersionError(f"There is no version {name!r}; `pillion models list` has them.")
            append(db, entry, self.now())
