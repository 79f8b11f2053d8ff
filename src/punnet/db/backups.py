"""What changes in a copy of the database, so that it can stand apart from the original."""

import secrets

from sqlalchemy import Connection, delete, select, update

from punnet.db.jobs import close_jobs_in_backup
from punnet.db.tables import identity, leases, sessions, tokens


def detach_backup(db: Connection) -> None:
    """Forget the original's browsers, robots and processes."""
    db.execute(delete(sessions))
    db.execute(delete(leases))
    # A token may be revoked before this is restored. The name stays, to say who needs a new one.
    db.execute(update(tokens).values(token_hash="none:" + tokens.c.name))
    close_jobs_in_backup(db)


def adopt_restored(db: Connection) -> list[str]:
    """Make a restored database a project of its own. Returns the robots that had a token."""
    # Later ids will be given out again, so what browsers hold of the original must not apply.
    db.execute(update(identity), {"id": secrets.token_hex(8)})
    robots = list(db.scalars(select(tokens.c.name).order_by(tokens.c.name)))
    db.execute(delete(tokens))
    return robots
