"""Sessions and API tokens: random secrets, of which the ledger keeps only a hash."""

import hashlib
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import delete, insert, select, update

from pillion.state.accounts import Account
from pillion.state.audit import Entry, append
from pillion.state.database import Database, Rows
from pillion.state.tables import accounts, passes

SESSION_SECONDS = 12 * 3600
NOTED_USES = 60  # in one idle time: noting every use would be a write for every slice


@dataclass(frozen=True)
class Passes:
    database: Database
    now: Callable[[], float]

    def issue(self, account: str, seconds: float, label: str | None, entry: Entry) -> str:
        """A token if it has a label, and else a session."""
        secret = f"{'pillion_' if label else ''}{secrets.token_urlsafe(32)}"
        row = {"account": account, "label": label, "expires_at": self.now() + seconds}
        with self.database.write("passes") as db:
            db.execute(delete(passes).where(passes.c.expires_at < self.now()))
            db.execute(insert(passes).values(digest=digest_of(secret), used_at=self.now(), **row))
            append(db, entry, self.now())
        return secret

    def of_token(self, secret: str) -> Account | None:
        rows = self._valid(secret, token=True)
        return Account.of(rows[0]) if rows else None

    def of_session(self, secret: str, idle_seconds: float, *, active: bool) -> Account | None:
        """A page that refreshes itself is not `active`, and does not keep its session alive."""
        rows = self._valid(secret, token=False)
        if not rows or (idle := self.now() - rows[0].used_at) > idle_seconds:
            return None
        if active and idle > idle_seconds / NOTED_USES:
            own = update(passes).where(passes.c.digest == digest_of(secret))
            with self.database.write(None) as db:
                db.execute(own.values(used_at=self.now()))
        return Account.of(rows[0])

    def tokens(self, account: str) -> Rows:
        own = (passes.c.account == account) & passes.c.label.is_not(None)
        query = select(passes).where(own, passes.c.expires_at > self.now())
        return self.database.rows(query.order_by(passes.c.used_at))

    def revoke(self, digest: str, entry: Entry) -> None:
        """One of the passes of the entry's account."""
        own = (passes.c.account == entry.account) & (passes.c.digest == digest)
        with self.database.write("passes") as db:
            db.execute(delete(passes).where(own))
            append(db, entry, self.now())

    def _valid(self, secret: str, *, token: bool) -> Rows:
        query = select(accounts, passes.c.used_at).join(passes)
        return self.database.rows(
            query.where(
                passes.c.digest == digest_of(secret),
                passes.c.label.is_not(None) if token else passes.c.label.is_(None),
                passes.c.expires_at > self.now(),
                accounts.c.disabled.is_(False),
            )
        )


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
