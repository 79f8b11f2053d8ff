"""Writes accounts, sessions and robots' tokens. Only hashes of the secrets are stored."""

import time

from sqlalchemy import Connection, delete, insert, update

from punnet.db.tables import accounts, sessions, tokens


def add_account(db: Connection, author: int, role: str, password_hash: str) -> None:
    db.execute(insert(accounts).values(author_id=author, role=role, password_hash=password_hash))


def change_account(db: Connection, author: int, **values: str) -> None:
    db.execute(update(accounts).where(accounts.c.author_id == author), values)


def remove_account(db: Connection, author: int) -> None:
    end_sessions(db, author)
    db.execute(delete(accounts).where(accounts.c.author_id == author))


def open_session(db: Connection, author: int, token_hash: str, seconds: float) -> None:
    """Also clears away the sessions that have expired."""
    now = time.time()
    db.execute(delete(sessions).where(sessions.c.expires <= now))
    row = {"author_id": author, "token_hash": token_hash, "expires": now + seconds}
    db.execute(insert(sessions), row)


def end_session(db: Connection, token_hash: str) -> None:
    db.execute(delete(sessions).where(sessions.c.token_hash == token_hash))


def end_sessions(db: Connection, author: int) -> None:
    db.execute(delete(sessions).where(sessions.c.author_id == author))


def add_token(db: Connection, name: str, token_hash: str) -> bool:
    """False if that name has one already."""
    row = {"name": name, "token_hash": token_hash}
    return db.execute(insert(tokens).prefix_with("OR IGNORE"), row).rowcount > 0


def revoke_token(db: Connection, name: str) -> bool:
    """False if that name has none."""
    return db.execute(delete(tokens).where(tokens.c.name == name)).rowcount > 0
