"""Who may use the console, and the check of their passwords."""

import hashlib
import re
import secrets
import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import argon2
from sqlalchemy import Row, delete, insert, select, update

from pillion.logs import SafeError
from pillion.roles import UserRole
from pillion.state.audit import Entry, append
from pillion.state.database import Database
from pillion.state.tables import accounts, attempts, passes

SHORTEST_PASSWORD = 10
LONGEST_NAME = 64  # of a DICOM person name
THROTTLE_SECONDS = 900
# Failures in that time. Guessing from one address must not lock the account's owner out at once.
OF_NAME_AND_ADDRESS, OF_NAME, OF_ADDRESS = 5, 25, 100

_HASHER = argon2.PasswordHasher()
_HASHING = threading.Semaphore(2)  # each takes 64 MB


class AccountError(SafeError):
    """The message tells a person what to change."""


class ThrottledError(AccountError):
    def __init__(self) -> None:
        super().__init__(f"Too many attempts. Try again in {THROTTLE_SECONDS // 60} minutes.")


@dataclass(frozen=True)
class Account:
    name: str
    full_name: str
    role: UserRole
    local: bool = True  # or else the identity provider vouches for it
    disabled: bool = False

    @classmethod
    def of(cls, row: Row[Any]) -> "Account":
        return cls(row.name, row.full_name, UserRole(row.role), bool(row.password), row.disabled)


@dataclass(frozen=True)
class Accounts:
    database: Database
    now: Callable[[], float]

    def all(self) -> list[Account]:
        return [*map(Account.of, self.database.rows(select(accounts).order_by(accounts.c.name)))]

    def get(self, name: str) -> Account:
        if not (row := self._row(name)):
            raise AccountError(f"There is no account {name!r}.")
        return Account.of(row)

    def add(self, name: str, full_name: str, role: UserRole, password: str, entry: Entry) -> None:
        if not re.fullmatch(r"\w[\w.@+-]{0,63}", name := _folded(name)):
            raise AccountError(
                "A user name has up to 64 letters, digits and . _ @ + -, and no space."
            )
        row = {"name": name, "full_name": _person(full_name or name), "role": role}
        hashed = _hashed(password)
        with self.database.write("accounts") as db:
            if db.scalar(select(accounts.c.name).where(accounts.c.name == name)):
                raise AccountError(f"There already is an account {name!r}.")
            db.execute(insert(accounts).values(password=hashed, **row))
            append(db, entry, self.now())

    def admit(self, subject: str, full_name: str, role: UserRole) -> Account:
        """Someone from the identity provider. No local name has a colon, so none is taken over."""
        name = f"oidc:{hashlib.sha256(subject.encode()).hexdigest()[:16]}"
        row = {"name": name, "full_name": _person(full_name[:LONGEST_NAME] or name), "role": role}
        with self.database.write("accounts") as db:
            db.execute(self.database.upsert(accounts, "full_name", "role"), row)
        return self.get(name)

    def change(
        self,
        name: str,
        entry: Entry,
        *,
        role: UserRole | None = None,
        password: str | None = None,
        disabled: bool | None = None,
    ) -> None:
        """A new password, or disabling, ends the account's sessions and tokens."""
        account = self.get(name)
        if not account.local and (role or password is not None):
            raise AccountError("This account's role and password are the identity provider's.")
        hashed = None if password is None else _hashed(password)
        asked = {"role": role, "password": hashed, "disabled": disabled}
        changes = {column: value for column, value in asked.items() if value is not None}
        with self.database.write("accounts") as db:
            db.execute(update(accounts).where(accounts.c.name == account.name).values(changes))
            if hashed or disabled:
                db.execute(delete(passes).where(passes.c.account == account.name))
                db.execute(delete(attempts).where(attempts.c.name == _hidden(account.name)))
            told = ", ".join(f"{k} {'new' if k == 'password' else v}" for k, v in changes.items())
            append(db, replace(entry, detail=f"{account.name}: {told}"), self.now())

    def verify(self, name: str, password: str, address: str) -> Account | None:
        """It takes as long for a name that does not exist."""
        self._count_attempt(_hidden(name), address)
        row = self._row(name)
        try:
            with _HASHING:
                _HASHER.verify((row and row.password) or _nobodys(), _composed(password))
        except argon2.exceptions.VerificationError:
            return None
        if not row or row.disabled:
            return None
        own = (attempts.c.name == _hidden(name)) & (attempts.c.address == address)
        with self.database.write("attempts") as db:
            db.execute(delete(attempts).where(own))
        return Account.of(row)

    def _count_attempt(self, name: str, address: str) -> None:
        """Before the check, so that guesses made all at once count too."""
        with self.database.write("attempts") as db:
            db.execute(delete(attempts).where(attempts.c.at < self.now() - THROTTLE_SECONDS))
            named, from_there = attempts.c.name == name, attempts.c.address == address
            failed = db.execute(select(named, from_there).where(named | from_there)).all()
            if (
                sum(map(all, failed)) >= OF_NAME_AND_ADDRESS
                or sum(one[0] for one in failed) >= OF_NAME
                or sum(one[1] for one in failed) >= OF_ADDRESS
            ):
                raise ThrottledError
            db.execute(insert(attempts).values(name=name, address=address, at=self.now()))

    def _row(self, name: str) -> Row[Any] | None:
        rows = self.database.rows(select(accounts).where(accounts.c.name == _folded(name)))
        return rows[0] if rows else None


def _composed(text: str) -> str:
    """Keyboards differ in how they write an accent."""
    return unicodedata.normalize("NFC", text)


def _folded(name: str) -> str:
    return _composed(name).strip().casefold()


def _hidden(name: str) -> str:
    return hashlib.sha256(_folded(name).encode()).hexdigest()[:8]


def _person(full_name: str) -> str:
    """As it can stand in a DICOM person name."""
    name = " ".join(
        "".join(c if c.isprintable() and c not in "\\^=" else " " for c in full_name).split()
    )
    if not 0 < len(name) <= LONGEST_NAME:
        raise AccountError(f"A full name has 1 to {LONGEST_NAME} characters.")
    return name


def _hashed(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise AccountError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    with _HASHING:
        return _HASHER.hash(_composed(password))


@cache
def _nobodys() -> str:
    return _HASHER.hash(secrets.token_hex())
