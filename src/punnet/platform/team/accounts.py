"""Accounts, their roles, their signed-in sessions, and robots' tokens."""

import hashlib
import secrets
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from sqlalchemy import Connection, bindparam, select

from punnet.core.errors import PunnetError
from punnet.db import accounts as stored
from punnet.db.batches import author_id, clean_name, find_author, handle_of
from punnet.db.tables import accounts, authors, sessions, tokens
from punnet.platform.workspace import Workspace

Role = Literal["annotator", "reviewer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
SESSION_SECONDS = 14 * 24 * 3600
MIN_PASSWORD, MAX_PASSWORD = 8, 256

_HASHER = PasswordHasher()
_PEOPLE = select(authors.c.name, accounts.c.role).join_from(accounts, authors)
_ANY = select(accounts.c.author_id).limit(1)
_ROBOT = select(tokens.c.name).where(tokens.c.token_hash == bindparam("digest"))
_SIGNED_IN = _PEOPLE.join(sessions).where(
    sessions.c.token_hash == bindparam("digest"), sessions.c.expires > bindparam("now")
)


@dataclass(frozen=True, slots=True)
class Person:
    name: str
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Accounts:
    """Nothing is cached, so a change made by another process applies to the next request.

    With `keep_admin`, a change that would leave no admin is refused. The pages ask for that, since
    only an admin can mend accounts there.
    """

    def __init__(self, space: Workspace) -> None:
        self._db = space.db

    def all(self) -> list[Person]:
        with self._db.read() as db:
            return [Person(*row) for row in db.execute(_PEOPLE.order_by(authors.c.handle))]

    def exist(self) -> bool:
        with self._db.read() as db:
            return db.scalar(_ANY) is not None

    def add(
        self, name: str, password: str, role: Role = "annotator", *, keep_admin: bool = False
    ) -> None:
        """Labels already made under this name become the account's."""
        known, hashed = _known(role), _hash(password)
        with self._changing(keep_admin) as db:
            who = author_id(db, name)
            if _password_hash(db, who):
                raise PunnetError(f"'{name}' has an account. Change it, or choose another name.")
            stored.add_account(db, who, known, hashed)

    def set_role(self, name: str, role: Role, *, keep_admin: bool = False) -> None:
        with self._changing(keep_admin) as db:
            stored.change_account(db, _holder(db, name), role=_known(role))

    def set_password(self, name: str, password: str) -> None:
        """Also signs the person out everywhere."""
        hashed = _hash(password)
        with self._db.write() as db:
            who = _holder(db, name)
            stored.change_account(db, who, password_hash=hashed)
            stored.end_sessions(db, who)

    def remove(self, name: str, *, keep_admin: bool = False) -> None:
        """The person's labels stay, under their name."""
        with self._changing(keep_admin) as db:
            stored.remove_account(db, _holder(db, name))

    def sign_in(self, name: str, password: str) -> str | None:
        """A new session's token, or None if the name or the password is wrong."""
        named = select(accounts).join(authors).where(authors.c.handle == handle_of(name))
        with self._db.read() as db:
            account = db.execute(named).first()
        if account is None:
            _HASHER.hash(password)  # takes as long as a check, so the time gives no name away
            return None
        try:
            _HASHER.verify(account.password_hash, _normal(password))
        except VerifyMismatchError:
            return None
        token = secrets.token_urlsafe(32)
        with self._db.write() as db:
            if _password_hash(db, account.author_id) != account.password_hash:
                return None  # changed or removed during the check
            stored.open_session(db, account.author_id, _digest(token), SESSION_SECONDS)
        return token

    def signed_in(self, token: str) -> Person | None:
        with self._db.read() as db:
            row = db.execute(_SIGNED_IN, {"digest": _digest(token), "now": time.time()}).first()
        return None if row is None else Person(*row)

    def sign_out(self, token: str) -> None:
        with self._db.write() as db:
            stored.end_session(db, _digest(token))

    def add_token(self, name: str) -> str:
        """A secret that lets a robot score photos and do nothing else. It can't be shown again."""
        name, token = clean_name(name), f"punnet_{secrets.token_urlsafe(32)}"
        with self._db.write() as db:
            if not stored.add_token(db, name, _digest(token)):
                raise PunnetError(f"'{name}' has a token. Revoke it, or choose another name.")
        return token

    def revoke_token(self, name: str) -> None:
        with self._db.write() as db:
            if not stored.revoke_token(db, clean_name(name)):
                raise PunnetError(f"'{name}' has no token. Check the name.")

    def robots(self) -> list[str]:
        """The names that have a token."""
        with self._db.read() as db:
            return list(db.scalars(select(tokens.c.name).order_by(tokens.c.name)))

    def robot(self, token: str) -> str | None:
        with self._db.read() as db:
            name: str | None = db.scalar(_ROBOT, {"digest": _digest(token)})
        return name

    @contextmanager
    def _changing(self, keep_admin: bool) -> Iterator[Connection]:
        with self._db.write() as db:
            yield db
            # In the same transaction, or two admins could remove each other.
            if keep_admin and db.scalar(_ANY.where(accounts.c.role == "admin")) is None:
                raise PunnetError("That would leave no admin. Give somebody that role first.")


def typed_twice(password: str, again: str) -> str:
    """A new password, which a slip of the finger would otherwise make unknown to everybody."""
    if password != again:
        raise PunnetError("The two passwords differ. Type them again.")
    return password


def _known(role: Role) -> str:
    if role not in ROLES:
        raise PunnetError(f"There is no role '{role}'. Use {', '.join(ROLES)}.")
    return role


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accented letter."""
    return unicodedata.normalize("NFKC", password)


def _hash(password: str) -> str:
    if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
        raise PunnetError(f"A password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters.")
    return _HASHER.hash(_normal(password))


def _digest(token: str) -> str:
    """Only this is stored, so a copy of the project signs nobody in."""
    return hashlib.sha256(token.encode()).hexdigest()


def _password_hash(db: Connection, author: int) -> str | None:
    own = accounts.c.author_id == author
    hashed: str | None = db.scalar(select(accounts.c.password_hash).where(own))
    return hashed


def _holder(db: Connection, name: str) -> int:
    who = find_author(db, name)
    if who is None or not _password_hash(db, who):
        raise PunnetError(f"'{name}' has no account. Check the name.")
    return who
