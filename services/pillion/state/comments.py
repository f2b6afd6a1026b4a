"""What colleagues say about a study, and whose opinion is awaited."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from pillion.state.audit import Entry, append
from pillion.state.database import Database, Rows
from pillion.state.tables import accounts, comments


@dataclass(frozen=True)
class Comments:
    database: Database
    now: Callable[[], float]

    def add(self, study: str, text: str, asked: str | None, entry: Entry) -> None:
        row = {"study": study, "author": entry.account, "text": text, "asked": asked}
        with self.database.write(study) as db:
            answer(db, study, entry.account, self.now())
            db.execute(insert(comments).values(at=self.now(), **row))
            append(db, entry, self.now())

    def on(self, study: str) -> Rows:
        """Oldest first, with people by their full names."""
        author, asked = (
            select(accounts.c.full_name)
            .where(accounts.c.name == one)
            .scalar_subquery()
            .label(one.name)
            for one in (comments.c.author, comments.c.asked)
        )
        query = select(comments.c.at, comments.c.text, comments.c.answered_at, author, asked)
        return self.database.rows(
            query.where(comments.c.study == study).order_by(comments.c.number)
        )


def answer(db: Connection, study: str, account: str, at: float) -> None:
    """A colleague's comment or review is the opinion that was asked of them."""
    awaited = (comments.c.asked == account) & comments.c.answered_at.is_(None)
    db.execute(update(comments).where(awaited, comments.c.study == study).values(answered_at=at))
